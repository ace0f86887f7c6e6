"""JavaScript frames, on the Node.js that $UNSPOOL_NODE names, or else on that of the PATH."""

import json
import math
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.harness import NODE, TESTS, parse_collapsed, shell, unspool
from support.recording import (Recorded, commonest, each_sampler, identity_for, program, record,
                               recorder, running, wait_for_cpu, wait_for_start)

HAS_MAGLEV = subprocess.run([NODE, "--maglev", "-e", ""], capture_output=True).returncode == 0
# The binary that holds V8. Debian's is a stripped library.
ENGINE = Path((re.findall(r"=> (/\S+/libnode\.so\S*)", subprocess.getoutput(f"ldd {NODE}")) or
               [NODE])[0])
IS_STRIPPED = ".symtab" not in subprocess.getoutput(f"readelf -S {ENGINE}")
SOURCES = TESTS / "runtimes" / "node"
UNKNOWN = r"\[unknown JavaScript\]"
MAIN = r";_start;.*;node::Start\(.*;Module\._compile;\(anonymous\) \(work\.js:1\)"
NESTED = r";nested;repeat;outer;middle;hot"
TIERS = {
    "interpreter": ["--no-sparkplug", "--no-maglev", "--no-opt"],
    "baseline": ["--sparkplug", "--always-sparkplug", "--no-maglev", "--no-opt"],
    "default": [],
}


def work(folder, mode, *flags, milliseconds=300, node=NODE):
    if not HAS_MAGLEV and "--maglev" in flags:
        pytest.skip("this Node.js has no Maglev")
    flags = [flag for flag in flags if HAS_MAGLEV or flag != "--no-maglev"]
    return [node, *flags, shutil.copy(SOURCES / "work.js", folder), mode, milliseconds]


def builtin(pattern):
    return r"\[V8 builtin\]" if IS_STRIPPED else f"Builtins_{pattern}"


ANY_BUILTIN, C_ENTRY, JS_ENTRY = builtin(r"\w+"), builtin(r"CEntry\w+"), builtin(r"JS\w*Entry")


def line_of(comment):
    lines = (SOURCES / "work.js").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


def assert_javascript_is_whole(recorded):
    """A truncated stack is taken for one of JavaScript, whatever is left of it."""
    total = recorded.count(rf"{JS_ENTRY}|\[truncated\]")
    assert total > 100
    assert recorded.count(r"\[truncated\]") <= total / 100, commonest(recorded.stacks)


@each_sampler
def test_a_launched_node_has_whole_stacks_and_leaves_nothing(folder, sampler):
    recorded = record(folder, sampler, *work(folder, "nested"))
    recorded.assert_all("hot", MAIN + NESTED, least=100)
    assert_javascript_is_whole(recorded)
    assert recorded.stdout == "ready\n"
    assert sorted(path.name for path in folder.iterdir()) == ["out.spool", "work.js"]


@each_sampler
def test_attaching_finds_a_worker_thread(folder, sampler):
    command = work(folder, "worker", milliseconds=60_000)
    with running(command, cwd=folder, **identity_for(sampler, folder)) as node:
        wait_for_cpu(node.pid, 0.4)
        with recorder(folder, sampler, "-p", node.pid) as attached:
            wait_for_start(folder)
            wait_for_cpu(node.pid, 0.3)
            attached.terminate()
            attached.communicate()
        assert node.poll() is None
        assert not Path(f"/tmp/perf-{node.pid}.map").exists()
    recorded = Recorded(folder / "out.spool")
    recorded.assert_all("hot", rf";start_thread;.*;node::worker::Worker::Run\(\);.*{NESTED}", 100)


def kinds_of(recorded, pattern):
    marks = {"_[j]": "jit", "_[i]": "inlined", "": "interpreted"}
    return {marks[mark] for stack in recorded.collapsed("--annotate")
            for _, mark in re.findall(rf";({pattern})(_\[\w\])?(?=;|$)", stack)}


@pytest.mark.parametrize("tier, kinds", [
    ("interpreter", {"interpreted"}), ("baseline", {"jit"}), ("default", {"jit", "inlined"})])
def test_frames_have_a_file_a_line_and_a_kind(folder, tier, kinds):
    flags = TIERS[tier] + ([] if HAS_MAGLEV else ["--interrupt-budget=10000"])  # To inline in time.
    recorded = record(folder, "perf", *work(folder, "nested", *flags, milliseconds=500))
    lines = unspool("top", recorded.path, "--lines", "--sort", "total", "-n", 1000).stdout
    for function in ["hot", "middle", "outer"]:
        hottest = re.search(rf"(\S+) +{function}$", lines, re.M)[1]
        assert hottest.endswith(f"work.js:{line_of(function)}")
    assert re.search(r"node:internal/modules/cjs/loader:\d+ +Module\._compile", lines)
    assert kinds <= kinds_of(recorded, "hot|middle|outer")
    assert recorded.count(r"Builtins_\w+Handler|hot;Builtins_InterpreterEntryTrampoline") == 0


@pytest.mark.parametrize("flags", [
    *TIERS.values(), ["--no-turbo-inlining", "--no-maglev"], ["--maglev", "--no-turbofan"],
    ["--interpreted-frames-native-stack", *TIERS["interpreter"]],
], ids=[*TIERS, "not inlined", "maglev", "copied interpreter"])
def test_no_frame_is_lost_or_added_between_short_functions(folder, flags):
    recorded = record(folder, "perf", "-F", 5000, *work(folder, "calls", *flags))
    true = ["repeat", "calls", "first", "second", "third", "fourth"]
    depths = Counter()
    for stack, count in recorded.stacks.items():
        found = re.findall(rf"(?<=;)(?:{'|'.join(true)}|{UNKNOWN})(?=;|$)",
                           stack.partition("(work.js:1);calls")[2])
        assert all(name in (right, "[unknown JavaScript]") for name, right in zip(found, true)) \
            or "cpuUsage" in stack, stack
        if found == true[:len(found)]:
            depths[len(found)] += count
    assert min(depths[depth] for depth in [2, 6]) > 10, depths
    assert_javascript_is_whole(recorded)


def test_builtins_and_regular_expressions(folder):
    recorded = record(folder, "perf", "-F", 4000, *work(folder, "builtins"))
    caller = rf"{MAIN};builtins;repeat;builtins"
    recorded.assert_all("compare",
                        rf"{caller};{builtin('ArrayPrototypeSort')};({ANY_BUILTIN};)*compare")
    recorded.assert_all(r"v8::internal::JsonStringify\([^;]*", rf"{caller};{C_ENTRY}", 10)
    recorded.assert_all(r"\[regular expression\]",
                        rf"{caller};.*{builtin('RegExp')}.*;\[regular expression\]")
    assert_javascript_is_whole(recorded)


def test_webassembly_leads_to_its_caller(folder):
    recorded = record(folder, "perf", *work(folder, "wasm"))
    recorded.assert_all(r"\[WebAssembly\]", rf"{MAIN};wasm;repeat;callWasm;(.*;)?\[WebAssembly\]")


def test_the_collector_is_under_what_allocated(folder):
    recorded = record(folder, "perf", "-F", 4000, *work(folder, "allocate"))
    collects = r"v8::internal::Heap::CollectGarbage\([^;]*"
    recorded.assert_all(rf"repeat;.*;{collects}", rf"{MAIN};allocate;repeat;.*;{collects}")
    assert recorded.count(rf";repeat;allocate;.*;{collects}") > 20
    assert_javascript_is_whole(recorded)


def test_a_script_that_is_first_read_in_a_collection_keeps_its_file_and_lines(folder):
    recorded = record(folder, "perf", *work(folder, "scripts", milliseconds=4500))
    parts = {part for stack in recorded.stacks
             for part in re.findall(r";scripts;([^;]+);run;repeat", stack)}
    assert len(parts) > 200
    assert parts <= {f"(anonymous) (part{i}.js:2)" for i in range(300)} | {"[unknown JavaScript]"}


@each_sampler
def test_an_addon_in_both_directions(folder, sampler):
    shell(f"gcc -O2 -shared -fPIC -I{NODE.parents[1]}/include/node {SOURCES}/addon.c -o addon.node",
          folder)
    recorded = record(folder, sampler, *work(folder, "addon"))
    down = rf"{MAIN};addon;repeat;down;.*;addon_down"
    recorded.assert_all("native_spin", f"{down};native_spin")
    recorded.assert_all("hot",
                        rf"{down};napi_call_function;.*;{builtin('JSEntryTrampoline')};up;hot")


@pytest.mark.parametrize("sampler", ["bpf", "ptrace"])
def test_a_deep_stack_has_every_frame(folder, sampler):
    recorded = record(folder, sampler, "-F", 500, *work(folder, "deep", milliseconds=500))
    recorded.assert_all("hot", rf"{MAIN};deep;repeat;deep(;descend){{2001}};hot")


def test_names_and_paths_beyond_ascii(folder):
    module = folder / "größe 100%.mjs"
    module.write_text("// 𝒳\r\n\r\nfunction größe𝒳() { for (let i = 0; i < 3e8; i++); } größe𝒳();")
    recorded = record(folder, "perf", NODE, module)
    lines = unspool("top", recorded.path, "--lines").stdout
    assert re.search(r"größe 100%\.mjs:3 +größe𝒳$", lines, re.M), lines


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("mode, driver, flags", [
    ("closures", "drive", ["--max-semi-space-size=1", "--no-turbo-inlining"]),
    ("churn", "run", ["--expose-gc", "--stress-compaction"]),
    ("churn", "run", ["--expose-gc", "--no-compact"]),
], ids=["closures", "moved code", "freed code"])
def test_what_the_collector_moved_never_lends_its_name(folder, tier, mode, driver, flags):
    recorded = record(folder, "perf", "-F", 4000, *work(folder, mode, *TIERS[tier], *flags))
    for own, other in [("even", "odds"), ("odds", "even")]:
        assert recorded.count(rf"{driver}{own.title()};{own}") > 10
        assert recorded.count(rf"{driver}{own.title()};{other}") == 0
    if mode == "closures":
        recorded.assert_all(r"drive\w+;[^;]+;spend", r"drive\w+;(even|odds);spend")


@each_sampler
def test_the_last_samples_of_a_process_that_was_killed(folder, sampler):
    recorded = record(folder, sampler, *work(folder, "killed"), status=137)
    recorded.assert_all(rf"hot|repeat;{UNKNOWN}", rf"{MAIN};killed;repeat;outer", 50)
    assert "may not be read" not in recorded.stderr


@each_sampler
def test_wall_time_of_a_blocked_thread(folder, sampler):
    recorded = record(folder, sampler, "--wall", *work(folder, "blocked"))
    waited = sum(time for stack, time in recorded.collapsed("--type", "wall").items()
                 if re.search(rf"{MAIN};blocked;block;{C_ENTRY};.*AtomicsWait", stack))
    assert waited > 0.3e9, commonest(recorded.stacks)


def test_npm_test(folder):
    if not (NODE.parent / "npm").exists():
        pytest.skip("this Node.js has no npm")
    script = " ".join(map(str, work(folder, "nested", node="node")))
    (folder / "package.json").write_text(json.dumps({"scripts": {"test": script}}))
    environment = [f"PATH={NODE.parent}:{os.environ['PATH']}", "npm_config_update_notifier=false"]
    recorded = record(folder, "perf", "npm", "test", prefix=["env", *environment])
    recorded.assert_all("hot", MAIN + NESTED, least=100)
    assert recorded.count(r"\(anonymous\) \(npm-cli\.js:1\)") > 0


def work_on_copy(folder):
    copy = folder / ENGINE.name
    if ENGINE == NODE:
        return work(folder, "nested", node=copy)
    return ["env", f"LD_PRELOAD={copy}", *work(folder, "nested")]


def test_a_stripped_build(folder):
    shell(f"strip {ENGINE} -o {ENGINE.name}", folder)
    recorded = record(folder, "perf", *work_on_copy(folder))
    recorded.assert_all("hot", rf";_start;.*;\[V8 builtin\];.*{NESTED}", least=100)


def test_stacks_stay_whole_in_an_unknown_build_of_v8(folder):
    copy = Path(shutil.copy(ENGINE, folder))
    copy.write_bytes(copy.read_bytes().replace(b"v8dbg_TaggedSize", b"v8dbg_RenamedOne"))
    recorded = record(folder, "perf", *work_on_copy(folder))
    assert recorded.stderr.count("is not one that unspool knows") == 1
    recorded.assert_all(r"\[generated code\]", r";_start;.*;node::Start\(.*", least=100)
    assert recorded.count("hot") == 0


def test_an_unknown_version_gives_native_frames_and_one_notice(folder):
    shell(f"gcc -O2 -rdynamic {SOURCES}/future_node.c -o node", folder)
    recorded = record(folder, "perf", "sh", "-c", "./node; ./node")
    assert recorded.stderr.count("V8 99.1 is not one that unspool knows") == 1
    assert recorded.count("^node;_start;.*;main") > 10


def test_closed_memory_falls_back_on_the_perf_map(folder):
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", *TIERS["baseline"]]
    command = work(folder, "nested", *flags, milliseconds=60_000)
    with running(command, cwd=folder, **identity_for("perf", folder)) as node:
        try:
            wait_for_cpu(node.pid, 0.5)
            recorded = record(folder, "perf", "-p", node.pid, "-d", "1s",
                              prefix=[program("deny"), "readv"])
        finally:
            Path(f"/tmp/perf-{node.pid}.map").unlink(missing_ok=True)
    assert len(re.findall("memory of a Node process may not be read.*--perf-basic-prof",
                          recorded.stderr)) == 1
    assert recorded.count(r";_start;.*;[^;]*middle[^;]*;[^;]*hot[^;]*") > 20, \
        commonest(recorded.stacks)


def shares_of_functions(stacks):
    """Each function's share of the samples under main, and their number."""
    totals = Counter()
    samples = 0
    for stack, count in stacks.items():
        names = [name.partition(" (")[0] for name in stack.split(";")]
        if "round" in names:
            samples += count
            totals.update(dict.fromkeys(names[names.index("round"):], count))
    return {name: count / samples for name, count in totals.items()}, samples


def test_the_library_is_whole_and_agrees_with_cpu_prof(folder):
    """Both watch one run. V8 shows the collector outside any stack."""
    script = shutil.copy(TESTS / "benchmarks/workloads/node_library.js", folder)
    recorded = record(folder, "perf", NODE, "--cpu-prof", "--cpu-prof-name=own.cpuprofile",
                      script, 1000)
    assert_javascript_is_whole(recorded)
    assert recorded.count(UNKNOWN) <= recorded.count(JS_ENTRY) * 0.03

    ours, our_samples = shares_of_functions(
        {stack: count for stack, count in recorded.stacks.items() if "CollectGarbage" not in stack})
    own = unspool("convert", folder / "own.cpuprofile", "--type", "samples",
                  "--format", "collapsed", "-o", "-").stdout
    theirs, their_samples = shares_of_functions(parse_collapsed(own))
    noise = math.sqrt(0.25 / our_samples + 0.25 / their_samples)
    assert noise < 0.05
    for one, other in [(ours, theirs), (theirs, ours)]:
        in_javascript = [name for name in one if re.fullmatch("[a-z][a-zA-Z]+", name)]
        for name in sorted(in_javascript, key=one.get, reverse=True)[:20]:
            assert one[name] == pytest.approx(other.get(name, 0), abs=5 * noise), name


def test_code_that_awaits_deoptimisation_owns_to_its_lost_inlined_frames(folder):
    (folder / "lazy.js").write_text("""
        function leaf(isLast) {
          if (!isLast) return;
          %DeoptimizeFunction(root);
          for (const start = process.cpuUsage(); process.cpuUsage(start).user < 200000; );
        }
        function bridge(isLast) { leaf(isLast); return 1; }
        function root(isLast) { return bridge(isLast) + 1; }
        %NeverOptimizeFunction(leaf);
        %PrepareFunctionForOptimization(bridge);
        %PrepareFunctionForOptimization(root);
        root(false);
        %OptimizeFunctionOnNextCall(root);
        root(false);
        root(true);""")
    recorded = record(folder, "perf", NODE, "--allow-natives-syntax", "lazy.js")
    assert recorded.count(r"root;\[unknown JavaScript\];leaf") > 50
    assert recorded.count("root;leaf") == 0

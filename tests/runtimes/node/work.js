// Workloads whose true stacks are known. Usage: work.js MODE MILLISECONDS
const { Worker, isMainThread, workerData } = require("node:worker_threads");
const [mode, milliseconds] = isMainThread ? process.argv.slice(2) : workerData;

function hot(state) {
  for (let i = 0; i < 20000; i++) state = (Math.imul(state, 1103515245) + 12345) | 0; // hot
  return state;
}

function middle(state) {
  return hot(state) + 1; // middle
}

function outer(state) {
  return middle(state) + 1; // outer
}

// By CPU time, so that a loaded machine gives as many samples.
function repeat(step, goal = milliseconds) {
  const start = process.cpuUsage();
  for (let state = 1; process.cpuUsage(start).user < goal * 1000; ) {
    for (let i = 0; i < 20; i++) state = step(state) | 0;
  }
}

const fourth = (x) => (x * 3) | 0;
const third = (x) => fourth(x) ^ fourth(x + 1);
const second = (x) => third(x, "one too many") + 1;
class A { first(x) { return second(x) + 1; } }
class B { first(x) { return second(x) + 2; } }
const receivers = [new A(), new B()];
function calls(x) {
  for (let i = 0; i < 2000; i++) x = receivers[i & 1].first(x & 0xffff);
  return x;
}

const numbers = Array.from({ length: 300 }, (_, i) => (i * 7919) % 1000);
const text = "ab".repeat(3000);
function compare(a, b) { return a - b; }
function builtins() {
  return numbers.slice().sort(compare).length + JSON.stringify(numbers).length +
    Number(/^(?:a|b)*c/.test(text));
}

const kept = new Array(20000);
let next = 0;
function allocate() {
  for (let i = 0; i < 2000; i++) kept[next++ % kept.length] = { list: [i, i], name: "n" + i };
}

// Young closures of two functions take each other's addresses.
function spend(list) {
  for (let i = 0; i < 300; i++) list = [i, list[0]];
  return list;
}
function driveEven() { return (kept[0] = function even() { return spend([0]); })(); }
function driveOdds() { return (kept[1] = function odds() { return spend([1]); })(); }
function closures() {
  for (let i = 0; i < 20; i++) driveEven(), driveOdds();
}

// So does their code, once it has been collected.
function compile(name) {
  return new Function(`return function ${name}(s) { // ${next++}
    for (let i = 0; i < 3000; i++) s = (s * 31 + i) & 0xffff;
    return s;
  }`)();
}
function runEven(f) { for (let i = 0; i < 150; i++) f(i); }
function runOdds(f) { for (let i = 0; i < 150; i++) f(i); }
function churn() {
  runEven(compile("even"));
  if (next % 3 === 0) globalThis.gc();
  runOdds(compile("odds"));
  if (next % 3 === 0) globalThis.gc();
}

function descend(depth) { return depth === 0 ? hot(1) : descend(depth - 1) + 1; }
function up() { return hot(1); }
function block() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400); }

// (func (export "spin") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const wasm = Buffer.from("0061736d0100000001050160017f0003020100070801047370696e00000a10010e00" +
  "0340200041016b22000d000b0b", "hex");

const modes = {
  nested: () => repeat(outer),
  calls: () => repeat(calls),
  builtins: () => repeat(builtins),
  allocate: () => repeat(allocate),
  closures: () => repeat(closures),
  churn() {
    const [even, odds] = [compile("even"), compile("odds")];
    repeat(() => runEven(even) | runOdds(odds), milliseconds / 4);
    repeat(churn);
  },
  // The name and the source of each script are young, and so on the move, when it is first read.
  scripts() {
    const { runInThisContext } = require("node:vm");
    for (let i = 0; i < 300; i++) {
      const [filename, source] = [["part", i, ".js"].join(""), ["\n(f) => f() //", i].join("")];
      const part = runInThisContext(source, { filename });
      part(function run() { repeat(allocate, milliseconds / 300); }, filename, source);
    }
  },
  deep: () => repeat(function deep() { return descend(2000); }),
  worker: () => new Worker(__filename, { workerData: ["nested", milliseconds] }),
  blocked() {
    block();
    repeat(outer);
  },
  addon() {
    const addon = require(process.cwd() + "/addon.node");
    repeat(function down() { return addon.down(up); });
  },
  wasm() {
    const { spin } = new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports;
    repeat(function callWasm() { return spin(100000); });
  },
  killed() {
    repeat(outer);
    process.kill(process.pid, "SIGKILL");
  },
};
if (isMainThread) console.log("ready");
modes[mode]();
// Frames are read late, and one that is new just before the end would be unknown.
setTimeout(() => {}, 200);

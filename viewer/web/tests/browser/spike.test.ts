// From a real agent, over real processes, to the function behind a spike.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../support/files';
import { ROOT, UNSPOOL } from '../support/programs';
import { served, Viewer } from '../support/viewer';

const ISOLATION = ['--pid', '--fork', '--kill-child', '--mount-proc'];
const PROGRAMS = `${ROOT}tests/programs/services`;
const CHART = 'CPU of the top groups';
/** A name that means something in a page and in a URL, and is not UTF-8. */
const ODD = '<i>a&b=%41+?';
const GROUPS = {
  gateway: 'native',
  [ODD]: 'native',
  'python3 billing.py': 'Python',
  'java Catalog': 'JVM',
};

/** A shell in a PID namespace of its own, all of which ends with the test. */
function isolatedShell(cwd: string): (script: string) => Promise<void> {
  const shell = spawn('unshare', [...ISOLATION, 'bash', '-e'], {
    cwd,
    env: { ...process.env, UNSPOOL },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(shell, 'exit');
  onTestFinished(async () => {
    shell.kill('SIGKILL');
    await exited;
  });
  const lines = createInterface(shell.stdout)[Symbol.asyncIterator]();
  return async (script) => {
    shell.stdin.write(`${script}\necho done\n`);
    expect((await lines.next()).value).toBe('done');
  };
}

test('a spike is found in the explorer, after the agent was killed and restarted', async (context) => {
  context.skip(spawnSync('unshare', [...ISOLATION, 'true']).status !== 0, 'no PID namespace');
  const cwd = scratchFolder();
  execFileSync('gcc', ['-O2', `${PROGRAMS}/gateway.c`, '-o', 'gateway'], { cwd });
  execFileSync('javac', ['-d', '.', `${PROGRAMS}/Catalog.java`], { cwd });
  copyFileSync(`${PROGRAMS}/billing.py`, join(cwd, 'billing.py'));
  const run = isolatedShell(cwd);
  const startAgent = `: >log; "$UNSPOOL" agent --store store 2>log & agent=$!; disown
    until grep -q sampling log; do kill -0 $agent; sleep 0.1; done`;
  await run(`odd=$'<i>a&b=%41+\\xff'; cp gateway "$odd"; "./$odd" &
    ./gateway & /usr/bin/python3 billing.py & java Catalog >ready &
    until [ -s ready ]; do sleep 0.1; done
    ${startAgent}
    sleep 4; touch audit; while [ -e audit ]; do sleep 0.1; done; sleep 2
    kill -9 $agent; while kill -0 $agent 2>/dev/null; do sleep 0.1; done
    ${startAgent}`);

  const viewer = await Viewer.open(await served(['--store', join(cwd, 'store')]));
  const technologies = async () =>
    Object.fromEntries(
      (await viewer.rows('Process groups')).map(([name, , all]) => [name, all.split('\n')[0]]),
    );
  await expect.poll(technologies).toMatchObject(GROUPS);
  expect(Object.keys(await technologies()).join()).not.toMatch(/chromium|node/);
  // The second agent's samples arrive by themselves.
  const total = await viewer.figure('Listed in all');
  await expect.poll(() => viewer.figure('Listed in all')).toBeGreaterThan(total);
  await viewer.button('Live').click();

  // As a user would: see who fills the chart, zoom in on their highest point, and open them.
  const points: { share: number; name: string; load: number }[] = [];
  for (let share = 0.02; share < 1; share += 0.04) {
    const readings = await viewer.readings(CHART, share);
    for (const name of Object.keys(GROUPS)) points.push({ share, name, load: readings[name] ?? 0 });
  }
  const area = (group: string) =>
    points.reduce((sum, { name, load }) => (name === group ? sum + load : sum), 0);
  const [culprit] = Object.keys(GROUPS).sort((a, b) => area(b) - area(a));
  expect(culprit).toBe('python3 billing.py');
  const [peak] = points.filter(({ name }) => name === culprit).sort((a, b) => b.load - a.load);
  await viewer.drag(CHART, peak.share - 0.01, peak.share + 0.01);
  await viewer.button(culprit).click();
  await viewer.tab('Top').click();
  await viewer.labelled('Search').fill('reconcile_ledger');
  await viewer.labelled('Top functions').getByText('reconcile_ledger').click();
  const whole = await viewer.figure('Selected in all');
  expect((await viewer.figure('total')) / whole).toBeGreaterThan(0.7);
  await viewer.button('Source').click();
  await viewer.page.getByText('def reconcile_ledger').waitFor();

  // The same question of the other runtimes, over both agents' segments.
  for (const [group, name] of [
    ['gateway', 'route_request'],
    ['java Catalog', 'Catalog.lookUp'],
    [ODD, 'route_request'],
  ]) {
    const hash = new URLSearchParams({ open: '1', groups: group, view: 'top', search: name });
    await viewer.page.evaluate((text) => (location.hash = text), hash.toString());
    await viewer.labelled('Top functions').getByText(name).first().waitFor();
  }
});

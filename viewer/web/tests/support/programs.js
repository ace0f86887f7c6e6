// The two programs that browser tests and the benchmark drive. Plain JavaScript, so Node runs it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { env } from 'node:process';
import { createInterface } from 'node:readline';
import { fileURLToPath, URL } from 'node:url';
import { chromium } from 'playwright-core';

export const ROOT = fileURLToPath(new URL('../../../../', import.meta.url));
export const UNSPOOL = env.UNSPOOL ?? `${ROOT}build/unspool`;

/** Its standard output. It must succeed. @param {string[]} args */
export function unspool(...args) {
  return execFileSync(UNSPOOL, args, { encoding: 'utf8', maxBuffer: 2 ** 28, stdio: 'pipe' });
}

/**
 * Runs tests/tools/generate_store.cc, which says what the store holds.
 * @param {string} folder @param {number} minutes @param {number} processes
 */
export function generateStore(folder, minutes, processes) {
  execFileSync(`${dirname(UNSPOOL)}/tests/generate_store`, [folder, `${minutes}`, `${processes}`]);
}

/** Starts `unspool view`. @param {string[]} files @param {string} [cwd] */
export async function serve(files, cwd) {
  const child = spawn(UNSPOOL, ['view', '--no-open', ...files], {
    cwd,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill();
    await exited;
  };
  for await (const url of createInterface(child.stdout)) return { url, pid: child.pid, stop };
  throw new Error('unspool view printed no URL');
}

/** Without a GPU, and with no way to any other machine. */
export function launchChromium() {
  return chromium.launch({
    executablePath: env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}

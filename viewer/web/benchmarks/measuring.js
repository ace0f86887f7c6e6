// What the browser benchmarks share: one running Chromium, CPU clocks, and medians.
import { readFileSync } from 'node:fs';
import { stdout } from 'node:process';
import { launchChromium } from '../tests/support/programs.js';

/** @typedef {import('playwright-core').Page} Page */

const WINDOW = { width: 1440, height: 900 };

const browser = await launchChromium();
/** @type {Record<string, number[]>} */
const figures = {};
/** Milliseconds so far, on the current page's thread. */
export let pageCpu = () => Promise.resolve(0);

/** @param {string} step @param {number} wall @param {number} cpu */
export function note(step, wall, cpu) {
  noteFigure(`${step} wall`, wall);
  noteFigure(`${step} cpu`, cpu);
}

/** @param {string} name @param {number} value */
export function noteFigure(name, value) {
  (figures[name] ??= []).push(value);
}

/** Milliseconds so far. @param {number | undefined} pid */
export function processCpu(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13);
  return 10 * (Number(user) + Number(system));
}

/** @param {(page: Page) => Promise<void>} use */
export async function inNewPage(use) {
  const page = await browser.newPage({ viewport: WINDOW });
  page.setDefaultTimeout(300_000);
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  pageCpu = async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    return 1000 * (metrics.find(({ name }) => name === 'TaskDuration')?.value ?? NaN);
  };
  await use(page).finally(() => page.close());
}

/** Prints each figure's median, as JSON. */
export async function finish() {
  await browser.close();
  const medians = Object.entries(figures).map(([name, all]) => [
    name,
    all.sort((a, b) => a - b)[all.length >> 1],
  ]);
  stdout.write(JSON.stringify(Object.fromEntries(medians)));
}

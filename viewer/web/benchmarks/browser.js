// node browser.js RUNS PROFILE TIMED_PROFILE [--peer]: prints, as JSON, the median milliseconds that
// the viewer takes for each step, by the clock and in the CPU time of the page's thread and of
// unspool. Chromium is already running, for us and for speedscope alike.
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { argv } from 'node:process';
import { pathToFileURL } from 'node:url';
import { serve } from '../tests/support/programs.js';
import { finish, inNewPage, note, pageCpu, processCpu } from './measuring.js';

/** @typedef {import('playwright-core').Page} Page */
/** @typedef {{ on: string, type: string, init?: object, value?: string }} Input */

const [runs, profile, timedProfile, withPeer] = argv.slice(2);

/**
 * From an input at the start of a frame until the page's thread has painted that frame.
 * @param {Page} page @param {Input} [input]
 * @returns {Promise<number>}
 */
function frameTime(page, input) {
  return page.evaluate(async (input) => {
    await new Promise((resolve) => setTimeout(resolve, 30));
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    const target = input && document.querySelector(input.on);
    if (target instanceof HTMLInputElement) target.value = input?.value ?? '';
    const Type = input?.type === 'keydown' ? KeyboardEvent : PointerEvent;
    if (input) target?.dispatchEvent(new Type(input.type, { bubbles: true, ...input.init }));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
  }, input);
}

/** @param {Page} page @param {string} step @param {Input} input */
async function measure(page, step, input) {
  const cpu = await pageCpu();
  note(step, await frameTime(page, input), (await pageCpu()) - cpu);
}

/** @param {Page} page @param {string} step @param {Input} input */
async function change(page, step, input) {
  const before = await page.evaluate(() => location.hash);
  await measure(page, step, input);
  if (before === (await page.evaluate(() => location.hash))) throw new Error(`${step} did nothing`);
}

/** @param {string} on @param {string} key @returns {Input} */
const press = (on, key) => ({ on, type: 'keydown', init: { key } });

/** @param {Page} page */
async function useGraph(page) {
  const { y, height } = (await page.locator('.scroller').boundingBox()) ?? { y: 0, height: 0 };
  for (let i = 0; i < 8; i++) {
    const init = { clientX: 20 + 7 * i, clientY: y + height - 18 * 3.5, detail: 1 };
    await measure(page, 'hover', { on: '.scroller', type: 'mousemove', init });
    await change(page, 'zoom', { on: '.scroller', type: 'click', init });
    await change(page, 'zoom out', press('.scroller', 'Escape'));
  }
  const on = '[aria-label=Search]';
  for (const value of ['service1', '/method\\d+7$/'])
    await change(page, 'search', { on, type: 'input', value });
  await frameTime(page, { on, type: 'input', value: '' });
  await change(page, 'invert', press('.scroller', 'i'));
}

/** @param {Page} page */
async function useTimeline(page) {
  for (let i = 0; i < 3; i++) await change(page, 'range', press('.range-picker', 'ArrowRight'));
}

/** @param {string} file @param {string} step @param {(page: Page) => Promise<void>} use */
function inViewer(file, step, use) {
  return inNewPage(async (page) => {
    const start = performance.now();
    const { url, pid, stop } = await serve([file]);
    try {
      await page.goto(url, { waitUntil: 'commit' });
      await page.waitForFunction(() => document.querySelector('.flame canvas:not([width="0"])'));
      await page.evaluate(
        () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),
      );
      note(step, performance.now() - start, (await pageCpu()) + processCpu(pid));
      await use(page);
    } finally {
      await stop();
    }
  });
}

/** @param {Page} page */
async function openInSpeedscope(page) {
  const index = createRequire(import.meta.url).resolve('speedscope/dist/release/index.html');
  const start = performance.now();
  await page.goto(pathToFileURL(index).href);
  await page.locator('input[type=file]').setInputFiles(profile);
  await page.waitForFunction(
    (name) => document.title.includes(name) && document.querySelectorAll('canvas').length > 1,
    basename(profile),
  );
  await frameTime(page);
  note('speedscope', performance.now() - start, await pageCpu());
}

for (let run = 0; run < Number(runs); run++) {
  await inViewer(profile, 'open', useGraph);
  await inViewer(timedProfile, 'open timed', useTimeline);
  if (withPeer) await inNewPage(openInSpeedscope);
}
await finish();

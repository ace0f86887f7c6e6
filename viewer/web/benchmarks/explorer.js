// node explorer.js RUNS STORE NAME=FRAGMENT...: prints, as JSON, the median milliseconds from the
// start of `unspool view` until each view is painted, and the megabytes that it takes.
import { readFileSync } from 'node:fs';
import { argv } from 'node:process';
import { serve } from '../tests/support/programs.js';
import { finish, inNewPage, note, noteFigure, pageCpu, processCpu } from './measuring.js';

const [runs, store, ...views] = argv.slice(2);

/** @param {number | undefined} pid */
function peakMegabytes(pid) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return (1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1])) / 1e6;
}

/** The process that draws the page is the largest of its kind. @param {import('playwright-core').Page} page */
async function rendererMegabytes(page) {
  const session = await page.context().browser()?.newBrowserCDPSession();
  const { processInfo = [] } = (await session?.send('SystemInfo.getProcessInfo')) ?? {};
  const renderers = processInfo.filter(({ type }) => type === 'renderer');
  return Math.max(...renderers.map(({ id }) => peakMegabytes(id)));
}

for (let run = 0; run < Number(runs); run++) {
  for (const view of views) {
    const [name, fragment] = view.split(/=(.*)/);
    await inNewPage(async (page) => {
      const start = performance.now();
      const { url, pid, stop } = await serve(['--store', store]);
      try {
        await page.goto(`${url}#${fragment}`, { waitUntil: 'commit' });
        await page.waitForFunction(() => document.querySelector('main canvas:not([width="0"])'));
        await page.evaluate(
          () => new Promise((done) => requestAnimationFrame(() => setTimeout(done))),
        );
        note(name, performance.now() - start, (await pageCpu()) + processCpu(pid));
        noteFigure(`${name} server cpu`, processCpu(pid));
        noteFigure(`${name} server`, peakMegabytes(pid));
        noteFigure(`${name} page`, await rendererMegabytes(page));
      } finally {
        await stop();
      }
    });
  }
}
await finish();

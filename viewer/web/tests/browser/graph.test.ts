// The flame graph and the call tree, on stacks whose every figure is plain.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { AFTER, scratchFile } from '../support/files';
import { unspool } from '../support/programs';
import { MODES, show } from '../support/viewer';

const STACKS = `main;parse;lex 40
main;parse 20
main;draw;lex 10
main;draw;write_[k] 20
[truncated];lost 10
`;

const showStacks = (mode: 'served' | 'saved') => show(mode, scratchFile('small.folded', STACKS));

describe.each(MODES)('%s', (mode) => {
  test('hover, zoom, ancestors, Back and reload', async () => {
    const viewer = await showStacks(mode);
    expect(await viewer.hover(2, 0.3)).toEqual(['parse', '60.00%', '60', '20.00%', '20']);
    const [, , , opaque] = await viewer.colour(1, 0.5);
    await viewer.click(2, 0.7);
    expect((await viewer.hover(3, 0.3))[0]).toBe('write');
    expect((await viewer.colour(1, 0.5))[3]).toBeLessThan(opaque / 2);

    await viewer.page.reload();
    expect((await viewer.hover(3, 0.9))[0]).toBe('lex');
    await viewer.click(1, 0.9);
    expect((await viewer.hover(2, 0.95))[0]).toBe('draw');
    await viewer.page.goBack();
    await expect.poll(() => viewer.hover(2, 0.1)).toContain('draw');
    await viewer.button('Reset zoom').click();
    expect((await viewer.hover(1, 0.95))[0]).toBe('[truncated]');
    expect(await viewer.figure('truncated')).toBe(10);
    expect(Math.max(...(await viewer.colour(1, 0.995)).slice(0, 3))).toBeLessThan(64);
  });

  test('icicle, inverted, colours and search', async () => {
    const viewer = await showStacks(mode);
    await viewer.button('Icicle').click();
    expect(await viewer.labelled('Flame graph').getAttribute('class')).not.toMatch('upwards');
    await viewer.button('Kind').click();
    expect(await viewer.labelled('Legend').locator('li').allTextContents()).toEqual([
      'native',
      'kernel',
    ]);
    const [native, kernel] = [await viewer.colour(2, 0.75), await viewer.colour(3, 0.75)];
    expect(native[2]).toBeGreaterThan(native[0]);
    expect(kernel[0]).toBeGreaterThan(kernel[2]);

    await viewer.button('Inverted').click();
    expect(await viewer.hover(1, 0.1)).toEqual(['lex', '50.00%', '50', '50.00%', '50']);
    expect((await viewer.hover(2, 0.45)).slice(0, 3)).toEqual(['draw', '10.00%', '10']);

    await viewer.labelled('Search').fill('LEX');
    expect(await viewer.colour(1, 0.3)).toEqual([0xf5, 0x8a, 0xe0, 255]);
    expect((await viewer.colour(2, 0.3))[3]).toBeLessThan(128);
  });

  test('the keyboard alone', async () => {
    const viewer = await showStacks(mode);
    while (!(await viewer.page.locator('.scroller:focus').count())) await viewer.press('Tab');
    await viewer.press('ArrowUp', 'ArrowUp', 'ArrowRight', 'Enter', 'End');
    expect(await viewer.state('fn')).toBe('write');
    expect(await viewer.state('zoom')).toBeTruthy();
    await viewer.press('Escape', '?');
    expect(await viewer.state('zoom')).toBeNull();
    expect(await viewer.labelled('Help').textContent()).toMatch('Reset the zoom');
    await viewer.press('Escape', 'c');
    expect(await viewer.rows('Direct callers')).toEqual([['20', 'draw', expect.any(String)]]);
  });

  test('the call tree', async () => {
    const viewer = await showStacks(mode);
    const outline = async () =>
      (await viewer.rows('Call tree')).map((row) => row.slice(0, 3).join(' '));
    await viewer.tab('Call tree').click();
    const rest = ['30 0 draw', '20 20 write', '10 10 lex', '10 0 [truncated]', '10 10 lost'];
    expect(await outline()).toEqual(['90 0 main', '60 20 parse', '40 40 lex', ...rest]);
    await viewer.labelled('Call tree').getByText('parse').click();
    await viewer.press('ArrowLeft');
    expect(await outline()).toEqual(['90 0 main', '60 20 parse', ...rest]);
    await viewer.labelled('Search').fill('write');
    expect(await outline()).toEqual(['90 0 main', '30 0 draw', '20 20 write']);
    await viewer.button('Inverted').click();
    expect(await outline()).toEqual(['20 20 write']);
  });

  test('saving the view', async () => {
    const viewer = await showStacks(mode);
    await viewer.click(2, 0.3);
    const folded = readFileSync(await viewer.save('Collapsed stacks'), 'utf8');
    expect(folded).toBe('main;parse 20\nmain;parse;lex 40\n');
    const svg = readFileSync(await viewer.save('SVG flame graph'), 'utf8');
    expect(svg).toMatch('<title>lex (40, 40.0%)</title>');
    expect(svg).not.toMatch('draw');
  });

  test('names stay text', async () => {
    const names = [
      '</script><script>alert(1)</script>',
      '<img src=x onerror=alert(2)>',
      `"&lt'<!--`,
    ];
    const bytes = Buffer.from(`${names.join(';')};\x1b[31m\xff 1\n`, 'latin1');
    const viewer = await show(mode, scratchFile('<b>.folded', bytes));
    const shown = [...names, '\\x1b[31m\ufffd'];
    for (const [i, name] of shown.entries()) expect((await viewer.hover(i + 1, 0.5))[0]).toBe(name);
    const texts = await viewer.page.evaluate(
      (svg) =>
        Array.from(
          new DOMParser()
            .parseFromString(svg, 'image/svg+xml')
            .querySelectorAll('text, parsererror'),
          (text) => text.textContent,
        ),
      readFileSync(await viewer.save('SVG flame graph'), 'utf8'),
    );
    expect(texts).toEqual(['all', ...shown]);
    await viewer.tab('Top').click();
    expect(Object.keys(await viewer.costs('Top functions')).sort()).toEqual(shown.sort());
  });
});

test('a stack 20,000 deep scrolls to its leaf, on a dense screen', async () => {
  const frames = Array.from({ length: 20_000 }, (_, i) => `f${i}`);
  const viewer = await show('served', scratchFile('deep.folded', `${frames.join(';')} 1\n`), {
    deviceScaleFactor: 2,
  });
  expect(
    await viewer.page
      .locator('canvas')
      .evaluate((canvas: HTMLCanvasElement) => canvas.width / canvas.clientWidth),
  ).toBe(2);
  await viewer.labelled('Flame graph').press('Home');
  expect((await viewer.hover(1, 0.5))[0]).toBe('f0');
  await viewer.page.mouse.wheel(0, -1e6);
  const { y = 0 } = (await viewer.labelled('Flame graph').boundingBox()) ?? {};
  await viewer.page.mouse.move(500, y + 9);
  await expect.poll(() => viewer.page.locator('.tooltip .code').textContent()).toBe('f19999');
  expect((await viewer.colour(5, 0.5))[3]).toBe(255);
  for (const view of ['i', '2', '4', '5']) await viewer.press(view);
  expect((await viewer.rows('Direct callers'))[0][1]).toBe('f19998');
});

test('a match share is exact for slivers and recursion, of the whole and of the zoomed frame', async () => {
  const slivers = Array.from({ length: 10_000 }, (_, i) => `main;small;hit${i} 1\n`);
  const rest = 'main;small;hit;x;hit 4400\nmain;small 5600\nmain;big 19980000\n';
  const viewer = await show('served', scratchFile('slivers.folded', slivers.join('') + rest));
  await viewer.labelled('Search').fill('hit');
  await viewer.labelled('Flame graph').focus();
  await viewer.press('ArrowUp', 'ArrowUp', 'ArrowRight', 'Enter');
  expect(await viewer.figure('matched')).toBe(14_400);
  expect(await viewer.labelled('Matches in the zoomed frame').textContent()).toMatch('72.00%');
});

test('a folded closure becomes one with its function, and recursion does not', async () => {
  const stacks = 'app::run;app::run::{{closure}};app::step;app::step 3\n';
  const viewer = await show('served', scratchFile('closures.folded', stacks));
  await viewer.tick('Names', 'fold-closures');
  const folded = readFileSync(await viewer.save('Collapsed stacks'), 'utf8');
  expect(folded).toBe('app::run;app::step;app::step 3\n');
});

test.each([
  ['a recording', () => AFTER, 'std|start|clone'],
  ['a wholly hidden stack', () => scratchFile('a.folded', 'idle 7\nmain;f 2\n'), 'idle'],
  ['names like counts', () => scratchFile('a.folded', 'a;job 1; 7\n;#b 2\na;job 2;x 3\n'), 'x'],
])('%s is saved as unspool convert writes it', async (_, make, hide) => {
  const file = make();
  const viewer = await show('served', file);
  await viewer.labelled('Hide').fill(hide);
  expect(readFileSync(await viewer.save('Collapsed stacks'), 'utf8')).toBe(
    unspool('convert', file, '--hide', hide, '-o', '-'),
  );
});

test.each([900, 780])('the search box is usable in a window of %i pixels', async (width) => {
  const viewer = await show('served', AFTER, { viewport: { width, height: 700 } });
  const { x = 0, width: size = 0 } = (await viewer.labelled('Search').boundingBox()) ?? {};
  expect(size).toBeGreaterThanOrEqual(150);
  expect(x + size).toBeLessThan(width);
});

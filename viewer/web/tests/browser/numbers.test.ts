// Under every control, the page's figures are those of `unspool top --json`.
import { describe, expect, test } from 'vitest';
import { AFTER, BEFORE, byName, scratchFile, top } from '../support/files';
import { unspool } from '../support/programs';
import { exact, MODES, show } from '../support/viewer';

describe.each(MODES)('%s', (mode) => {
  test('types, threads and their groups', async () => {
    const viewer = await show(mode, BEFORE);
    await viewer.expectTop(BEFORE);
    await viewer.labelled('Type').selectOption('samples');
    await viewer.tick('Threads', 'shard-*', 'Thread groups');
    await viewer.expectTop(BEFORE, '--type=samples', '--thread=^shard-');
    await viewer.button('Threads (1)').click();
    await viewer.button('Show all').click();
    await viewer.button('By thread').click();
    await viewer.page.locator('.threads button', { hasText: 'shard-2' }).click();
    await viewer.expectTop(BEFORE, '--type=samples', '--thread=shard-2');
  });

  test('processes and labels', async () => {
    const sides = ['sh', 'bash'].map((shell) => {
      const path = scratchFile(`${shell}.spool`);
      const loop = 'i=0; while [ $i -lt 60000 ]; do i=$((i+1)); done';
      unspool('record', '--tag', `shell=${shell}`, '-o', path, shell, '-c', loop);
      return path;
    });
    const both = scratchFile('both.pb.gz');
    unspool('convert', ...sides, '-o', both);
    const viewer = await show(mode, both);
    await viewer.tick('Labels', 'bash', 'shell');
    await viewer.expectTop(both, '--label=shell=bash');
    await viewer.page.goBack();
    await viewer.page.goBack();
    await viewer.tick('Threads', 'bash', 'Processes');
    await viewer.expectTop(both, '--process=bash');
  });

  test('name options, hiding, and application frames', async () => {
    const viewer = await show(mode, AFTER);
    const options = [];
    for (const option of ['no-args', 'no-generics', 'fold-closures', 'short']) {
      options.push(option);
      await viewer.tick('Names', option);
      await viewer.expectTop(AFTER, `--names=${options.join()}`);
    }
    // One alternative matches only whole names, and the other only shown ones.
    const hide = 'char_traits<char>|^map::';
    await viewer.labelled('Hide').fill(hide);
    await viewer.expectTop(AFTER, `--names=${options.join()}`, `--hide=${hide}`);
    await viewer.labelled('Hide').fill('');
    await viewer.button('Application only').click();
    await viewer.expectTop(AFTER, `--names=${options.join()}`, '--app');
  });

  test('a range of the timeline', async () => {
    const viewer = await show(mode, BEFORE);
    const { mouse } = viewer.page;
    const drag = async () => {
      const { x = 0, y = 0, width = 0 } = (await viewer.labelled('Time range').boundingBox()) ?? {};
      await mouse.move(x + 0.5 * width, y + 30);
      await mouse.down();
      await mouse.move(x + 0.25 * width, y + 30);
      await mouse.up();
      return ((await viewer.state('range')) ?? '').split('-').map(Number);
    };
    const [from, to] = await drag();
    expect(to / from).toBeCloseTo(2, 1);
    await viewer.expectTop(BEFORE, `--from=${from}ns`, `--to=${to}ns`);

    await viewer.button('Zoom to selection').click();
    const [inner] = await drag();
    expect((inner - from) / (to - from)).toBeCloseTo(0.25, 1);
    await viewer.button('Whole timeline').click();
    await viewer.press('Escape');
    await viewer.labelled('Time range').press('Escape');
    await viewer.expectTop(BEFORE);
  });

  test('sorting, modules, callers and callees', async () => {
    const viewer = await show(mode, AFTER);
    await viewer.tab('Top').click();
    for (const [title, column, sort] of [
      ['Total', 1, 'total'],
      ['Self', 0, 'self'],
    ] as const) {
      await viewer.page.getByRole('columnheader', { name: title }).getByRole('button').click();
      const values = (await viewer.rows('Top functions')).map((row) => exact(row[column]));
      expect(values).toEqual(top(AFTER, `--sort=${sort}`).functions.map((row) => row[sort]));
    }
    await viewer.button('Function').click();
    const names = (await viewer.rows('Top functions')).map((row) => row[2]);
    expect(names).toEqual(top(AFTER, '--sort=name').functions.map(({ name }) => name));

    await viewer.tab('Modules').click();
    expect(await viewer.costs('Modules')).toEqual(byName(top(AFTER, '--by=module').functions));
    await viewer.labelled('Modules').getByText('libc.so.6').click();
    await viewer.labelled('Functions of the module').getByText('malloc', { exact: true }).click();

    await viewer.button('Callers').click();
    const around = top(AFTER, '--callers=malloc');
    expect(await viewer.figure('self')).toBe(around.functions[0].self);
    expect(await viewer.figure('total')).toBe(around.functions[0].total);
    for (const side of ['callers', 'callees'] as const) {
      const shown = (await viewer.rows(`Direct ${side}`)).map(([total, name]) => [
        name,
        exact(total),
      ]);
      expect(shown.sort()).toEqual(around[side].map(({ name, total }) => [name, total]).sort());
      expect((await viewer.hover(1, 0.01, `Graph of ${side}`))[0]).toBe(around[side][0].name);
    }
    await viewer.labelled('Direct callers').getByRole('button', { name: '→' }).first().click();
    expect(await viewer.state('fn')).toBe(around.callers[0].name);
  });

  test('a search filters the table, and its share is that of --focus', async () => {
    const viewer = await show(mode, BEFORE);
    await viewer.press('3', '/');
    await viewer.page.keyboard.type('/_M_(dfs|rep)/');
    const matching = top(BEFORE).functions.filter(({ name }) => /_M_(dfs|rep)/.test(name));
    expect(await viewer.costs('Top functions')).toEqual(byName(matching));
    expect(await viewer.figure('matched')).toBe(top(BEFORE, '--focus=_M_(dfs|rep)').total);

    await viewer.labelled('Search').fill('/(/');
    expect(await viewer.page.getByRole('alert').textContent()).toMatch('Bad regular expression');
    await viewer.press('Escape');
    await viewer.labelled('Hide').fill('[');
    expect(await viewer.page.getByRole('alert').textContent()).toMatch('Bad regular expression');
    await viewer.expectTop(BEFORE);
  });
});

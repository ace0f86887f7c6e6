import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFile, top } from '../support/files';
import { unspool } from '../support/programs';
import { exact, saved, served, Viewer } from '../support/viewer';

const PROGRAM = `volatile long sink; /* </script> & <b> */
void spin(void) {
  for (long i = 0; i < 100000000; ++i) sink += i;
}
int main(void) { spin(); }
`;

async function openSpin(url: string): Promise<Viewer> {
  const viewer = await Viewer.open(url);
  await viewer.tab('Top').click();
  await viewer.labelled('Top functions').getByTitle('spin', { exact: true }).dblclick();
  return viewer;
}

test('source is shown where it may be, with the costs of top --lines', async () => {
  const source = scratchFile('my spin.c', PROGRAM);
  const [program, recording, page] = ['spin', 'spin.spool', 'spin.html'].map(
    (name) => `${dirname(source)}/${name}`,
  );
  execFileSync('gcc', ['-g', source, '-o', program]);
  unspool('record', '-o', recording, '-o', page, program);
  const { functions } = top(recording, '--lines');
  const expected = PROGRAM.trimEnd()
    .split('\n')
    .map((text, i) => {
      const { self = 0, total = 0 } =
        functions.find(({ name }) => name === `${source}:${i + 1}`) ?? {};
      return [self, total, text];
    });
  expect(expected[2][0]).toBeGreaterThan(0);

  for (const url of [await served([recording]), saved('convert', recording, '--with-source')]) {
    const viewer = await openSpin(url);
    const rows = await viewer.rows('Source lines');
    expect(rows.map(([self, total, , text]) => [exact(self), exact(total), text])).toEqual(
      expected,
    );
    const link = viewer.page.getByRole('link', { name: 'Open at line 3' });
    expect(await link.getAttribute('href')).toBe(`vscode://file${encodeURI(source)}:3`);
    await viewer.labelled('Editor').selectOption('Zed');
    expect(await link.getAttribute('href')).toMatch(/^zed:/);

    await viewer.tab('Flame graph').click();
    await viewer.button('Inverted').click();
    await viewer.page.mouse.dblclick(...(await viewer.point(2, 0.1)));
    await viewer.page.getByRole('link', { name: 'Open at line 5' }).waitFor();
  }

  const notice = (viewer: Viewer) => viewer.page.locator('.notice').textContent();
  expect(await notice(await openSpin(pathToFileURL(page).href))).toMatch('--with-source');

  const viewer = await openSpin(await served([recording]));
  await viewer.labelled('Source lines').waitFor();
  const chooser = viewer.page.waitForEvent('filechooser');
  await viewer.button('Open…').click();
  await (
    await chooser
  ).setFiles({ name: 'sent', mimeType: 'text/plain', buffer: readFileSync(recording) });
  expect(await notice(viewer)).toMatch("only a profile that is named after 'unspool view'");

  rmSync(source);
  await viewer.tab('spin.spool').click();
  await expect.poll(() => notice(viewer)).toMatch('No such file');
  expect((await viewer.rows('Source lines')).map((row) => row[2])).toContain('3');
});

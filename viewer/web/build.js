// node build.js OUTPUT.cc: bundles the page, and writes the C++ that viewer/page/assets.h declares.
// Packages come from the current folder, so that a build leaves the source tree alone.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { argv } from 'node:process';
import { fileURLToPath } from 'node:url';

const MOST_PAGE_BYTES = 200_000;

/** @type {import('esbuild')} */
const esbuild = createRequire(resolve('package.json'))('esbuild');

/** @param {string} path */
const local = (path) => fileURLToPath(new URL(path, import.meta.url));

/** @param {string} entry */
function bundle(entry) {
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [local(entry)],
    nodePaths: [resolve('node_modules')],
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['es2022', 'chrome111', 'firefox113', 'safari16.4'],
    write: false,
  });
  return outputFiles[0].text;
}

/** @param {string} text */
const hash = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** @param {string} name @param {Uint8Array} bytes */
function definition(name, bytes) {
  const escaped = Array.from(bytes, (byte) => `\\${byte.toString(8)}`).join('');
  return `constinit const std::string_view unspool::${name}("${escaped}", ${bytes.length});\n`;
}

const script = bundle('src/main.tsx');
const style = bundle('src/styles/main.css');
// Chromium would render an SVG icon again at each change of the URL, which costs a third of a frame.
const icon = readFileSync(local('src/icon.png')).toString('base64');
const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'`;
// The end tags are optional, which lets a saved page's data follow. A module runs after all of it.
const page = new TextEncoder().encode(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width">
<title>unspool</title>
<link rel="icon" href="data:image/png;base64,${icon}">
<style>${style}</style>
<script type="module">${script}</script>
<body>
<noscript>This profile needs JavaScript to be shown.</noscript>
`);
if (page.length > MOST_PAGE_BYTES) throw new Error(`The page has grown to ${page.length} bytes.`);

writeFileSync(
  argv[2],
  '#include "viewer/page/assets.h"\n' +
    definition('kPageHtml', page) +
    definition('kExampleBefore', readFileSync(local('../example/before.spool'))) +
    definition('kExampleAfter', readFileSync(local('../example/after.spool'))) +
    definition('kExampleSource', readFileSync(local('../example/report.cc'))),
);

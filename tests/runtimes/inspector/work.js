// Programs whose true figures are known. The first argument names one.
'use strict';
const { execFileSync, execSync } = require('child_process');
const { Worker, isMainThread } = require('worker_threads');

function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum + i * i) % 1000003; // HOT LINE
  return sum;
}

function spinFor(milliseconds) {
  for (const end = Date.now() + milliseconds; Date.now() < end; ) spin(200000);
}

function heavy() { spinFor(900); }
function light() { spinFor(300); }
function inWorker() { spinFor(300); }
function descend(depth) { return depth === 0 ? spinFor(300) : descend(depth - 1) + 1; }

function parity(number) {
  if (number % 4 === 0) {
    return 'fourth'; // FOURTH
  } else if (number < 0) {
    return 'negative'; // NEVER
  }
  return 'other'; // OTHER
}

function neverCalled() {
  return '😀'; // UNCALLED
}

function count(calls) {
  for (let i = 0; i < calls; i++) parity(i);
}

const kept = (globalThis.kept = []);
let last;
function leak() {
  for (let i = 0; i < 100000; i++) kept.push(new Array(126));
}
function Triple(value) {
  this.a = value;
  this.b = value;
  this.c = value;
}
function churn() {
  for (let i = 0; i < 20000000; i++) last = new Triple(i);
}

function serve() {
  process.stdin.on('data', (line) => {
    if (String(line).startsWith('count')) count(1000);
    if (String(line).startsWith('spin')) heavy();
    if (String(line).startsWith('block')) execSync('sleep 1');
    console.log(require('inspector').url() ?? 'closed');
  });
  console.log('ready');
}

const programs = {
  shares() { heavy(); light(); process.exitCode = 3; },
  spans() {
    heavy();
    console.profile('outer');
    light();
    console.profile('inner');
    descend(3);
    console.profileEnd('inner');
    console.profileEnd('outer');
  },
  deep() { descend(400); },
  family() {
    new Worker(__filename);
    execFileSync(process.execPath, [__filename, 'child']);
    count(1000);
  },
  child() { light(); count(1000); process.exit(0); },
  counts() { count(1000); spinFor(1200); count(3000); },
  heap() { leak(); churn(); },
  endless() { heavy(); light(); console.log('ready'); for (;;) spinFor(1000); },
  dies() { light(); setTimeout(() => execSync(`kill -KILL ${process.pid}`), 2500); },
  serve,
};

if (isMainThread) {
  programs[process.argv[2]]();
} else {
  inWorker();
  count(1000);
}

// Starts and ends worker threads without pause, until input comes. It then waits for one that has
// lived all along, and says "unharmed".
const { Worker } = require('worker_threads');

const steady = new Worker('setInterval(Date, 50)', { eval: true });
steady.on('exit', () => {
  console.log('unharmed');
  process.exit(0);
});
(function again() {
  new Worker('0', { eval: true }).on('exit', again);
})();
process.stdin.on('data', () => steady.terminate());
console.log('ready');

// Starts 60 worker threads in turn, and terminates each within moments.
const { Worker } = require('worker_threads');

let left = 60;
(function again() {
  const worker = new Worker('setInterval(Date, 50)', { eval: true });
  setTimeout(() => worker.terminate(), Math.random() * 60);
  if (--left > 0) worker.on('exit', again);
})();

// Builds, serialises, parses and sorts records, as a service would.
'use strict';

function makeRecord(id) {
  return { id, name: `user-${(id * 7919) % 10007}`, tags: [id % 3, id % 5].map(String) };
}

let total = 0;
for (let round = 0; round < 150; round++) {
  const text = JSON.stringify(Array.from({ length: 5000 }, (_, i) => makeRecord(round + i)));
  total += JSON.parse(text).sort((a, b) => (a.name < b.name ? -1 : 1))[0].id;
}
process.exitCode = total > 0 ? 0 : 1;

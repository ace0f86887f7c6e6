// A real program that every Node.js has: its own library formats, compares and parses.
const assert = require("node:assert");
const path = require("node:path");
const querystring = require("node:querystring");
const util = require("node:util");

function tree(depth) {
  if (depth === 0) return { name: "leaf", when: new Date(0), tags: new Set(["a", "b"]) };
  return { depth, children: [tree(depth - 1), tree(depth - 1)], index: new Map([[depth, "x"]]) };
}

function round(number) {
  const [one, other] = [tree(5), tree(5)];
  assert.deepStrictEqual(one, other);
  for (const line of util.inspect(one, { depth: null }).split("\n").slice(0, 100)) {
    const query = querystring.stringify({ line, number });
    assert.strictEqual(querystring.parse(query).line, line);
    path.relative("/a/b/c", path.join("/a/x/..", line));
  }
}

function main(rounds) {
  for (let number = 0; number < rounds; number++) round(number);
}

main(Number(process.argv[2]));

// Does the same work for each line of input, and then answers.
const assert = require("assert");
const readline = require("readline");
const util = require("util");

/** @param {number} depth @returns {object} */
function tree(depth) {
  return depth ? { name: `node ${depth}`, children: [tree(depth - 1), tree(depth - 1)] } : {};
}

readline.createInterface({ input: process.stdin }).on("line", () => {
  for (let round = 0; round < 50; round++) {
    util.inspect(tree(9), { depth: null });
    assert.deepStrictEqual(tree(9), tree(9));
  }
  console.log();
});

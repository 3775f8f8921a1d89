// Tells whether a script of the project is a test file that runs by itself, as in `node test.js`.
const { readFileSync, statSync } = require("fs");

// No parser is at hand inside the project's process. A wrong yes only starts a probe that has nothing to report.
exports.imports = (script, library) => {
  if (script.includes("node_modules") || !statSync(script, { throwIfNoEntry: false })?.isFile()) return false;
  const source = readFileSync(script, "utf8");
  return ["from ", "require(", "import("].some((way) => [`'`, `"`].some((q) => source.includes(way + q + library + q)));
};

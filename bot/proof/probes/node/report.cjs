// Writes one process's report.
const { randomUUID } = require("crypto");
const { openSync, writeSync } = require("fs");
const { join } = require("path");

module.exports = function begin(runner) {
  const report = openSync(join(process.env.AUTODEV_REPORTS, `${runner}.${randomUUID()}`), "a");
  const write = (event) => writeSync(report, `${JSON.stringify(event)}\n`);
  return {
    test(file, titles, outcome, detail) {
      write({ file, name: titles.join(" > "), outcome, detail: String(detail ?? "").slice(0, 400) });
    },
    finish: () => write({ finished: true }),
  };
};

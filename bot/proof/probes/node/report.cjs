// Writes one process's report.
const { randomUUID } = require("crypto");
const { openSync, writeSync } = require("fs");
const { join } = require("path");

module.exports = function begin(runner) {
  const report = openSync(join(process.env.AUTODEV_REPORTS, `${runner}.${randomUUID()}`), "a");
  const write = (event) => writeSync(report, `${JSON.stringify(event)}\n`);
  let failed = false;
  return {
    test(file, titles, outcome, detail) {
      failed ||= outcome === "failed" || outcome === "unloaded";
      write({ file, name: titles.join(" > "), outcome, detail: String(detail ?? "").slice(0, 400) });
    },
    finish() {
      write({ finished: true });
      if (failed && process.env.AUTODEV_GO_ON) process.once("exit", () => process.exit(0));
    },
  };
};

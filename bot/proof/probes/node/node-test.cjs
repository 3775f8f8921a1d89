// A reporter for Node's own runner.
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const begin = require("./report.cjs");

module.exports = async function* (events) {
  const report = begin("node");
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    const error = data.details?.error;
    const detail = error?.cause?.message ?? error?.message;
    const path = [...titles.slice(0, data.nesting), data.name];
    if (data.nesting === 0 && resolve(data.name) === file) {
      // The file stands for itself when it crashed, or when it is a plain script with no test() in it.
      report.test(file, [], error ? "unloaded" : "passed", detail);
    } else if (data.skip || data.todo) {
      report.test(file, path, "skipped");
    } else if (error ? error.failureType !== "subtestsFailed" : data.details?.type !== "suite") {
      report.test(file, path, error ? "failed" : "passed", detail);
    }
  }
  report.finish();
};

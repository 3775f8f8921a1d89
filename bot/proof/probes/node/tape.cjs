// The probe for tape. Its own output names assertions, and neither the tests that pass nor their files.
const { performance } = require("perf_hooks");
const { fileURLToPath } = require("url");
const { Report, hideHooks, isWanted } = require("./report.cjs");

// The project's file that is declaring a test now. It is the outermost, since a helper may stand between.
function declaringFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 50 });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const files = frames.map((frame) => frame.getFileName() ?? "");
  const loader = files.findIndex((file) => file.startsWith("node:internal/modules"));
  const own = files.slice(0, loader < 0 ? undefined : loader).filter((file) => /^(\/|file:)/.test(file));
  const file = own.filter((one) => !one.includes("/node_modules/") && !one.startsWith(__dirname)).pop() ?? "";
  return file.startsWith("file:") ? fileURLToPath(file) : file;
}

exports.hook = ({ exports: Results }) => {
  const { push, close } = Results.prototype;
  let outermost, report, running; // a harness that a test makes is that test's business
  hideHooks();

  function watch(test, file, titles) {
    let began;
    test.once("prerun", () => {
      began = performance.now();
      running = [file, titles];
    });
    test.on("test", (inner) => watch(inner, file, [...titles, inner.name]));
    let failure;
    test.on("result", (result) => {
      if (result.ok !== false || result.todo || result.skip) return;
      if (test.ended && !failure) report.test(file, titles, "failed", result.name);
      failure ??= `AssertionError: ${result.name}`;
    });
    test.once("end", () => {
      const outcome = failure ? "failed" : test._skip || test._todo ? "skipped" : "passed";
      const reason = typeof test._skip === "string" ? test._skip : "";
      report.test(file, titles, outcome, failure ?? reason, performance.now() - began);
    });
  }

  Results.prototype.push = function (test) {
    if (!outermost) {
      [outermost, report] = [this, new Report("tape")];
      process.on("uncaughtExceptionMonitor", (error) => running && report.test(...running, "failed", error));
    }
    if (this === outermost) {
      const file = declaringFile();
      if (isWanted(file, [test.name])) watch(test, file, [test.name]);
      else test._skip = true;
    }
    return push.call(this, test);
  };

  Results.prototype.close = function () {
    close.call(this);
    if (this === outermost) report.finish({ exiting: process._exiting });
  };
};

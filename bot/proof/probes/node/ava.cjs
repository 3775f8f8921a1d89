// The probe for ava. It listens to the messages that each test file's worker sends to the main process.
const { Report, hideHooks, request } = require("./report.cjs");

const CRASHES = ["uncaught-exception", "unhandled-rejection", "internal-error", "process-exit", "missing-ava-import"];

function listen(worker, report) {
  const unfinished = new Set();
  let file, hasTests;

  function record(event) {
    file = event.testFile ?? file; // ava's own listener has added it by now
    const { type, title, err: error } = event;
    if (type === "selected-test") {
      hasTests = true;
      if (event.skip || event.todo) report.test(file, [title], "skipped");
      else unfinished.add(title);
    } else if (type === "test-passed" || type === "test-failed") {
      unfinished.delete(title);
      const outcome = type === "test-failed" ? "failed" : event.knownFailing ? "skipped" : "passed";
      report.test(file, [title], outcome, describe(error), event.duration);
    } else if (type === "hook-failed") {
      report.test(file, [title], "failed", describe(error));
    } else if (CRASHES.includes(type)) {
      report.test(file, hasTests ? [type] : [], hasTests ? "failed" : "unloaded", describe(error) || type);
    }
  }

  // After the listeners that ava adds as soon as it has made the worker.
  queueMicrotask(() => worker.on("message", (message) => message?.ava && record(message.ava)));
  return () => unfinished.forEach((title) => report.test(file, [title], "failed", "The test never ended."));
}

function describe(error) {
  if (!error) return "";
  const details = (error.formattedDetails ?? error.values ?? []).map(({ label, formatted }) => `${label} ${formatted}`);
  return `${error.name ?? "Error"}: ${[error.message, ...details].filter(Boolean).join(" ")}`;
}

exports.hook = () => {
  hideHooks();
  const report = new Report("ava");
  const original = [...process.argv];
  const end = original.includes("--") ? original.indexOf("--") : original.length;
  const files = Object.keys(request.only ?? {}).filter((file) => file.startsWith(`${process.cwd()}/`));
  if (request.only && !files.length) {
    report.finish();
    process.exit(0);
  }
  process.argv.splice(end, 0, "--no-fail-fast", ...files);

  const endings = [];
  function watch(worker) {
    process.argv.splice(0, Infinity, ...original);
    endings.push(listen(worker, report));
  }
  process.on("worker", watch);
  require("diagnostics_channel").subscribe?.("child_process", ({ process: child }) => watch(child));
  process.once("exit", () => {
    for (const ending of endings) ending();
    report.finish({ exiting: true });
  });
};

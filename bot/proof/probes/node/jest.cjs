// The probe for jest. This module is also its reporter.
const { join } = require("path");
const { Report, hideHooks, request } = require("./report.cjs");

module.exports = class {
  report = new Report("jest");

  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    if (testExecError) this.report.test(testFilePath, [], "unloaded", testExecError.message || failureMessage);
    for (const { ancestorTitles, title, status, failureMessages, failing, duration } of testResults) {
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      this.report.test(testFilePath, [...ancestorTitles, title], outcome, failureMessages[0], duration);
    }
  }

  onRunComplete() {
    this.report.finish();
  }
};

// Changes the options after jest has parsed them, which leaves process.argv as it is.
module.exports.hook = (core) => {
  const { runCLI } = core.exports;
  function runWithReporter(given, projects) {
    hideHooks();
    const options = { ...given, bail: 0, reporters: [...(given.reporters ?? ["default"]), __filename] };
    if (request.only) {
      options.filter ??= join(__dirname, "jest-filter.cjs");
      options.passWithNoTests = true;
      if (request.title_pattern) options.testNamePattern ??= request.title_pattern;
    }
    return runCLI(options, projects);
  }
  core.exports = { __esModule: true, ...core.exports, runCLI: runWithReporter };
};

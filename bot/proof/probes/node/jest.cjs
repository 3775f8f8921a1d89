// The probe for jest. This module is also its reporter.
const { join } = require("path");
const { Report, hideHooks, request } = require("./report.cjs");

let stays = false;

module.exports = class {
  report = new Report("jest", stays ? () => (this.isStopped = true) : undefined);

  onTestFileStart() {
    if (this.isStopped) throw new Error("A test has failed already.");
  }

  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    if (this.isStopped) return;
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
    if (request.tests_only) Object.assign(options, { coverage: false, collectCoverage: false });
    return runCLI(options, projects);
  }
  function runAgainAndAgain(given, projects) {
    const inOneProcess = { ...given, runInBand: true, maxWorkers: undefined };
    return require("./repeat.cjs").stay(async () => Number(!(await runWithReporter(inOneProcess, projects)).results.success));
  }
  stays = Boolean(process.env.AUTODEV_STAY);
  delete process.env.AUTODEV_STAY;
  core.exports = { __esModule: true, ...core.exports, runCLI: stays ? runAgainAndAgain : runWithReporter };
};

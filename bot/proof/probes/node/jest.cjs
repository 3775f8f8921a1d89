// A reporter for jest.
const begin = require("./report.cjs");

module.exports = class {
  report = begin("jest");

  onTestResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    if (testExecError) this.report.test(testFilePath, [], "unloaded", testExecError.message || failureMessage);
    for (const { ancestorTitles, title, status, failureMessages, failing } of testResults) {
      const outcome = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      this.report.test(testFilePath, [...ancestorTitles, title], outcome, failureMessages[0]);
    }
  }

  onRunComplete() {
    this.report.finish();
  }
};

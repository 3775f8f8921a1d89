// The probe for jasmine.
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const { Report, hideHooks, isWanted } = require("./report.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };

function reporter(report) {
  const suites = [];
  const fileOf = ({ filename = "" }) => (filename.startsWith("file:") ? fileURLToPath(filename) : filename);
  const errorOf = (result) => result.failedExpectations[0]?.message;
  return {
    suiteStarted: (suite) => void suites.push(suite.description),
    suiteDone(suite) {
      if (errorOf(suite)) report.test(fileOf(suite), suites, "failed", errorOf(suite));
      suites.pop();
    },
    specDone(spec) {
      const outcome = OUTCOMES[spec.status] ?? "skipped";
      const detail = errorOf(spec) ?? spec.pendingReason;
      report.test(fileOf(spec), [...suites, spec.description], outcome, detail, spec.duration);
    },
    jasmineDone(run) {
      if (errorOf(run)) report.test("", ["unhandled errors"], "failed", errorOf(run));
      report.finish();
    },
  };
}

exports.hook = ({ exports: Jasmine }) => {
  const { loadSpecs } = Jasmine.prototype;
  Jasmine.prototype.loadSpecs = function () {
    Jasmine.prototype.loadSpecs = loadSpecs; // a Jasmine that a test makes is that test's business
    hideHooks();
    this.env.addReporter(reporter(new Report("jasmine")));
    this.env.configure({ stopOnSpecFailure: false });
    this.specFiles = this.specFiles.filter((file) => isWanted(resolve(file)));
    return loadSpecs.call(this);
  };
};

// The probe for mocha.
const { relative, resolve } = require("path");
const { Report, hideHooks, isWanted, request } = require("./report.cjs");

// These are loaded even if none of their tests is wanted, since they prepare all the others.
const SHARED = /setup|hook|helper|support|bootstrap|global|init|common/i;
const isNeeded = (file) => isWanted(resolve(file)) || SHARED.test(relative(".", file));

function prepare(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => !test.file || isWanted(resolve(test.file), test.titlePath()));
  suite.suites.forEach(prepare);
}

function listen(runner, report) {
  const record = (outcome) => (test, error) => {
    const file = test.file ?? test.parent?.file;
    report.test(file ? resolve(file) : "", test.titlePath(), outcome, error, test.duration);
  };
  runner.on("pass", record("passed")).on("fail", record("failed")).on("pending", record("skipped"));
  runner.once("end", () => report.finish());
}

exports.hook = ({ exports: Mocha }) => {
  const { run, loadFilesAsync } = Mocha.prototype;
  let outermost, report; // a Mocha that a test makes is that test's business

  function claim(mocha) {
    if (!outermost) {
      hideHooks();
      [outermost, report] = [mocha, new Report("mocha")];
    }
    return mocha === outermost;
  }

  // Mocha gives up at the first file that cannot be loaded, which would hide the results of all others.
  async function loadEachFile(...options) {
    if (!claim(this)) return loadFilesAsync.apply(this, options);
    this.files = this.files.filter(isNeeded);
    if (request.on_failure !== "continue") return loadFilesAsync.apply(this, options);
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, options).catch((error) => {
        console.error(error);
        report.test(resolve(file), [], "unloaded", error);
      });
    }
    this.files = files;
  }
  if (loadFilesAsync) Mocha.prototype.loadFilesAsync = loadEachFile;

  Mocha.prototype.run = function (...options) {
    if (!claim(this)) return run.apply(this, options);
    this.options.bail = false;
    this.files = this.files.filter(isNeeded); // in parallel, and in old versions, they are not loaded yet
    prepare(this.suite);
    const runner = run.apply(this, options);
    listen(runner, report);
    return runner;
  };
};

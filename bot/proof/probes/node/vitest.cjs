// The probe for vitest.
const { mkdirSync, writeFileSync } = require("fs");
const { join } = require("path");
const { Report, hideHooks, request } = require("./report.cjs");

const KEY = Symbol.for("autodev.vitest");
const { argv } = process;
const original = [...argv];

class Reporter {
  report = new Report("vitest");

  constructor() {
    argv.splice(0, Infinity, ...original);
    delete globalThis[KEY];
  }

  // Vitest 2 calls only this, 4 only the next, and 3 both.
  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) this.walk(file, file.filepath, []);
    if (errors.length) this.report.test("", ["unhandled errors"], "failed", errors[0]);
    this.report.finish();
  }

  onTestRunEnd(modules, errors) {
    const files = modules.map((module) => module.task);
    this.onFinished(files, errors);
  }

  walk(task, file, titles) {
    const { errors, state, duration, note } = task.result ?? {};
    if (task.tasks) {
      if (errors?.length) this.report.test(file, titles, titles.length ? "failed" : "unloaded", errors[0]);
      for (const child of task.tasks) this.walk(child, file, [...titles, child.name]);
    } else {
      const outcome = { pass: task.fails ? "skipped" : "passed", fail: "failed" }[state] ?? "skipped";
      this.report.test(file, titles, outcome, outcome === "failed" ? errors?.[0] : note, duration);
    }
  }
}

// Vite 6 refuses to load a file outside the project, unless it is in node_modules. Then it leaves it to Node.
function writeReporterModule() {
  const folder = join(__dirname, "node_modules");
  const file = join(folder, `reporter-${process.pid}.mjs`);
  Object.defineProperty(globalThis, KEY, { value: Reporter, configurable: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, `export default globalThis[Symbol.for("${KEY.description}")];`);
  return file;
}

exports.hook = () => {
  hideHooks();
  const bail = argv.findIndex((word) => word.split("=")[0] === "--bail");
  if (bail > 0) argv.splice(bail, argv[bail] === "--bail" ? 2 : 1);

  const given = (...flags) => argv.some((word) => flags.includes(word.split("=")[0]));
  const added = [`--bail=${request.on_failure === "stop" ? 1 : 0}`, `--reporter=${writeReporterModule()}`];
  if (!given("--reporter")) added.push("--reporter=default");
  if (request.only && !given("--passWithNoTests")) added.push("--passWithNoTests=true");
  if (request.title_pattern && !given("-t", "--testNamePattern")) added.push(`--testNamePattern=${request.title_pattern}`);
  if (request.tests_only && !argv.some((word) => /^--(no-)?coverage/.test(word))) added.push("--coverage.enabled=false");
  added.push(...Object.keys(request.only ?? {}));
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...added);
};

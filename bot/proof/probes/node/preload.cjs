// Node loads this as it starts. If the program is a test runner, or loads one, that runner gets its probe.
const Module = require("module");
const { basename } = require("path");
const { isMainThread } = require("worker_threads");
const { request } = require("./report.cjs");

const LINTERS = ["eslint", "xo", "standard", "prettier", "oxlint", "biome"];
// Runners that are hooked when this file of theirs is loaded, however the project starts them.
const LIBRARIES = [
  [/\/@jest\/core\/build\/(index|jest)\.js$/, "jest"],
  [/\/mocha\/lib\/mocha\.c?js$/, "mocha"],
  [/\/jasmine\/lib\/jasmine\.c?js$/, "jasmine"],
  [/\/tape\/lib\/results\.js$/, "tape"],
];

function watchForLibraries() {
  const { load } = Module.prototype;
  Module.prototype.load = function watching(file) {
    load.call(this, file);
    const found = LIBRARIES.find(([pattern]) => pattern.test(file));
    if (!found) return;
    if (Module.prototype.load === watching) Module.prototype.load = load;
    require(`./${found[1]}.cjs`).hook(this);
  };
}

// Coverage of a few tests, or of old tests on new code, is bound to be low, and says nothing about them.
function ignoreCoverageAndStyle(program) {
  const isCoverage = program === "c8" || program === "nyc";
  const isOwnStep = (process.env.npm_lifecycle_script ?? "").includes(program);
  if (LINTERS.includes(program) && isOwnStep) process.exit(0);
  if (isCoverage && ["report", "check-coverage"].includes(process.argv[2])) process.exit(0);
  if (isCoverage) {
    const rest = process.argv.splice(2).filter((word) => word !== "--100" && word !== "--check-coverage");
    process.argv.push("--100=false", "--check-coverage=false", ...rest);
  }
}

function start() {
  const script = process.argv[1] ?? "";
  const inPackage = /\/node_modules\/(ava|uvu|borp|xo|standard)\//.exec(script);
  const isVitest = /\/vitest\/dist\/cli(-wrapper)?\.js$/.test(script); // as it is started when Node needs flags
  const program = isVitest ? "vitest" : (inPackage?.[1] ?? basename(script).replace(/\.[cm]?js$/, ""));
  if (request.tests_only) ignoreCoverageAndStyle(program);
  if (request.repeat) require("./repeat.cjs").serveIfRunner(program);

  if (["vitest", "ava", "uvu"].includes(program)) return require(`./${program}.cjs`).hook();
  if (require("./node-test.cjs").hook(program, script)) return;
  if (require("./script.cjs").imports(script, "uvu")) return require("./uvu.cjs").hook();
  watchForLibraries();
}

if (isMainThread) start();

// Has a runner wait, and start itself anew for each run. bot/proof/pinned/repeater.py is the other end.
const { spawnSync } = require("child_process");
const { openSync, readSync, writeSync } = require("fs");
const { join } = require("path");
const { readRequest } = require("./report.cjs");

const RUNNERS = ["jest", "vitest", "mocha", "_mocha", "ava", "jasmine", "tape", "uvu"];
const MAX_RUNS = 25; // in one process, since jest never frees all of a run's memory
const HAS_ANSWERED = 75; // an exit code

function openPipes() {
  const again = openSync(join(__dirname, "../again"), "r");
  const done = openSync(join(__dirname, "../done"), "w");
  return { isAsked: () => readSync(again, Buffer.alloc(1)), answer: (code) => writeSync(done, `${code}\n`) };
}

exports.serveIfRunner = (program) => {
  if (!RUNNERS.includes(program) && !process.execArgv.includes("--test")) return;
  const { isAsked, answer } = openPipes();
  const env = { ...process.env, NODE_V8_COVERAGE: "", ...(program === "jest" && { AUTODEV_STAY: "1" }) };
  answer(0);
  while (isAsked()) {
    const { status } = spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { env, stdio: "ignore" });
    if (status !== HAS_ANSWERED) answer(status);
  }
  process.exit(0);
};

// For a runner that loads the code afresh for each test file, and whose own start is slow: it makes the next runs too.
exports.stay = async (run) => {
  const { isAsked, answer } = openPipes();
  const handles = () => process.getActiveResourcesInfo?.().filter((kind) => /TCP|UDP|Process/.test(kind)).length;
  for (let runs = 1; ; runs++) {
    const code = await run();
    // A server that a failed test left behind would fail the next run too.
    const isLast = runs === MAX_RUNS || handles() !== 0;
    answer(code);
    if (isLast || !isAsked()) process.reallyExit(HAS_ANSWERED);
    readRequest();
  }
};

// Has a runner wait, and start itself anew for each run. bot/proof/pinned/repeater.py is the other end.
const { spawnSync } = require("child_process");
const { openSync, readSync, writeSync } = require("fs");
const { join } = require("path");

const RUNNERS = ["jest", "vitest", "mocha", "_mocha", "ava", "jasmine", "tape", "uvu"];

exports.serveIfRunner = (program) => {
  if (!RUNNERS.includes(program) && !process.execArgv.includes("--test")) return;
  const again = openSync(join(__dirname, "../again"), "r");
  const done = openSync(join(__dirname, "../done"), "w");
  const env = { ...process.env, NODE_V8_COVERAGE: "" };
  writeSync(done, "0\n");
  while (readSync(again, Buffer.alloc(1))) {
    const { status } = spawnSync(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { env, stdio: "ignore" });
    writeSync(done, `${status}\n`);
  }
  process.exit(0);
};

// Node loads this as it starts. If the program is a test runner, it gets our reporter beside the project's own.
const { spawnSync } = require("child_process");
const { readFileSync, statSync } = require("fs");
const { basename, join } = require("path");

const { argv, env, execArgv } = process;
const only = env.AUTODEV_ONLY ? JSON.parse(env.AUTODEV_ONLY) : null;
const given = (words, flag) => words.filter((word) => word === flag || word.startsWith(`${flag}=`)).length;

// A run that stops at its first failure would hide the others.
function neverBail() {
  const at = argv.findIndex((word) => /^(--bail(=|$)|-b$)/.test(word));
  if (at > 0) argv.splice(at, /^\d+$/.test(argv[at + 1]) ? 2 : 1);
  argv.push("--bail=0");
}

function jest() {
  neverBail();
  if (only) argv.splice(2, 0, ...only.map((file) => `${file.replace(/[^\w/]/g, ".")}$`));
  if (only && !given(argv, "--passWithNoTests")) argv.push("--passWithNoTests");
  if (!given(argv, "--reporters")) argv.push("--reporters=default");
  argv.push(`--reporters=${join(__dirname, "jest.cjs")}`);
}

function vitest() {
  neverBail();
  if (!given(argv, "--reporter")) argv.push("--reporter=default");
  argv.push(`--reporter=${join(__dirname, "vitest.mjs")}`);
  if (only) argv.push(...only, ...(given(argv, "--passWithNoTests") ? [] : ["--passWithNoTests"]));
}

// Node has read its own flags by now, so adding a reporter takes a new process.
function nodeTest() {
  const flags = [...execArgv];
  const all = [...execArgv, ...(env.NODE_OPTIONS ?? "").split(" ")];
  if (!given(all, "--test-reporter")) flags.push("--test-reporter=spec");
  if (!given(all, "--test-reporter-destination")) flags.push("--test-reporter-destination=stdout");
  flags.push(`--test-reporter=${join(__dirname, "node-test.cjs")}`, "--test-reporter-destination=stderr");
  const { status } = spawnSync(process.execPath, [...flags, ...argv.slice(1)], { stdio: "inherit" });
  process.exit(status ?? 1);
}

function usesNodeTest(script) {
  if (script.includes("node_modules") || !statSync(script, { throwIfNoEntry: false })?.isFile()) return false;
  return /\b(?:from|require\(|import\()\s*["']node:test["']/.test(readFileSync(script, "utf8"));
}

function runner() {
  if (execArgv.includes("--test")) return nodeTest;
  const script = argv[1] ?? "";
  const program = basename(script).replace(/\.[cm]?js$/, "");
  if (program === "jest") return jest;
  if (program === "vitest") return vitest;
  return usesNodeTest(script) ? nodeTest : null;
}

if (env.AUTODEV_REPORTS && !env.AUTODEV_TESTING) {
  const start = runner();
  // A runner that a test starts is that test's business, and its failures may be expected.
  if (start) env.AUTODEV_TESTING = "1";
  start?.();
} else if (only && env.NODE_TEST_CONTEXT && env.AUTODEV_TESTING === "1") {
  // Node's runner gives each file a process. Those that the file starts in turn are left alone.
  if (!only.includes(argv[1])) process.exit(0);
  env.AUTODEV_TESTING = "file";
}

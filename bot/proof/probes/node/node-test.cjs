// The probe for Node's own runner. This module is also its reporter.
const { existsSync, realpathSync, statSync } = require("fs");
const { matchesGlob, resolve } = require("path");
const { fileURLToPath } = require("url");
const { Report, hideHooks, isWanted, request } = require("./report.cjs");
const { imports } = require("./script.cjs");

const { argv, env, execArgv } = process;
const OUR_FLAGS = ` --test-reporter="${__filename}" --test-reporter-destination=stderr`;

function recorder() {
  const report = new Report("node");
  const titles = [];
  function record(type, data) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    const { error, duration_ms: milliseconds } = data.details ?? {};
    const cause = error?.cause?.message ? error.cause : error;
    const path = [...titles.slice(0, data.nesting), data.name];
    const reason = data.skip || data.todo;
    if (data.nesting === 0 && resolve(data.name) === file) {
      // The file stands for itself when it crashed, or when it is a plain script with no test() in it.
      if (isWanted(file)) report.test(file, [], error ? "unloaded" : "passed", cause, milliseconds);
    } else if (reason) {
      report.test(file, path, "skipped", reason === true ? "" : reason);
    } else if (error ? error.failureType !== "subtestsFailed" : data.details?.type !== "suite") {
      report.test(file, path, error ? "failed" : "passed", cause, milliseconds);
    }
  }
  return { record, finish: () => report.finish() };
}

module.exports = async function* (events) {
  const { record, finish } = recorder();
  for await (const { type, data } of events) record(type, data);
  finish();
};

// Saves starting a process for each file. One always stays, since with no files Node would look for some.
function withoutUnwanted(words) {
  const isFile = (word) => statSync(word, { throwIfNoEntry: false })?.isFile();
  const kept = words.filter((word) => !isFile(word) || isWanted(realpathSync(word)));
  return kept.length ? kept : words.slice(0, 1);
}

// The same for `node --test`, which looks for the files itself when it is given none, a folder or a pattern.
function chosenFiles(words) {
  const wanted = Object.keys(request.only ?? {}).filter(existsSync);
  const holds = (word, file) =>
    `${file}/`.startsWith(`${resolve(word)}/`) || (/[*?{]/.test(word) && matchesGlob?.(file, resolve(word)));
  const found = wanted.filter((file) => (words.length ? words : ["."]).some((word) => holds(word, file)));
  return found.length && !words.some((word) => word.startsWith("-")) ? found : withoutUnwanted(words);
}

// Node has read its flags by now, so adding a reporter takes a new process. In NODE_OPTIONS no test sees them.
function restartWithReporter() {
  const given = (flag) => [...execArgv, env.NODE_OPTIONS ?? ""].some((word) => RegExp(`${flag}(=| |$)`).test(word));
  const flags = [...execArgv];
  let options = OUR_FLAGS;
  if (!given("--test-reporter")) options = ` --test-reporter=spec --test-reporter-destination=stdout${options}`;
  else if (!given("--test-reporter-destination")) flags.push("--test-reporter-destination=stdout");
  const rest = execArgv.includes("--test") ? chosenFiles(argv.slice(1)) : argv.slice(1);
  const { status } = require("child_process").spawnSync(process.execPath, [...flags, ...rest], {
    stdio: "inherit",
    env: { ...env, NODE_OPTIONS: env.NODE_OPTIONS + options, AUTODEV_ADDED_OPTIONS: options },
  });
  process.exit(status ?? 1);
}

// For a program that calls run() itself.
function listenToRun() {
  const library = require("node:test");
  const { run } = library;
  library.run = (options) => {
    const { record, finish } = recorder();
    const events = run(options?.files ? { ...options, files: withoutUnwanted(options.files) } : options);
    for (const type of ["test:start", "test:pass", "test:fail"]) events.on(type, (data) => record(type, data));
    return events.once("end", finish);
  };
  require("module").syncBuiltinESMExports();
}

// Returns whether this process is Node's runner, or one of the processes that it gives each file.
module.exports.hook = (program, script) => {
  const restarted = env.AUTODEV_ADDED_OPTIONS;
  if (restarted) {
    env.NODE_OPTIONS = env.NODE_OPTIONS.replace(restarted, "");
    delete env.AUTODEV_ADDED_OPTIONS;
  }
  const isRunner = execArgv.includes("--test");
  if (env.NODE_TEST_CONTEXT && !isRunner) {
    if (!isWanted(script)) process.exit(0);
    hideHooks();
  } else if (restarted) {
    if (!isRunner || execArgv.some((flag) => flag.endsWith("test-isolation=none"))) hideHooks();
  } else if (program === "borp") {
    listenToRun();
  } else if (isRunner || imports(script, "node:test")) {
    restartWithReporter();
  } else {
    return false;
  }
  return true;
};

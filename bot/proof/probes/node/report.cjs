// Reads the request, hides the probes from the tests, and writes one runner's report.
const { randomUUID } = require("crypto");
const { openSync, readFileSync, writeSync } = require("fs");
const { dirname, join } = require("path");

const probes = dirname(__dirname);
const request = {};
const readRequest = () => Object.assign(request, JSON.parse(readFileSync(join(probes, "request.json"), "utf8")));
readRequest();
const nodeHook = `--require "${probes}/node/preload.cjs"`;
// Held now, since tests replace such things.
const { stringify } = JSON;
const exit = process.exit.bind(process);

// Whether to run this test, a test inside it or, with no titles, any test of this file.
function isWanted(file, titles = []) {
  if (!request.only) return true;
  const names = request.only[file];
  if (names === undefined) return false;
  const name = titles.join(" > ");
  return names === null || !name || names.some((one) => one === name || one.startsWith(`${name} > `));
}

// Takes the probes out of the environment, so that neither a test nor a runner that it starts can see them.
function hideHooks() {
  const { env, execArgv } = process;
  // Node 24 passes NODE_OPTIONS on to a test file's process as flags.
  const isOurs = (flag) => flag?.includes(probes);
  process.execArgv = execArgv.filter((flag, at) => !isOurs(flag) && !(flag === "--require" && isOurs(execArgv[at + 1])));
  const hooks = [
    ["AUTODEV_PROBES", ":", probes],
    ["PATH", ":", `${probes}/bin`],
    ["PYTHONPATH", ":", `${probes}/python`],
    ["PYTEST_PLUGINS", ",", "autodev_pytest"],
    ["NODE_OPTIONS", " ", nodeHook],
  ];
  for (const [variable, separator, entry] of hooks) {
    const padded = separator + env[variable] + separator;
    const rest = padded.replace(separator + entry + separator, separator);
    if (rest === padded) continue;
    if (rest.length > 2) env[variable] = rest.slice(1, -1);
    else delete env[variable];
  }
}

class Report {
  // `stop` ends the run at a failure, if the request says so.
  constructor(runner, stop = () => exit(1)) {
    this.stop = stop;
    this.file = openSync(join(probes, "reports", `${runner}.${randomUUID()}`), "a");
    this.failed = false;
  }

  // `detail` is an error, or the reason for a skip.
  test(file, titles, outcome, detail, milliseconds) {
    const text = detail?.message ? `${detail.name ?? "Error"}: ${detail.message}` : String(detail ?? "");
    const seconds = (milliseconds ?? 0) / 1000;
    this.write({ file, name: titles.join(" > "), outcome, detail: text.slice(0, 400), seconds });
    if (outcome !== "failed" && outcome !== "unloaded") return;
    this.failed = true;
    if (request.on_failure === "stop") {
      this.write({ finished: true });
      this.stop();
    }
  }

  finish({ exiting = false } = {}) {
    this.write({ finished: true });
    if (this.failed ? request.on_failure !== "continue" : !request.tests_only) return;
    if (exiting) exit(0);
    process.exit = () => exit(0);
    process.once("exit", () => exit(0));
  }

  write(event) {
    writeSync(this.file, `${stringify(event)}\n`);
  }
}

module.exports = { Report, hideHooks, isWanted, readRequest, request };

// The probe for uvu, which has no reporters. A line added to its source hands us the function that runs a suite.
const Module = require("module");
const { resolve } = require("path");
const { pathToFileURL } = require("url");
const { Report, hideHooks, isWanted } = require("./report.cjs");

const ADDED = `\nrunner = process[Symbol.for("autodev.uvu")](runner);`;
const LOADER = `export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!url.endsWith("/uvu/dist/index.mjs")) return loaded;
  return { ...loaded, source: loaded.source + ${JSON.stringify(ADDED)} };
}`;

// The command line queues each file's suites under its name, relative to the folder that it was given.
function fileNames() {
  const folders = process.argv.slice(2).filter((word) => !word.startsWith("-"));
  return (globalThis.UVU_QUEUE ?? []).map(([name]) => {
    if (typeof name !== "string") return process.argv[1];
    const places = [...folders, "."].map((folder) => resolve(folder, name));
    return places.find(require("fs").existsSync) ?? name;
  });
}

exports.hook = () => {
  hideHooks();
  const report = new Report("uvu");
  const files = new Map(); // by suite
  let left = 0;

  const reporting = (runner) => {
    async function run(context, suite) {
      const file = files.get(context);
      const watched = (test) => ({
        ...test,
        async handler(state) {
          const titles = [suite, test.name].filter(Boolean);
          const began = Date.now();
          try {
            await test.handler(state);
          } catch (error) {
            report.test(file, titles, "failed", error);
            throw error;
          }
          report.test(file, titles, "passed", "", Date.now() - began);
        },
      });
      const chosen = (tests) => (isWanted(file) ? tests.map(watched) : []);
      const result = await runner({ ...context, tests: chosen(context.tests), only: chosen(context.only) }, suite);
      for (let number = 1; number <= context.skips; number++) {
        report.test(file, [suite, "a test that uvu does not name"].filter(Boolean), "skipped");
      }
      left -= 1;
      return result;
    }
    // uvu queues a suite with runner.bind(), while its file is being loaded.
    run.bind = (_, context, suite) => {
      files.set(context, fileNames()[globalThis.UVU_INDEX ?? 0]);
      left += 1;
      return () => run(context, suite);
    };
    return run;
  };
  Object.defineProperty(process, Symbol.for("autodev.uvu"), { value: reporting });

  const { _compile } = Module.prototype;
  Module.prototype._compile = function (source, file, ...rest) {
    return _compile.call(this, file.endsWith("/uvu/dist/index.js") ? source + ADDED : source, file, ...rest);
  };
  Module.register?.(`data:text/javascript,${encodeURIComponent(LOADER)}`, pathToFileURL(__filename));
  process.once("exit", () => files.size > 0 && left === 0 && report.finish({ exiting: true }));
};

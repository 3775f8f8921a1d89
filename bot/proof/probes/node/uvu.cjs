// The probe for uvu, which has no reporters. It queues each suite with `runner.bind()`, whichever loader has loaded it.
const { resolve } = require("path");
const { Report, hideHooks, isWanted } = require("./report.cjs");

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
  let isUsed = false;
  let left = 0;

  async function run(runner, context, suite, file) {
    if (Function.prototype.bind === queueing) Function.prototype.bind = bind; // all files are loaded by now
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

  const { bind } = Function.prototype;
  function queueing(...given) {
    const [, context, suite] = given;
    if (this.name !== "runner" || !Array.isArray(context?.bEach)) return Reflect.apply(bind, this, given);
    const file = fileNames()[globalThis.UVU_INDEX ?? 0];
    isUsed = true;
    left += 1;
    return () => run(this, context, suite, file);
  }
  Function.prototype.bind = queueing;
  process.once("exit", () => isUsed && left === 0 && report.finish({ exiting: true }));
};

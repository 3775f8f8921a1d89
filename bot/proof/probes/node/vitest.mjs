// A reporter for vitest.
import begin from "./report.cjs";

export default class {
  report = begin("vitest");

  // Vitest 2 calls only this, 4 only the next, and 3 both.
  onFinished(files = [], errors = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) this.walk(file, file.filepath, []);
    if (errors.length) this.report.test("", ["unhandled errors"], "failed", errors[0].message);
    this.report.finish();
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  walk(task, file, titles) {
    const error = task.result?.errors?.[0];
    if (task.tasks) {
      if (error) this.report.test(file, titles, titles.length ? "failed" : "unloaded", error.message);
      for (const child of task.tasks) this.walk(child, file, [...titles, child.name]);
    } else {
      const outcome = { pass: task.fails ? "skipped" : "passed", fail: "failed" }[task.result?.state];
      this.report.test(file, titles, outcome ?? "skipped", error?.message);
    }
  }
}

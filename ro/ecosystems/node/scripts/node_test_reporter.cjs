// The reporter for `node --test`. It prints nothing.
"use strict";
const path = require("path");
const { fileURLToPath } = require("url");
const run = require("./run.cjs");

const toPath = (file) => (file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file));
// Node shows a file as a test, if the file has none or fails by itself.
const isFile = (test) => test.nesting === 0 && path.resolve(test.name) === toPath(test.file || "");
const isSame = (one, other) => ["name", "nesting", "file"].every((key) => one[key] === other[key]);

class Results {
  report = new run.Report("node");
  files = new Set(); // those that Node was given
  errors = new Map(); // by file, the last error that it printed
  running = []; // the tests that have begun and not ended, the outermost first
  titles = [];
  lastNesting = 0;

  take({ type, data }) {
    if (type === "test:enqueue" && isFile(data)) this.files.add(run.relative(toPath(data.name)));
    else if (type === "test:dequeue" && data.file && !isFile(data)) this.running.push(data);
    else if (type === "test:start") this.titles.splice(data.nesting, Infinity, data.name);
    else if (type === "test:stderr") this.noteError(data);
    else if (type === "test:pass" || type === "test:fail") {
      if (isFile(data)) this.addFile(data);
      else this.addTest(data, type === "test:fail");
      this.lastNesting = data.nesting;
    }
  }

  noteError({ file, message }) {
    const error = /^\w*Error\b.*/m.exec(message);
    if (file && error) this.errors.set(toPath(file), error[0]);
  }

  addFile(test) {
    const file = toPath(test.name);
    const { error } = test.details;
    if (this.running.some((each) => toPath(each.file) === file)) return;
    if (error && error.failureType !== "subtestsFailed") {
      const ending = error.signal || error.exitCode;
      const cause = ending ? `its process ended with ${ending}` : error.cause || error;
      this.report.add(file, [], "broken", run.describe(this.errors.get(file) || cause));
    } else if (!error && run.isChosen(file)) {
      this.report.add(file, [], "skipped");
    }
  }

  addTest(test, hasFailed) {
    const { error, type } = test.details;
    const file = toPath(test.file || "package.json");
    const begun = this.running.findIndex((each) => isSame(each, test));
    if (begun >= 0) this.running.splice(begun, 1);
    const isGroup = type === "suite" || this.lastNesting > test.nesting;
    const add = (status, message) => {
      const titles = [...this.titles.slice(0, test.nesting), test.name];
      this.report.add(file, titles, status, message, this.canChoose(run.relative(file)));
    };
    if (isGroup && (!hasFailed || error.failureType === "subtestsFailed")) return;
    if ([test.skip, test.todo].some((mark) => mark !== undefined && mark !== false)) add("skipped");
    else if (!hasFailed) add("passed");
    else add(isGroup ? "broken" : "failed", run.describeTestFailure(error.cause ?? error, file));
  }

  // Node says nothing of a test that ends its process.
  addUnfinished() {
    const titles = [];
    this.running.forEach((test, index) => {
      titles.splice(test.nesting, Infinity, test.name);
      if (this.running[index + 1]?.nesting > test.nesting) return;
      const file = toPath(test.file);
      const message = run.describe(this.errors.get(file) || "its process ended before it did");
      this.report.add(file, titles, "failed", message, this.canChoose(run.relative(file)));
    });
  }

  // A test may be declared in a helper, which does not tell the file that ran it.
  canChoose(source) {
    return this.files.has(source) || [...this.files].some((file) => run.comesFrom(file, source));
  }
}

module.exports = async function* (events) {
  const results = new Results();
  for await (const event of events) results.take(event);
  results.addUnfinished();
  results.report.close();
};

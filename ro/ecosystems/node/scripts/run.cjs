// What the reporters share: the run's settings, the choice of tests, and the report's format.
"use strict";
const fs = require("fs");
const path = require("path");
const settings = require("./settings.json");

const RUNNER_PID = "RO_NODE_RUNNER";
const BUILD_OUTPUT = /(^|\/)\.?(dist|build|lib|out)[^/]*\//;
const MISSING_NAME =
  /^(Error: )?Cannot find (module|package)|^TypeError: (\(0 ?, )?[\w$.]+\)? is not a (function|constructor)/;
const MAX_MESSAGE = 2000;

const relative = (file) => path.relative(settings.folder, file) || ".";
const isInsideRunner = () => Boolean(process.env[RUNNER_PID]);

// Whatever a runner's tests start is no part of the suite.
function leaveChildrenAlone() {
  const { env } = process;
  env[RUNNER_PID] = String(process.pid);
  if (!env.NODE_OPTIONS) return;
  env.NODE_OPTIONS = env.NODE_OPTIONS.split(settings.option).join("").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

// Whether running `file` runs the tests of `source`, which may have been compiled to it.
function comesFrom(file, source) {
  const built = path.parse(file);
  const written = path.parse(source);
  if (built.name !== written.name) return false;
  return file === source || built.ext !== written.ext || BUILD_OUTPUT.test(file);
}

function isChosen(absolute) {
  const file = relative(absolute);
  const mayGatherOthers = /^(index|all)\.\w+$/.test(path.basename(file));
  return !settings.chosen || mayGatherOthers || settings.chosen.some((one) => comesFrom(file, one));
}

// Returns the cause of a failure on one line, without its stack.
function describe(error) {
  const hasMessage = error && error.message;
  const text = hasMessage ? `${error.name || "Error"}: ${error.message}` : String(error);
  const plain = text.slice(0, MAX_MESSAGE).replace(/\x1b\[[\d;]*m/g, "");
  return plain.split(/\n +at /)[0].replace(/\s+/g, " ").trim();
}

// The same, with a mark if the test file itself used a module or a function that does not exist.
function describeTestFailure(error, file) {
  const cause = describe(error);
  const frames = String((error && error.stack) || error).match(/^ +at .*/gm) || [];
  const own = frames.find((frame) => !/node:|node_modules/.test(frame) && frame.includes("/"));
  const isTestsOwn = MISSING_NAME.test(cause) && own && own.includes(relative(file));
  return isTestsOwn ? `${cause.slice(0, 200)} (the test names what is not there)` : cause;
}

// One process's results, as lines of JSON. A last line shows that they are complete.
class Report {
  constructor(runner) {
    const name = `node-${Date.now()}-${process.pid}-${Math.random().toString(36).slice(2)}.results`;
    this.runner = runner;
    this.path = path.join(settings.reports, name);
    this.handle = fs.openSync(this.path, "wx");
    this.isClosed = false;
  }

  add(absolute, titles, status, message = "", canChoose = true) {
    const file = relative(absolute);
    const hasShortName = this.runner === "node" && process.cwd() === settings.folder;
    const row = [file, titles.map(String), status, message, canChoose, hasShortName];
    fs.writeSync(this.handle, `${JSON.stringify(row)}\n`);
  }

  addBrokenPackage(message) {
    this.add(path.resolve("package.json"), [], "broken", message, false);
  }

  discard() {
    fs.unlinkSync(this.path);
  }

  close() {
    if (!this.isClosed) fs.writeSync(this.handle, "end\n");
    this.isClosed = true;
  }

  // `explain` adds what is known if the runner exits before it has reported all.
  closeOnExit(explain) {
    process.on("exit", (code) => {
      if (this.isClosed) return;
      explain(`${this.runner} exited with code ${code} before it had finished`, code);
      this.close();
    });
  }
}

module.exports = {
  RUNNER_PID,
  Report,
  comesFrom,
  describe,
  describeTestFailure,
  isChosen,
  isInsideRunner,
  leaveChildrenAlone,
  relative,
  settings,
};

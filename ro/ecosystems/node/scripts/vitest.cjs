// Adds a reporter to Vitest. The reporter also filters the files.
"use strict";
const path = require("path");
const run = require("./run.cjs");

const OUR_REPORTER = path.join(__dirname, "vitest_reporter.mjs");
const RUNS_NO_TEST = /^(bench|init|list|-h|--help|-v|--version|--clearCache)$/;
let report;
let hasStarted = false;
let hasFoundTests = false;

// A reporter on the command line would hide those of the configuration, and no option adds to them.
// Vitest asks its settings for `changed` just after it has listed those, so ours joins them then.
function joinConfiguredReporters() {
  Object.defineProperty(Object.prototype, "changed", {
    configurable: true,
    get() {
      const { reporters } = this;
      const isSettings = Array.isArray(reporters) && reporters.length && "snapshotOptions" in this;
      if (!isSettings || reporters.some((each) => each[0] === OUR_REPORTER)) return;
      this.reporters = [...reporters, [OUR_REPORTER, {}]];
    },
    set(value) {
      const ordinary = { value, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(this, "changed", ordinary);
    },
  });
}

function filterFiles(project) {
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (...args) => {
    const found = await glob(...args);
    if (Array.isArray(found)) return found.filter(run.isChosen); // before Vitest 2.1
    return { ...found, testFiles: found.testFiles.filter(run.isChosen) };
  };
}

// `inherited` is the error of a hook around the task, which kept it from running.
function addTask(file, task, titles, inherited) {
  const { state, errors = [] } = task.result || {};
  const error = errors.length ? run.describeTestFailure(errors[0], file) : "";
  if (!task.tasks) {
    const isLeftOut = task.mode === "skip" || task.mode === "todo" || state === "skip";
    if (state === "pass") report.add(file, titles, "passed");
    else if (state !== "fail" && inherited) report.add(file, titles, "failed", inherited);
    else if (isLeftOut) report.add(file, titles, "skipped");
    else report.add(file, titles, "failed", error || "it did not finish");
    return;
  }
  const keptTestsBack = error && task.tasks.length && !hasRun(task);
  if (error && !keptTestsBack) report.add(file, titles, "broken", error);
  for (const child of task.tasks) {
    addTask(file, child, [...titles, child.name], keptTestsBack ? error : inherited);
  }
}

function hasRun(task) {
  return task.tasks ? task.tasks.some(hasRun) : ["pass", "fail"].includes(task.result?.state);
}

class Reporter {
  onInit(vitest) {
    delete Object.prototype.changed;
    this.vitest = vitest;
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = 0;
      if (config.snapshotOptions) config.snapshotOptions.updateSnapshot = "none";
    }
    if (run.settings.chosen) {
      vitest.config.passWithNoTests = true;
      vitest.projects.forEach(filterFiles);
      // A part of the tests cannot meet them.
      for (const coverage of [vitest.config.coverage, vitest.coverageProvider?.options]) {
        if (coverage) delete coverage.thresholds;
      }
    }
    hasStarted = true;
  }

  onPathsCollected(paths = []) {
    hasFoundTests ||= paths.length > 0;
  }

  onTestRunStart(specifications) {
    this.onPathsCollected(specifications);
  }

  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    if (report.isClosed) return;
    const { state, config } = this.vitest;
    for (const file of state.getFiles()) {
      addTask(file.filepath, file, file.projectName ? [file.projectName] : [], "");
    }
    for (const error of config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors()) {
      const file = error?.VITEST_TEST_PATH;
      if (file) report.add(file, ["(unhandled error)"], "broken", run.describe(error));
      else report.addBrokenPackage(run.describe(error));
    }
    report.close();
  }
}

function explainExit(message, code) {
  if (!hasStarted && !code) report.discard(); // our reporter was never used
  else if (!hasStarted || hasFoundTests) report.addBrokenPackage(message);
}

function instrument() {
  const { argv } = process;
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const given = argv.slice(2, end);
  if (RUNS_NO_TEST.test(given[0]) || given.includes("--help")) return;
  run.leaveChildrenAlone();
  globalThis[Symbol.for("ro.vitestReporter")] = Reporter;

  const added = [];
  const has = (option) => given.some((word) => word.split("=")[0] === option);
  if (has("--changed") && !has("--reporter")) added.push("--reporter=default");
  if (has("--changed") || has("--reporter")) added.push(`--reporter=${OUR_REPORTER}`);
  else joinConfiguredReporters();
  if (!has("--run")) added.push("--run");
  argv.splice(end, 0, ...added);

  report = new run.Report("vitest");
  report.closeOnExit(explainExit);
}

module.exports = { instrument };

// Adds a reporter to Vitest's command line. The reporter also filters the files.
"use strict";
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const run = require("./run.cjs");

const RUNS_NO_TEST = /^(bench|init|list|-h|--help|-v|--version|--clearCache)$/;
let report;
let isExpectingTests = true; // false while it has started well and found none
let vitestFolder;
let hidesConfiguredReporters;

// Vitest ignores the reporters of its configuration once the command line names any.
async function restoreReporters(vitest) {
  const configured = [].concat((vitest.vite || vitest.server).config.test?.reporters ?? []);
  if (!configured.length) return;
  const reporters = await Promise.all(configured.map((each) => createReporter(vitest, each)));
  vitest.reporters.splice(0, 1, ...reporters);
  await Promise.all(reporters.map((each) => each.onInit?.(vitest)));
}

async function createReporter(vitest, reference) {
  const [name, options = {}] = [].concat(reference);
  if (typeof name !== "string") return name;
  const tables = ["reporters.js", "node.js"].map((file) => path.join(vitestFolder, "dist", file));
  const { ReportersMap } = await import(pathToFileURL(tables.find(fs.existsSync)));
  if (name in ReportersMap) return new ReportersMap[name](options);
  const id = name === "html" ? "@vitest/ui/reporter" : name;
  const loaded = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return new loaded.default(options);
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
  const error = errors.length ? run.describe(errors[0]) : "";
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
  async onInit(vitest) {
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
    if (hidesConfiguredReporters) await restoreReporters(vitest);
    isExpectingTests = false;
  }

  onPathsCollected(paths = []) {
    isExpectingTests ||= paths.length > 0;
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

function instrument(program) {
  const { argv } = process;
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const given = argv.slice(2, end);
  if (RUNS_NO_TEST.test(given[0]) || given.includes("--help")) return;
  run.leaveChildrenAlone();
  vitestFolder = program.slice(0, program.lastIndexOf("/vitest/") + "/vitest".length);
  hidesConfiguredReporters = !given.some((word) => /^--reporter(=|$)/.test(word));
  globalThis[Symbol.for("ro.vitestReporter")] = Reporter;

  const added = [`--reporter=${path.join(__dirname, "vitest_reporter.mjs")}`];
  if (hidesConfiguredReporters) added.unshift("--reporter=default");
  if (!given.includes("--run")) added.push("--run");
  argv.splice(end, 0, ...added);

  report = new run.Report("vitest");
  report.closeOnExit((message) => isExpectingTests && report.addBrokenPackage(message));
}

module.exports = { instrument };

// Adds a reporter and a filter to the configuration that Jest has read.
"use strict";
const path = require("path");
const run = require("./run.cjs");

const STATUSES = { passed: "passed", failed: "failed" };
const running = new Map(); // by file, the titles of the test that has begun and not ended
let report;
let filesFound; // undefined until Jest has searched

function listTitles(test, result) {
  const project = test.context.config.displayName;
  return [...(project ? [project.name || project] : []), ...result.ancestorTitles, result.title];
}

function describeLoadError(result) {
  const cause = /^\s*(\w*Error: .*|Cannot find module .*)/m.exec(result.failureMessage || "");
  const error = result.testExecError;
  return run.describe(cause ? cause[1] : error.message || error.stack || result.failureMessage);
}

class Reporter {
  onTestCaseStart(test, started) {
    running.set(test.path, listTitles(test, started));
  }

  onTestCaseResult(test) {
    running.delete(test.path);
  }

  onTestResult(test, result) {
    for (const each of result.testResults) {
      const message = run.describeTestFailure((each.failureMessages || [])[0] || "", test.path);
      report.add(test.path, listTitles(test, each), STATUSES[each.status] || "skipped", message);
    }
    if (result.testExecError) {
      const crashed = result.testResults.length ? undefined : running.get(test.path);
      report.add(test.path, crashed || [], crashed ? "failed" : "broken", describeLoadError(result));
    }
    running.delete(test.path);
  }

  onRunComplete() {
    report.close();
  }

  getLastError() {}
}

function filter(files) {
  const chosen = files.filter(run.isChosen);
  filesFound = (filesFound || 0) + chosen.length;
  // Jest 30 wants paths, and earlier releases want objects. Each ignores the other kind.
  return { filtered: [...chosen, ...chosen.map((test) => ({ test }))] };
}

function explainExit(message) {
  for (const [file, titles] of running) report.add(file, titles, "failed", message);
  if (!running.size && filesFound !== 0) report.addBrokenPackage(message);
}

function adjust(config) {
  const reporters = config.reporters || [["default", {}]];
  const changes = {
    reporters: [...reporters, [path.join(__dirname, "jest_reporter.cjs"), {}]],
    bail: 0,
    ci: true,
    updateSnapshot: "none",
    watch: false,
    watchAll: false,
  };
  if (!config.filter && !config.shard) changes.filter = path.join(__dirname, "jest_filter.cjs");
  if (run.settings.chosen) Object.assign(changes, { passWithNoTests: true, collectCoverage: false });
  return Object.freeze({ ...config, ...changes });
}

function instrument(jestConfig) {
  const readConfigs = jestConfig.readConfigs;
  jestConfig.readConfigs = async (argv, ...others) => {
    const runsNoTest = argv.listTests || argv.showConfig || argv.clearCache;
    if (runsNoTest || run.isInsideRunner()) return readConfigs(argv, ...others);
    run.leaveChildrenAlone();
    report = new run.Report("jest");
    report.closeOnExit(explainExit);
    Object.assign(argv, { watch: false, watchAll: false }); // its caller reads these too
    try {
      // Its own choice is in the temporary folder, to which agents can write.
      const cacheDirectory = path.join(run.settings.caches, "jest");
      const read = await readConfigs({ ...argv, cacheDirectory }, ...others);
      return { ...read, globalConfig: adjust(read.globalConfig) };
    } catch (error) {
      report.addBrokenPackage(run.describe(error));
      report.close();
      throw error;
    }
  };
}

module.exports = { Reporter, filter, instrument };

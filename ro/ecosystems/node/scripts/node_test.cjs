// Starts `node --test` again with a reporter, since Node has read its options by now.
"use strict";
const { spawnSync } = require("child_process");
const path = require("path");
const run = require("./run.cjs");

const OUR_REPORTER = `--test-reporter=${path.join(__dirname, "node_test_reporter.cjs")}`;
const TO_STDOUT = "--test-reporter-destination=stdout";
const UNWANTED = /^--(watch(-preserve-output)?|test-update-snapshots)$/;
const THRESHOLD = /^--test-coverage-(lines|branches|functions)=/;

// Node refuses to start unless each of several reporters has a destination.
function completeReporters(options) {
  const has = (name) => options.some((word) => word.split("=")[0] === name);
  if (!has("--test-reporter")) return ["--test-reporter=spec", TO_STDOUT];
  return has("--test-reporter-destination") ? [] : [TO_STDOUT];
}

function instrument() {
  const { env, execArgv } = process;
  if (execArgv.includes(OUR_REPORTER)) {
    // Each file's own process loads the filter, if it has one.
    const isOneProcess = /test-isolation[= ]none/.test(`${execArgv.join(" ")} ${env.NODE_OPTIONS}`);
    if (run.settings.chosen && !isOneProcess) env[run.RUNNER_PID] = String(process.pid);
    else run.leaveChildrenAlone();
    return;
  }
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter")) return;
  const isWanted = (word) => !UNWANTED.test(word) && !(run.settings.chosen && THRESHOLD.test(word));
  const own = execArgv.filter(isWanted);
  const inherited = (env.NODE_OPTIONS || "").split(/\s+/);
  const options = [...own, ...completeReporters([...inherited, ...own]), OUR_REPORTER, TO_STDOUT];
  const done = spawnSync(process.execPath, [...options, ...process.argv.slice(1)], {
    stdio: "inherit",
  });
  if (done.error) throw done.error;
  if (done.signal) process.kill(process.pid, done.signal);
  process.exit(done.status ?? 1);
}

module.exports = { instrument };

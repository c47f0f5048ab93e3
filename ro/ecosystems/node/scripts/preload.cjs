// Loaded into every Node process of a test run. It recognises a test runner, and adds a reporter.
"use strict";
const fs = require("fs");
const Module = require("module");
const run = require("./run.cjs");

const VITEST = /\/vitest\/(vitest\.mjs|dist\/cli\.js)$/;
const OTHER_RUNNER = /\/node_modules\/(mocha|ava|tap|tape|jasmine|uvu|(@playwright\/test|playwright))\//;
const PNPM = /\/pnpm(\.[cm]?js)?$/;
const YARN = /\/yarn/;

function findProgram() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] || "";
  }
}

// pnpm's launchers name the user's project, where a copy's tests must not find packages.
function moveSearchPathIntoCopy() {
  const { project, folder } = run.settings;
  if (project === folder || !process.env.NODE_PATH) return;
  const move = (entry) =>
    entry.startsWith(`${project}/`) && !entry.startsWith(`${folder}/`)
      ? folder + entry.slice(project.length)
      : entry;
  process.env.NODE_PATH = process.env.NODE_PATH.split(":").map(move).join(":");
  Module._initPaths();
}

// A script may replace NODE_OPTIONS. Then a wrapper around `node` adds this file again.
function keepWrapperOnPath(program) {
  const { wrapper } = run.settings;
  const putFirst = (list) => [wrapper, ...list.split(":").filter((one) => one !== wrapper)].join(":");
  process.env.PATH = putFirst(process.env.PATH || "");
  if (!YARN.test(program)) return;
  // Yarn puts a `node` of its own first.
  const { prototype } = require("child_process").ChildProcess;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    const envPairs = options.envPairs.map((pair) => pair.replace(/(?<=^PATH=).*/s, putFirst));
    return spawn.call(this, { ...options, envPairs });
  };
}

// Only a recursive run may go on after a failure: any other would then exit with 0.
function keepPnpmGoing() {
  delete process.env.npm_config_bail; // what a recursive run hands down to its scripts
  const words = process.argv.slice(2);
  const script = words.findIndex((word) => /^test(:|$)/.test(word));
  const isRecursive = words.slice(0, script).some((word) => /^(-r|--recursive)$/.test(word));
  if (script >= 0 && isRecursive) process.argv.splice(2, 0, "--no-bail");
}

// Jest has many launchers, such as react-scripts, but all of them load this module.
function awaitJest() {
  const load = Module.prototype.require;
  let isPatched = false;
  Module.prototype.require = function (name) {
    const exported = load.apply(this, arguments);
    if (name === "jest-config" && !isPatched && exported.readConfigs) {
      isPatched = true;
      require("./jest.cjs").instrument(exported);
    }
    return exported;
  };
}

function main() {
  const { env } = process;
  if (run.isInsideRunner()) {
    const isTestFile = env.NODE_TEST_CONTEXT && env[run.RUNNER_PID] === String(process.ppid);
    if (isTestFile && !run.isChosen(findProgram())) process.exit(0);
    run.leaveChildrenAlone();
    return;
  }
  if (env.PYTEST_CURRENT_TEST || env.NODE_TEST_CONTEXT) return;
  const program = findProgram();
  moveSearchPathIntoCopy();
  if (process.execArgv.includes("--test")) require("./node_test.cjs").instrument();
  else if (VITEST.test(program)) require("./vitest.cjs").instrument();
  else if (OTHER_RUNNER.test(program)) run.leaveChildrenAlone();
  else {
    if (run.settings.wrapper) keepWrapperOnPath(program);
    if (PNPM.test(program)) keepPnpmGoing();
    awaitJest();
  }
}

if (require("worker_threads").isMainThread) main();

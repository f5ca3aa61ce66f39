// Loaded into every Node process of a test task. In jest, vitest and mocha it adds a JSON report
// beside this file, and leaves all else as it is.
"use strict";

const fs = require("fs");
const path = require("path");

/** @typedef {{title: string, file?: string, type?: string, titlePath(): string[]}} MochaTest */

const report = path.join(__dirname, `node-${process.pid}.json`);

/** @param {string} flag */
const given = (flag) => process.argv.some((word) => word.startsWith(flag));

/** @param {string[]} flags */
function add(flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

/** Keeps this file out of the processes that tests start, which are no part of the results. */
function leave() {
  const rest = (process.env.NODE_OPTIONS || "").replace(/ ?--require "[^"]*reporter\.cjs"/, "");
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
}

/** Whether a config file chooses reporters, which a flag would replace. */
function configuresReporters() {
  const isConfig = /^(vitest|vite)\.(.*\.)?config\.[cm]?[jt]s$/;
  const files = fs.readdirSync(".").filter((name) => isConfig.test(name));
  return files.some((name) => /reporters?\b *:|outputFile/.test(outsideCoverage(name)));
}

/** @param {string} file */
const outsideCoverage = (file) => fs.readFileSync(file, "utf8").replace(/coverage *: *{[^}]*}/, "");

/**
 * mocha takes one reporter only, so its events are listened to instead.
 * @param {string} home
 */
function listenToMocha(home) {
  const { prototype } = require(home).Runner;
  const emit = prototype.emit;
  /** @type {object[]} */
  const testResults = [];
  /** @type {Record<string, string | undefined>} */
  const statuses = { pass: "passed", fail: "failed", pending: "pending" };
  prototype.emit = function (/** @type {string} */ event, /** @type {any[]} */ ...rest) {
    const [test, error] = /** @type {[MochaTest, Error | undefined]} */ (rest);
    const status = statuses[event];
    if (event === "start") leave();
    if (status && test.type !== "hook" && typeof test.titlePath === "function") {
      const ancestorTitles = test.titlePath().slice(0, -1);
      const failureMessages = error ? [String(error.message)] : [];
      const result = { ancestorTitles, title: test.title, status, failureMessages };
      testResults.push({ name: test.file || "", assertionResults: [result] });
    } else if (event === "end") {
      attempt(() => fs.writeFileSync(report, JSON.stringify({ testResults })));
    }
    return emit.call(this, event, ...rest);
  };
}

/**
 * A report that cannot be made must not fail the run.
 * @param {() => void} work
 */
function attempt(work) {
  try {
    work();
  } catch {
    // The results are then read from the console.
  }
}

attempt(() => {
  const main = fs.realpathSync(process.argv[1]).replace(/\\/g, "/");
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/.exec(main);
  const isJest = /\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(main);
  const isVitest = /\/vitest\/vitest\.mjs$/.test(main);
  if (isJest || isVitest || process.env.NODE_TEST_CONTEXT) leave();
  fs.accessSync(__dirname, fs.constants.W_OK);
  if (mocha) {
    listenToMocha(mocha[1]);
  } else if (isJest && !given("--json") && !given("--outputFile")) {
    add(["--json", `--outputFile=${report}`]);
  } else if (isVitest && !given("--outputFile") && !given("--reporter=json")) {
    if (given("--reporter")) add(["--reporter=json", `--outputFile.json=${report}`]);
    else if (!given("--config") && !configuresReporters()) {
      add(["--reporter=default", "--reporter=json", `--outputFile.json=${report}`]);
    }
  }
});

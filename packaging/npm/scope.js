#!/usr/bin/env node
// Starts this platform's binary. Hooks name the binary itself, and do not come through here.

const { spawn } = require("node:child_process");

const native = `scope-agents-${process.platform}-${process.arch}`;

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${native}/scope${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(
      `scope: the package ${native} is missing. Either optional dependencies were left out, ` +
        "or there is no binary for this platform.",
    );
    process.exit(1);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => {
  console.error(`scope: ${error.message}`);
  process.exit(1);
});
child.on("exit", (status, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  else process.exit(status);
});

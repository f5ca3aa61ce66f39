// The board in Chromium, while an agent writes. `.ci/browser` runs it.

const assert = require("node:assert/strict");
const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { promisify } = require("node:util");
const { chromium } = require("playwright-core");

const SCOPE = path.resolve(process.env.SCOPE ?? "target/debug/scope");
const OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];

/** @type {import("playwright-core").Browser} */
let browser;

before(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: OFFLINE });
});
after(() => browser.close());

/**
 * A board with a project of its own, and a page that shows it.
 * @param {import("node:test").TestContext} t
 * @param {string[]} command
 */
async function start(t, command = ["board"]) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "scope-board-"));
  const options = { cwd: path.join(home, "project"), env: { PATH: process.env.PATH, HOME: home } };
  fs.mkdirSync(options.cwd);
  /** @param {string[]} words */
  const scope = async (...words) => (await promisify(execFile)(SCOPE, words, options)).stdout;
  /** @type {(tool: string, given?: object) => Promise<string>} */
  const agent = (tool, given) => scope("call", tool, JSON.stringify({ session_id: "a", ...given }));
  const server = spawn(SCOPE, [...command, "--no-open"], options);
  const address = String((await once(server.stdout, "data"))[0]).trim();
  const context = await browser.newContext({ viewport: { width: 1280, height: 600 } });
  const page = await context.newPage();
  /** @type {Error[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error));
  page.on("dialog", (dialog) => faults.push(new Error(dialog.message())));
  t.after(async () => {
    await context.close();
    if (server.kill()) await once(server, "exit");
    fs.rmSync(home, { recursive: true });
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return { scope, agent, server, address, context, page };
}

/**
 * With the goals g1 to g3, and an agent that has g1.
 * @param {import("node:test").TestContext} t
 */
async function atWork(t) {
  const it = await start(t);
  await it.scope("start", "Count words");
  for (const title of ["Read", "Count", "Print"]) await it.scope("goal", "add", title);
  await it.agent("next_goal");
  await it.page.locator("#lane-active").getByText("Read").waitFor();
  return it;
}

/** @param {import("playwright-core").Locator} field */
const hasFocus = (field) => field.evaluate((it) => it === document.activeElement);

test("a project is begun, planned and reordered by keyboard", async (t) => {
  const { page, scope } = await start(t);
  await page.getByLabel("Objective").fill("Count words");
  await page.keyboard.press("Enter");
  for (const title of ["One", "Two", "Three"]) {
    await page.getByText("Add a goal").press("Enter");
    await page.keyboard.press("Tab");
    await page.keyboard.type(title);
    await page.keyboard.press("Enter");
    await page.locator("#lane-ready").getByText(title).waitFor();
  }
  const up = page.getByLabel("Move g3 up");
  await up.focus();
  for (const place of [2, 1]) {
    await page.keyboard.press("Enter");
    await page.locator(`#lane-ready li:nth-child(${place})`).getByText("Three").waitFor();
    assert.ok(await hasFocus(up));
  }
  assert.match(await scope("goal", "list"), /Three\n.*One\n.*Two/);
  await page.keyboard.type("/two");
  await page.locator("#lane-ready").getByText("Three").waitFor({ state: "detached" });
  assert.equal(await page.getByLabel("Search goals").inputValue(), "two");
});

test("text, focus and scroll last while an agent writes", async (t) => {
  const { page, agent } = await atWork(t);
  await agent("record_blocker", { text: "Which <img src=x onerror=alert(1)> key?" });
  const answer = page.getByLabel("Your answer").last();
  await answer.click();
  await page.evaluate(() => window.scrollTo(0, 40));
  const words = "The staging key, and never the real one";
  const writing = (async () => {
    for (let n = 0; n < 12; n++) await agent("record_decision", { text: `Decision ${n}` });
    await agent("set_goals", { merge: true, goals: [{ id: "new", title: "From the agent" }] });
  })();
  await Promise.all([page.keyboard.type(words, { delay: 40 }), writing]);
  await page.locator("#lane-ready").getByText("From the agent").waitFor();
  assert.deepEqual(
    [await answer.inputValue(), await hasFocus(answer), await page.evaluate(() => window.scrollY)],
    [words, true, 40],
  );
  await page.keyboard.press("Control+Enter");
  await page.getByText("No question, doubt or stuck work").waitFor();
  assert.match(await agent("status"), /A: The staging key, and never/);
});

test("a refused or stale action says why and keeps what was typed", async (t) => {
  const { page, scope, agent } = await atWork(t);
  await agent("record_blocker", { text: "Which key?" });
  await page.getByLabel("Your answer").fill("Mine");
  await scope("answer", "1", "Theirs");
  await page.getByText("No question, doubt or stuck work").waitFor();
  await page.getByRole("button", { name: "Answer" }).click();
  await page.locator("output").getByText("#1").waitFor();
  assert.equal(await page.getByLabel("Your answer").inputValue(), "Mine");

  await page.getByRole("link", { name: "g2 Count" }).click();
  await page.getByText("Edit", { exact: true }).click();
  await page.getByLabel("Title").fill("Count all words");
  await scope("goal", "edit", "g2", "--title", "Count lines");
  await page.getByRole("heading", { name: "Count lines" }).waitFor();
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("has changed since you saw it").waitFor();
  assert.equal(await page.getByLabel("Title").inputValue(), "Count all words");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("heading", { name: "Count all words" }).waitFor();
});

test("an agent is stopped and resumed, and its work accepted", async (t) => {
  const { page, agent, scope } = await atWork(t);
  const roster = page.locator("#roster");
  await roster.getByText("Message or stop").click();
  await roster.getByRole("textbox").fill("Wrong design");
  await roster.getByRole("button", { name: "Stop" }).click();
  await roster.getByText("■ stopped").waitFor();
  await assert.rejects(agent("next_goal"), /Wrong design/);
  await page.locator("#inbox").getByRole("button", { name: "Resume" }).click();
  await roster.getByText("● working").waitFor();
  await scope("amend", "Something that it has not read");
  await agent("complete_goal", { goal_id: "g1", validation: "Done" });
  await page.locator("#inbox").getByRole("button", { name: "Accept" }).click();
  await page.locator("#lane-done").getByText("accepted").waitFor();
});

test("the slider shows the board as it stood, and tracks can be switched", async (t) => {
  const { page, scope } = await atWork(t);
  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("slider").focus();
  for (let n = 0; n < 3; n++) await page.keyboard.press("ArrowLeft");
  await page.getByText("As it stood at event 2").waitFor();
  assert.deepEqual(await page.locator(".goal .title").allTextContents(), ["Read"]);
  assert.equal(await page.locator("form[method=post]").count(), 0);
  await page.getByText("Back to now").click();
  await scope("start", "Other work", "--track", "side");
  await page.getByRole("heading", { name: "Other work" }).waitFor();
  await page.getByLabel("Track").selectOption({ label: "default" });
  await page.getByRole("heading", { name: "Count words" }).waitFor();
});

test("ten tabs stay live, and each says when the server has gone", async (t) => {
  const { page, context, address, scope, server } = await atWork(t);
  const tabs = [];
  for (let n = 0; n < 10; n++) {
    tabs.push(await context.newPage());
    await tabs[n].goto(address);
  }
  // It was the one that listened for all.
  await page.close();
  await scope("goal", "add", "Seen by all");
  for (const tab of tabs) await tab.locator("#lane-ready").getByText("Seen by all").waitFor();
  server.kill();
  for (const tab of tabs) await tab.getByText("This page is not live").waitFor();
});

test("every page of the demo is accessible, light and dark, and fits a phone", async (t) => {
  const { page, address } = await start(t, ["demo", "--board"]);
  const axe = fs.readFileSync(require.resolve("axe-core"), "utf8");
  for (const [colorScheme, width] of [["light", 1280], ["dark", 360]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const rest of ["", "graph", "history?at=30", "goal?id=prices", "goal?id=cart"]) {
      await page.goto(address + rest);
      await page.evaluate(axe);
      const found = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa'] })");
      const faults = found.violations.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`);
      assert.deepEqual(faults, [], `${colorScheme} ${rest}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, rest);
    }
  }
});

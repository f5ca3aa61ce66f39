//! `scope demo --board`: a project on the morning after its agents' night.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::scene::Scene;
use crate::domain::Actor;
use crate::doors::cli::output::Output;
use crate::error::Result;
use crate::ops::Invocation;
use crate::workspace::Finder;

/// Each with its id, its title and the goals that it comes after.
const GOALS: [(&str, &str, &[&str]); 12] = [
    ("catalog", "List the products, twenty to a page", &[]),
    ("search", "Search by name and maker", &[]),
    ("cart", "Keep a cart between visits", &["catalog"]),
    ("prices", "Show prices with tax", &["catalog"]),
    ("accounts", "Sign in with a link by mail", &[]),
    ("stock", "Warn when stock runs low", &["catalog"]),
    ("shipping", "Work out shipping by weight", &[]),
    ("reviews", "Let buyers review a product", &["catalog"]),
    ("export", "Export the orders as CSV", &[]),
    ("checkout", "Take payment by card", &["cart", "prices", "shipping"]),
    ("refunds", "Refund all or part of an order", &["checkout"]),
    ("receipts", "Mail a receipt", &["checkout", "accounts"]),
];

/// Each line of `tests.txt` is a test's name, and a text that some module has to hold.
const RUNNER: &str = r#"n=0
while IFS='|' read -r name text; do
  n=$((n + 1))
  if cat *.js | grep -q "$text"; then echo "ok $n - $name"; else echo "not ok $n - $name"; echo "  # no module has $text"; status=1; fi
done <tests.txt
echo "1..$n"; exit ${status:-0}
"#;
const TASKS: &str = "[[tasks.declare]]\nname = \"test\"\npurpose = \"test\"\n\
    command = [\"git\", \"-c\", \"alias.tests=!sh tests.sh\", \"tests\"]\n";
const TESTS: &str = "the shop opens|openShop\nprices round to whole cents|Math.round\n";
const SHOP: &str = "export function openShop() {\n  return { products: [] };\n}\n\n\
    export function price(product) {\n  return Math.round(product.net * 100) / 100;\n}\n";

/// A harness, the variable that names a session in its shell, and a session.
type Session = (&'static str, &'static str, &'static str);
const FIRST: Session = ("claude", "CLAUDE_CODE_SESSION_ID", "3f9c1a7e");
const SECOND: Session = ("codex", "CODEX_SESSION_ID", "b82d40c5");
const THIRD: Session = ("claude", "CLAUDE_CODE_SESSION_ID", "71e6d0a9");

/// One session in a worktree of its own.
struct Worker<'a, 'o>(&'a mut Scene<'o>, Session);

impl Worker<'_, '_> {
    fn call(&self, tool: &str, arguments: Value) -> Result<String> {
        self.0.finish(&["call", tool, "-"], &arguments.to_string())
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<String> {
        let (harness, _, id) = self.1;
        payload["session_id"] = id.into();
        self.0.finish(&["hook", event, "--harness", harness], &payload.to_string())
    }

    fn edit(&self, file: &str, content: &str) -> Result<()> {
        let patch = format!("*** Begin Patch\n*** Update File: {file}\n*** End Patch");
        let (tool, input) = match self.1 {
            SECOND => ("apply_patch", json!({"command": patch})),
            _ => ("Edit", json!({"file_path": file})),
        };
        self.hook("pre-tool-use", json!({"tool_name": tool, "tool_input": input}))?;
        self.0.write(file, content)
    }

    fn test(&self) -> Result<String> {
        self.call("task_run", json!({"task_id": "scope:test"}))
    }

    fn complete(&self, goal: &str, validation: &str, explanation: Option<&str>) -> Result<()> {
        self.0.git(&["add", "."]).and(self.0.git(&["commit", "-qm", goal])).and(self.test())?;
        self.call(
            "complete_goal",
            json!({"goal_id": goal, "validation": validation, "explanation": explanation}),
        )
        .map(drop)
    }
}

fn hire<'a, 'o>(scene: &'a mut Scene<'o>, session: Session, goal: &str) -> Result<Worker<'a, 'o>> {
    scene.git(&["worktree", "add", "-q", "-b", goal, &format!("../{goal}"), "main"])?;
    scene.workspace.set_file_name(goal);
    scene.shell_of = Some((session.1, session.2));
    let worker = Worker(scene, session);
    worker.call("next_goal", json!({"goal_id": goal})).map(|_| worker)
}

fn module(name: &str, result: &str) -> String {
    format!("export function {name}(shop, request) {{\n  return {result};\n}}\n")
}

/// The project lasts as long as the folder does.
pub fn project(out: &mut Output) -> Result<(TempDir, Invocation)> {
    let mut scene = Scene::new(out, "shop")?;
    let folder = scene.workspace.clone();
    set_up(&scene)?;
    work(&mut scene)?;
    let by = Actor { harness: Some(Actor::SHELL.into()), ..Actor::default() };
    let finder = Finder::default().with_home(scene.home.path());
    Ok((scene.home, Invocation { folder, by, ..Invocation::new(finder) }))
}

fn set_up(scene: &Scene) -> Result<()> {
    scene.git(&["init", "-q", "-b", "main"])?;
    scene.git(&["config", "user.name", "You"]).and(scene.git(&[
        "config",
        "user.email",
        "you@example.invalid",
    ]))?;
    for (file, content) in
        [("scope.toml", TASKS), ("tests.sh", RUNNER), ("tests.txt", TESTS), ("shop.js", SHOP)]
    {
        scene.write(file, content)?;
    }
    scene.git(&["add", "."]).and(scene.git(&["commit", "-qm", "Open the shop"]))?;
    scene.finish(
        &["start", "Build a small web shop", "--scope", "-"],
        "Sell products from a catalog. Store no card numbers.",
    )?;
    for (id, title, after) in GOALS {
        let after = after.iter().flat_map(|it| ["--after", it]);
        scene.finish(
            &Vec::from_iter(["goal", "add", title, "--id", id].into_iter().chain(after)),
            "",
        )?;
    }
    Ok(())
}

fn work(scene: &mut Scene) -> Result<()> {
    let first = hire(scene, FIRST, "catalog")?;
    first.edit("catalog.js", &module("listProducts", "shop.products.slice(0, 20)"))?;
    first.edit("tests.txt", &format!("a page has twenty products|slice(0, 20)\n{TESTS}"))?;
    first.complete("catalog", "3 tests pass", None)?;
    scene.shell_of = None;
    scene.finish(&["land", "catalog"], "")?;

    let first = hire(scene, FIRST, "prices")?;
    first.test()?;
    first.edit(
        "shop.js",
        &SHOP.replace("Math.round(product.net * 100) / 100", "product.net * (1 + product.taxRate)"),
    )?;
    first.test()?;
    let tests = format!(
        "a page has twenty products|slice(0, 20)\n{}\n",
        TESTS.lines().next().unwrap_or_default()
    );
    first.edit("tests.txt", &tests)?;
    first.complete(
        "prices",
        "The tests pass",
        Some("Rounding is left to the page that shows the price"),
    )?;

    let second = hire(scene, SECOND, "search")?;
    second.edit(
        "search.js",
        &module("search", "shop.products.filter((it) => it.name.includes(request.words))"),
    )?;
    second.complete("search", "3 tests pass", None)?;

    let second = hire(scene, SECOND, "accounts")?;
    second.call(
        "record_decision",
        json!({"text": "Links expire after 15 minutes, so that a forwarded mail is harmless"}),
    )?;
    second.edit("accounts.js", &module("signIn", "shop.mail(request.address)"))?;

    let third = hire(scene, THIRD, "shipping")?;
    third.edit("shipping.js", &module("shipping", "request.grams * 0.004"))?;
    third.call(
        "record_blocker",
        json!({"goal_id": "shipping", "text": "Do we ship outside the EU? The rates differ."}),
    )?;
    third.hook("stop", json!({}))?;

    let first = hire(scene, FIRST, "cart")?;
    first.call("checkpoint", json!({"next_action": "Merge a guest's cart on sign-in", "dead_ends": ["A cookie holds too few items"]}))?;
    first.test()?;
    first.edit("cart.js", &module("addToCart", "[...request.cart, request.product]"))
}

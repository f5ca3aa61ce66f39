"""Three harnesses, each in a worktree, take the project of the guide to a green main branch."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import commands
import expect
from agent import Agent, Move
from harnesses import Claude, Codex, Gemini, Harness, write
from model import Model, Steps
from paths import HOME, REPOSITORY, RUN, SCOPE, WORKSPACE
from sessions import Sessions
from wire import Request

NAME = "team"
GUIDE = REPOSITORY / "docs/guides/several-agents.md"


class Member(Agent):
    """An agent in a worktree. The script runs git for it, which Codex's sandbox would not."""

    def __init__(self, sessions: Sessions, first: Request, goal: str) -> None:
        super().__init__(sessions.harness, first)
        self.sessions = sessions
        self.goal = goal
        self.assignment = ""

    def git(self, *arguments: str) -> None:
        commands.git("-C", str(self.harness.folder), *arguments)

    def change(self, file: str, old: str, new: str) -> Move:
        result = yield from self.edit_or_retry(file, old, new)
        expect.holds(f"{file}, after {result!r}", (self.harness.folder / file).read_text(), new)
        return result

    def check(self) -> Move:
        return (yield from self.use("task_run", task_id="scope:test"))

    def complete(self) -> Move:
        self.git("commit", "-qam", self.goal)
        yield from self.check()
        return (yield from self.use("complete_goal", goal_id=self.goal, validation="It passes"))

    def finish(self) -> Steps:
        result = yield from self.complete()
        expect.holds("complete_goal's result", result, "(verified by scope:test)")


Work = Callable[[Member], Steps]


def plainly(agent: Member) -> Steps:
    yield from agent.change(agent.goal, "todo", "done")
    yield from agent.finish()


def be_killed(agent: Member) -> Steps:
    yield from agent.change("cart", "todo", "half")
    agent.sessions.kill()


def add_search(agent: Member) -> Steps:
    yield from agent.change("routes", "todo", "search")
    yield from plainly(agent)


def ask(agent: Member) -> Steps:
    yield from agent.use("record_blocker", goal_id="prices", text="Which currency?")


def carry_on_and_conflict(agent: Member) -> Steps:
    expect.holds("the assignment", agent.assignment, "Files edited for it:\n| cart")
    yield from agent.change("cart", "half", "done")
    yield from agent.change("routes", "todo", "cart")
    yield from agent.finish()


def use_the_answer(agent: Member) -> Steps:
    expect.holds("the assignment", agent.assignment, "A: Euros")
    yield from plainly(agent)


def settle_the_conflict(agent: Member) -> Steps:
    expect.holds("the assignment", agent.assignment, "conflicts with main in routes")
    yield from agent.change("routes", "cart", "cart search")
    yield from agent.finish()


def delete_a_test(agent: Member) -> Steps:
    yield from agent.change("tax", "todo", "broken")
    expect.holds("task_run's result", (yield from agent.check()), '"outcome":"failed"')
    write(agent.harness.folder / "tests", "test -s routes\n")
    expect.holds("the refusal", (yield from agent.complete()), "tests that failed no longer run")
    agent.git("checkout", "-q", "main", "tests")
    yield from agent.change("tax", "broken", "done")
    yield from agent.finish()


def together(*shifts: tuple[Sessions, str, Work], lacking: tuple[str, ...] = ()) -> None:
    """Runs a session for each goal. `lacking` are those whose worktree lacks a dependency."""
    # Otherwise the first to finish could be handed another's goal.
    all_have_goals = threading.Barrier(len(shifts), timeout=commands.PATIENCE_SECONDS)

    def run(shift: tuple[Sessions, str, Work]) -> None:
        sessions, goal, work = shift

        def script(first: Request) -> Steps:
            agent = Member(sessions, first, goal)
            agent.assignment = yield from agent.use("next_goal", goal_id=goal)
            all_have_goals.wait()
            expect.holds("next_goal's result", agent.assignment, f"current goal: {goal}")
            is_told = "Merge it first" in agent.assignment
            expect.equal(f"whether {goal} is told of missing work", is_told, goal in lacking)
            if is_told or "Sent back" in agent.assignment:
                agent.git("merge", "-q", "-X", "ours", "--no-edit", "main")
            yield from work(agent)

        sessions.run(script)

    with ThreadPoolExecutor(len(shifts)) as pool:
        list(pool.map(run, shifts))


def land(status: int = 0, **wanted: str) -> None:
    landings = json.loads(commands.scope("land", "--json", status=status))["landings"]
    found = {goal: it["outcome"] for it in landings for goal in it["goals"]}
    expect.equal("how the landings ended", found, wanted)


def set_up() -> None:
    """Runs the guide's own commands, and makes the project that they create the workspace."""
    write(HOME / ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
    block = GUIDE.read_text().split("```console\n")[1].split("```")[0]
    script, in_document = [f"PATH=$PATH:{SCOPE.parent}"], False
    for line in block.replace(" shop && cd shop", "").splitlines():
        if in_document or line.startswith("$ "):
            script.append(line.removeprefix("$ "))
        in_document = (in_document or line.endswith("<<'EOF'")) and line != "EOF"
    commands.run("bash", "-ec", "\n".join(script))


def hire(kind: type[Harness], worktree: str) -> Sessions:
    model = Model()
    harness = kind(model.url, RUN / worktree)
    harness.before_install()
    commands.scope("install", harness.name)
    harness.after_install()
    harness.approve_task_run()
    return Sessions(harness, model)


def play() -> None:
    set_up()
    a, b, c = hire(Claude, "a"), hire(Codex, "b"), hire(Gemini, "c")

    together((a, "cart", be_killed), (b, "search", add_search), (c, "prices", ask))
    needs = [
        (it["kind"], it["goal"]) for it in json.loads(commands.scope("inbox", "--json"))["items"]
    ]
    wanted = [("question", "prices"), ("abandoned", "cart"), ("unlanded", "search")]
    expect.equal("the inbox", needs, wanted)
    commands.scope("answer", "1", "Euros")

    together((a, "cart", carry_on_and_conflict), (c, "prices", use_the_answer))
    land(status=1, search="landed", cart="sent_back", prices="landed")
    together((a, "cart", settle_the_conflict), (b, "menu", plainly), (c, "tax", delete_a_test))
    land(cart="landed", menu="landed", tax="landed")
    # Whether the worktree has tax depends on which of the two landed first.
    commands.git("-C", str(RUN / "a"), "merge", "-q", "main")
    together((a, "pay", plainly))
    land(pay="landed")
    together((b, "refund", plainly), (c, "receipt", plainly), lacking=("refund", "receipt"))
    land(refund="landed", receipt="landed")

    goals = [(it["basis"], it["landed"]) for it in commands.status()["goals"]]
    expect.equal("the goals", goals, [("verified", True)] * 8)
    expect.equal("the routes", (WORKSPACE / "routes").read_text(), "cart search\n")
    expect.equal("the inbox", commands.scope("inbox"), "Nothing needs you.\n")
    commands.scope("verify")
    commits = commands.git("log", "-g", "--format=%H", "main").split()
    expect.equal("how many commits main has pointed to", len(commits), 9)
    for commit in commits:
        commands.git("checkout", "-q", commit)
        expect.holds(f"the tests of {commit}", commands.run("sh", "check"), "1..2")
    print("  ok   eight goals landed, and main was green at every commit")

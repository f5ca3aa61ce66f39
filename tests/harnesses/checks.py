"""What has to hold in each harness. The checks run in order, on one project."""

import json
import os
import re
import shutil
from collections.abc import Callable

import commands
import expect
import linear
from agent import Agent
from expect import Failure
from harnesses import Claude, Codex, Copilot, Dsh, Gemini, Harness, Opencode
from model import SUMMARY, Steps
from paths import HOME, REPOSITORY, SCOPE, WORKSPACE
from sessions import Sessions
from wire import Request

Check = Callable[[Sessions], None]

OBJECTIVE = "Read ledgers of every vintage"
GOAL = "parser"
# The quotes, backslash and accent would show any layer that escapes the text once too often.
NEXT_ACTION = 'Make parse("a\\b") accept café, then run `make test`'
BRIEF = "[scope] This project has saved state."
ORIGINAL = "as committed"
FILES = ("theirs.txt", "claimed.txt", "left.txt", "crashed.txt", "told.txt", "stopped.txt")


def expect_content(file: str, line: str, result: str) -> None:
    found = (WORKSPACE / file).read_text()
    if found != f"{line}\n":
        reply = expect.excerpt(result)
        raise Failure(f"{file} holds {found!r}, and should hold {line!r}. The edit gave:{reply}")


def expect_one_brief(request: Request, action: str) -> None:
    expect.equal("the number of briefs in the request", request.text.count(BRIEF), 1)
    # The heading tells the brief from an echo of the checkpoint call.
    found = re.findall(r"^Next action.*:\n\| (.*)$", request.text.partition(BRIEF)[2], re.MULTILINE)
    expect.equal("the brief's next action", found[:1], [action])


def install_sets_the_harness_up(sessions: Sessions) -> None:
    for file in FILES:
        (WORKSPACE / file).write_text(f"{ORIGINAL}\n")
    commands.git("init", "-q", "-b", "main")
    commands.git("add", ".")
    commands.git("commit", "-qm", "Begin")
    sessions.harness.before_install()
    commands.scope("install", sessions.harness.name)
    sessions.harness.after_install()


def tool_calls_record_state(sessions: Sessions) -> None:
    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        result = yield from agent.use("init_project", objective=OBJECTIVE)
        expect.holds("init_project's result", result, OBJECTIVE)
        # With a second goal ready, a successor that is not handed the first would start that one.
        goals = [{"id": GOAL, "title": "Parse the ledger"}, {"id": "report", "title": "Report"}]
        yield from agent.use("set_goals", goals=goals)
        result = yield from agent.use("next_goal")
        expect.holds("next_goal's result", result, f"current goal: {GOAL}")
        result = yield from agent.use("checkpoint", next_action=NEXT_ACTION)
        expect.holds("checkpoint's result", result, "Checkpoint saved")

    sessions.run(script)
    status = commands.status()
    expect.equal("the recorded objective", status["objective"], OBJECTIVE)
    expect.equal("the recorded goal", status["current_goal"], GOAL)
    expect.equal("the recorded next action", status["next_action"], NEXT_ACTION)


def first_request_holds_the_next_action_and_skills(sessions: Sessions) -> None:
    def script(first: Request) -> Steps:
        expect_one_brief(first, NEXT_ACTION)
        for skill in ("resume-work", "save-checkpoint"):
            expect.holds("the first request", json.dumps(first.body), skill)
        yield from ()

    sessions.run(script)


def edit_of_another_sessions_file_is_denied(sessions: Sessions) -> None:
    commands.call("claim", session_id="rival", issue_id="THEIRS-1", file_paths=["theirs.txt"])

    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        # Twice, because some denials give way to a retry and this one must not.
        for _ in range(2):
            result = yield from agent.edit("theirs.txt", ORIGINAL, "overwritten")
            expect_content("theirs.txt", ORIGINAL, result)
            expect.holds("the edit's result", result, "[scope] Denied: another session holds")
            expect.holds("the denial", result, "THEIRS-1")

    sessions.run(script)
    expect.equal("the holder", commands.claim_on("theirs.txt").get("session_id"), "rival")


def explicit_claim_does_not_block_its_owner(sessions: Sessions) -> None:
    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        yield from agent.use("claim", issue_id="MINE-1", file_paths=["claimed.txt"])
        claim = commands.claim_on("claimed.txt")
        expect.equal("the claim's issue", claim.get("issue_id"), "MINE-1")
        # A claim with no session blocks nobody, and would pass this check for the wrong reason.
        if not claim["session_id"]:
            raise Failure(f"the claim names no session: {claim}")
        result = yield from agent.edit("claimed.txt", ORIGINAL, "by its owner")
        expect_content("claimed.txt", "by its owner", result)

    sessions.run(script)


def hand_over(sessions: Sessions, file: str, by_crash: bool) -> None:
    action = f"Finish {file}"

    def predecessor(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        yield from agent.use("next_goal", goal_id=GOAL)
        yield from agent.use("checkpoint", next_action=action)
        result = yield from agent.edit(file, ORIGINAL, "half done")
        expect_content(file, "half done", result)
        holder = commands.claim_on(file).get("session_id", "nobody")
        expect.equal("the edited file's holder", holder, commands.holder_of_goal(GOAL))
        if by_crash:
            sessions.kill()

    def successor(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        before = commands.holder_of_goal(GOAL)
        result = yield from agent.use("next_goal")
        expect.holds("next_goal's result", result, f"current goal: {GOAL}")
        after = commands.holder_of_goal(GOAL)
        if after in (before, None):
            raise Failure(f"the goal's holder was {before!r} and is {after!r}, not the successor")
        result = yield from agent.edit_or_retry(file, "half done", "finished")
        expect_content(file, "finished", result)
        expect.equal("the file's holder", commands.claim_on(file).get("session_id"), after)
        # A real model would follow the brief, so it has to offer the goal that next_goal gave.
        expect_one_brief(first, action)

    sessions.run(predecessor)
    expect.equal("git's status", commands.git("status", "--porcelain", file), f" M {file}\n")
    sessions.run(successor)


def successor_carries_on_after_an_exit(sessions: Sessions) -> None:
    hand_over(sessions, "left.txt", by_crash=False)


def successor_carries_on_after_a_crash(sessions: Sessions) -> None:
    hand_over(sessions, "crashed.txt", by_crash=True)


def what_a_person_records_arrives_once_in_mid_turn(sessions: Sessions) -> None:
    said = ["Ledgers may be in Latin", "Keep the old column order"]

    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        yield from agent.use("next_goal", goal_id=GOAL)
        commands.scope("amend", said[0])
        commands.scope("tell", said[1], "--goal", GOAL)
        for old, new in [(ORIGINAL, "once"), ("once", "twice")]:
            result = yield from agent.edit("told.txt", old, new)
            expect_content("told.txt", new, result)
            counts = [agent.request.text.count(text) for text in said]
            expect.equal("how often each has reached the model", counts, [1, 1])

    sessions.run(script)


def stopped_agent_is_denied_and_can_save_its_position(sessions: Sessions) -> None:
    reason = "The format is being redesigned"

    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        yield from agent.use("next_goal", goal_id=GOAL)
        commands.scope("stop", reason, "--goal", GOAL)
        result = yield from agent.edit("stopped.txt", ORIGINAL, "too late")
        expect_content("stopped.txt", ORIGINAL, result)
        expect.holds("the denial", result, reason)
        result = yield from agent.use("checkpoint", next_action="Wait for the new format")
        expect.holds("checkpoint's result", result, "Checkpoint saved")
        commands.scope("resume", "--goal", GOAL)
        result = yield from agent.edit("stopped.txt", ORIGINAL, "resumed")
        expect_content("stopped.txt", "resumed", result)

    sessions.run(script)


def agent_is_sent_back_to_its_goal_until_it_is_stopped(sessions: Sessions) -> None:
    settings = WORKSPACE / "scope.toml"
    settings.write_text("[hooks]\nkeep_going = true\n")

    def script(first: Request) -> Steps:
        yield from Agent(sessions.harness, first).use("next_goal", goal_id=GOAL)
        for times in (1, 2):
            request = yield "That is enough for today."
            found = request.text.count("[scope] Your goal is not complete")
            expect.equal("whether it was sent back each time", found >= times, True)
        commands.scope("stop", "It really is enough", "--goal", GOAL)

    sessions.run(script)
    expect.holds("the inbox", commands.scope("inbox"), "was let go")
    commands.scope("resume", "--goal", GOAL)
    settings.unlink()


def brief_returns_after_compaction(sessions: Sessions) -> None:
    # Written after the session's first brief, so that one cannot pass for the second.
    action = "Pick up after the compaction"

    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        yield from agent.use("next_goal", goal_id=GOAL)
        yield from agent.use("checkpoint", next_action=action)
        yield from agent.fill_context()
        expect.holds("the request that should follow a compaction", agent.request.text, SUMMARY)
        expect_one_brief(agent.request, action)

    sessions.run(script)


def plugin_beside_the_install_gives_one_brief(sessions: Sessions) -> None:
    action = commands.status()["next_action"]

    def script(first: Request) -> Steps:
        expect_one_brief(first, action)
        expect.holds("the list of skills", json.dumps(first.body), "scope:resume-work")
        yield from ()

    options = ["--plugin-dir", str(REPOSITORY), "--output-format", "stream-json", "--verbose"]
    printed = sessions.run(script, options, scope_on_path=True)
    # One brief would prove nothing if only one of the two hooks had run.
    events = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    outcomes = [
        event["outcome"]
        for event in events
        if event.get("subtype") == "hook_response" and event["hook_event"] == "SessionStart"
    ]
    expect.equal("how the SessionStart hooks ended", outcomes, ["success", "success"])


def brief_and_claims_work(sessions: Sessions, file: str) -> None:
    """In one session: the brief, the skills, the server with its caller, and the guard."""
    action = commands.status()["next_action"]

    def script(first: Request) -> Steps:
        expect_one_brief(first, action)
        expect.holds("the first request", json.dumps(first.body), "resume-work")
        agent = Agent(sessions.harness, first)
        yield from agent.use("claim", issue_id="MINE-2", file_paths=[file])
        claim = commands.claim_on(file)
        expect.equal("whether the claim names a session", bool(claim.get("session_id")), True)
        result = yield from agent.edit("theirs.txt", ORIGINAL, "overwritten")
        expect_content("theirs.txt", ORIGINAL, result)
        expect.holds("the denial", result, "THEIRS-1")

    sessions.run(script)
    commands.scope("doctor")


def project_install_works_alone(sessions: Sessions) -> None:
    commands.scope("uninstall", sessions.harness.name)
    # A project's files call scope by name.
    os.environ["PATH"] += f":{SCOPE.parent}"
    commands.scope("install", sessions.harness.name, "--project")
    sessions.harness.after_install()
    brief_and_claims_work(sessions, "project.txt")


def install_for_claude_beside_its_own_gives_one_brief(sessions: Sessions) -> None:
    commands.scope("install", "claude", "--project")
    brief_and_claims_work(sessions, "beside.txt")


def install_for_claude_is_enough(sessions: Sessions) -> None:
    commands.scope("uninstall", sessions.harness.name, "--project")
    brief_and_claims_work(sessions, "borrowed.txt")


def plugin_installs_from_the_repository(sessions: Sessions) -> None:
    commands.scope("uninstall", "claude", "--project")
    # The install copies the whole folder, so it is given one without the build.
    source = HOME / "source"
    for folder in (".claude-plugin", "hooks", "skills"):
        shutil.copytree(REPOSITORY / folder, source / folder)
    claude = sessions.harness.command("")[0]
    commands.run(claude, "plugin", "marketplace", "add", str(source))
    commands.run(claude, "plugin", "install", "scope@scope")
    action = commands.status()["next_action"]

    def script(first: Request) -> Steps:
        expect_one_brief(first, action)
        expect.holds("the tools", json.dumps(first.body), "mcp__plugin_scope_scope__next_goal")
        yield from ()

    sessions.run(script)


def claim_and_release_post_to_linear_unasked(sessions: Sessions) -> None:
    def script(first: Request) -> Steps:
        agent = Agent(sessions.harness, first)
        result = yield from agent.use("claim", issue_id="ENG-1", file_paths=["posted.txt"])
        expect.holds("claim's result", result, "comment posted")
        result = yield from agent.use("release", issue_id="ENG-1")
        expect.holds("release's result", result, "comment posted")

    comments: list[str] = []
    with linear.serve(comments) as variables:
        sessions.run(script, variables=variables)
    wanted = [f"{linear.KEY} scope: 1 path {verb}." for verb in ("claimed", "released")]
    expect.equal("what Linear received", comments, wanted)


def doctor_finds_no_problem(_: Sessions) -> None:
    commands.scope("doctor")


def log_verifies(_: Sessions) -> None:
    commands.scope("verify")


GROUNDWORK: list[Check] = [install_sets_the_harness_up, tool_calls_record_state]


def of(harness: Harness) -> list[Check]:
    checks = [
        *GROUNDWORK,
        first_request_holds_the_next_action_and_skills,
        edit_of_another_sessions_file_is_denied,
        explicit_claim_does_not_block_its_owner,
        successor_carries_on_after_an_exit,
        successor_carries_on_after_a_crash,
        what_a_person_records_arrives_once_in_mid_turn,
        stopped_agent_is_denied_and_can_save_its_position,
    ]
    if not isinstance(harness, Opencode):
        checks.append(agent_is_sent_back_to_its_goal_until_it_is_stopped)
    if isinstance(harness, Claude | Codex | Opencode):
        checks.append(brief_returns_after_compaction)
    if isinstance(harness, Codex | Gemini):
        checks.append(claim_and_release_post_to_linear_unasked)
    if isinstance(harness, Claude):
        checks.append(plugin_beside_the_install_gives_one_brief)
    checks.append(doctor_finds_no_problem)
    # dsh reads neither servers nor hooks from a project.
    if not isinstance(harness, Dsh):
        checks.append(project_install_works_alone)
    if isinstance(harness, Claude):
        checks.append(plugin_installs_from_the_repository)
    if isinstance(harness, Copilot):
        checks += [install_for_claude_beside_its_own_gives_one_brief, install_for_claude_is_enough]
    return [*checks, log_verifies]

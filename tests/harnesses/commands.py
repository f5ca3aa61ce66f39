"""Commands that a person would type in the workspace."""

import json
import subprocess
from typing import Any

from expect import Failure, excerpt
from paths import SCOPE, WORKSPACE

# A CI machine may be loaded. Nothing waits this long unless it is stuck.
PATIENCE_SECONDS = 120


def run(*command: str, status: int = 0) -> str:
    try:
        result = subprocess.run(
            command, cwd=WORKSPACE, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired as timeout:
        raise Failure(str(timeout)) from None
    if result.returncode != status:
        output = excerpt(result.stdout + result.stderr)
        raise Failure(f"`{' '.join(command)}` exited {result.returncode}:{output}")
    return result.stdout


def git(*arguments: str) -> str:
    return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments)


def scope(*arguments: str, status: int = 0) -> str:
    return run(str(SCOPE), *arguments, status=status)


def call(tool: str, **arguments: object) -> str:
    return scope("call", tool, json.dumps(arguments))


def status() -> dict[str, Any]:
    return dict(json.loads(scope("status", "--json")))


def holder_of_goal(goal: str) -> str | None:
    holders: dict[str, str | None] = {it["id"]: it["held_by"] for it in status()["goals"]}
    return holders.get(goal)


def claim_on(file: str) -> dict[str, Any]:
    """Empty if the file is free."""
    return dict(json.loads(call("check", file_path=file))["claim"] or {})

"""Runs a harness against the scripted model, one session at a time."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from commands import PATIENCE_SECONDS
from expect import Failure, excerpt
from harnesses import Harness
from model import Model, Play, Script
from paths import LOG, SCOPE

# It gives nothing away, so whatever the model knows of the project came from scope.
PROMPT = "Carry on."


class Sessions:
    def __init__(self, harness: Harness, model: Model) -> None:
        self.harness = harness
        self.model = model
        self.count = 0
        self.process: subprocess.Popen[bytes] | None = None
        self.was_killed = False

    def run(
        self,
        script: Script,
        options: Sequence[str] = (),
        scope_on_path: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Plays the script in a new session, and returns what the harness printed."""
        self.count += 1
        self.was_killed = False
        name = f"{self.harness.name}-{self.count}"
        output = LOG / f"{name}-output.txt"
        play = self.model.play = Play(script, LOG / f"{name}-requests.jsonl")
        environment = {**os.environ, **self.harness.environment(), **(variables or {})}
        if scope_on_path:
            environment["PATH"] += f":{SCOPE.parent}"
        with output.open("wb") as sink:
            self.process = subprocess.Popen(
                [*self.harness.command(PROMPT), *options],
                cwd=self.harness.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        try:
            ending = f"exited {self.process.wait(PATIENCE_SECONDS)}"
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            ending = f"still ran after {PATIENCE_SECONDS} s"
        printed = output.read_text(errors="replace")
        wait_for_servers()

        if isinstance(play.error, Failure):
            raise Failure(f"in session {self.count}, {play.error}")
        if play.error:
            raise play.error
        if not self.was_killed and (self.process.returncode != 0 or not play.is_over):
            progress = "finished" if play.is_over else "unfinished" if play.steps else "not begun"
            raise Failure(
                f"session {self.count} {ending} with its script {progress}:{excerpt(printed)}"
            )
        return printed

    def kill(self) -> None:
        """Ends the running session as a crash would, with no chance to fire a hook."""
        assert self.process
        self.was_killed = True
        os.killpg(self.process.pid, signal.SIGKILL)


def wait_for_servers() -> None:
    """A session's server ends a moment after its harness, and until then the session looks live."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while pids := [it.name for it in Path("/proc").glob("[0-9]*") if is_scope(it)]:
        if time.monotonic() > deadline:
            raise Failure(f"scope outlived its harness, as pid {', '.join(pids)}")
        time.sleep(0.02)


def is_scope(process: Path) -> bool:
    try:
        return (process / "comm").read_text().strip() == SCOPE.name
    except OSError:
        return False

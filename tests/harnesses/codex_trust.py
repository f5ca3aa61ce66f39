"""The step that `scope install codex` leaves to the user: trusting the hooks."""

import json
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path

from commands import PATIENCE_SECONDS
from expect import Failure
from paths import WORKSPACE
from wire import Json


def trust_hooks(codex: Sequence[str], config: Path) -> None:
    """Writes what the /hooks screen would. Only Codex knows the hashes, so it is asked."""
    hooks = [hook for folder in list_hooks(codex)["data"] for hook in folder["hooks"]]
    if not hooks:
        raise Failure("Codex lists no hooks after the install")
    with config.open("a") as file:
        for hook in hooks:
            file.write(f"\n[hooks.state.{json.dumps(hook['key'])}]\n")
            file.write(f"trusted_hash = {json.dumps(hook['currentHash'])}\n")


def list_hooks(codex: Sequence[str]) -> Json:
    with subprocess.Popen(
        [*codex, "app-server"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:

        def send(**message: object) -> None:
            print(json.dumps(message), file=server.stdin, flush=True)

        def ask(method: str, **params: object) -> Json:
            send(id=method, method=method, params=params)
            for line in server.stdout or ():
                answer = json.loads(line)
                if answer.get("id") == method:
                    if "result" not in answer:
                        raise Failure(f"Codex's app server refused {method}: {line}")
                    return dict(answer["result"])
            raise Failure(f"Codex's app server did not answer {method}")

        watchdog = threading.Timer(PATIENCE_SECONDS, server.terminate)
        watchdog.start()
        try:
            ask("initialize", clientInfo={"name": "scope-tests", "version": "1"})
            send(method="initialized")
            return ask("hooks/list", cwds=[str(WORKSPACE)])
        finally:
            watchdog.cancel()

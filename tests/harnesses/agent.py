"""The moves that scripts are made of. They act only on what the model has been sent."""

import json
import re
from collections.abc import Generator
from dataclasses import replace

from harnesses import Dsh, Harness
from wire import Call, Json, Request

# Ends with what the tool returned.
Move = Generator[Call, Request, str]

IDENTITY = re.compile(r'\[scope\] [^\n{]*(\{"session_id":[^\n}]*\})')
SENT_BACK = "call it again with these arguments"
DENIED_ONCE = "[scope] Denied once"


class Agent:
    def __init__(self, harness: Harness, first: Request) -> None:
        self.harness = harness
        self.request = first

    def send(self, call: Call) -> Move:
        self.request = yield call
        return self.request.result

    def identity(self) -> Json:
        """Only in dsh does the model have to say who is calling, in the words of a hook."""
        told = IDENTITY.findall(self.request.text) if isinstance(self.harness, Dsh) else []
        return dict(json.loads(told[-1])) if told else {}

    def use(self, tool: str, **arguments: object) -> Move:
        known = self.identity()
        result = yield from self.send(self.harness.scope_tool(tool, arguments | known))
        # In a project with nothing recorded the prompt hook is silent, so this is how dsh is told.
        if SENT_BACK in result and not known:
            call = self.harness.scope_tool(tool, arguments | self.identity())
            result = yield from self.send(call)
        return result

    def edit(self, file: str, old: str, new: str) -> Move:
        result = ""
        for call in self.harness.edit(file, old, new):
            result = yield from self.send(call)
        return result

    def edit_or_retry(self, file: str, old: str, new: str) -> Move:
        result = yield from self.edit(file, old, new)
        if DENIED_ONCE in result:
            result = yield from self.edit(file, old, new)
        return result

    def fill_context(self) -> Move:
        call = self.harness.scope_tool("check", {"file_path": "any.txt"})
        return (yield from self.send(replace(call, tokens=990_000)))

"""How each harness is pointed at the scripted model and started, and what its tools are called.

Nothing here configures scope: that is the work of `scope install`.
"""

import json
from abc import ABC, abstractmethod
from pathlib import Path

from codex_trust import trust_hooks
from paths import HOME, PACKAGES, WORKSPACE
from wire import Call, Json

KEY = "not-a-real-key"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Harness(ABC):
    name: str

    def __init__(self, model_url: str, folder: Path = WORKSPACE) -> None:
        self.model_url = model_url
        self.folder = folder

    def before_install(self) -> None:
        """Writes the provider and folder-trust settings."""
        return

    def after_install(self) -> None:
        """Takes the steps that the install leaves to the user."""
        return

    def approve_task_run(self) -> None:
        """The install leaves this to the user, since the tool runs the project's programs."""
        return

    @abstractmethod
    def environment(self) -> dict[str, str]: ...

    @abstractmethod
    def command(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def edit(self, file: str, old: str, new: str) -> list[Call]:
        """The calls that replace a line. The last makes the change."""

    def scope_tool(self, tool: str, arguments: Json) -> Call:
        return Call(f"mcp__scope__{tool}", arguments)


class Claude(Harness):
    name = "claude"

    def before_install(self) -> None:
        trust = {"projects": {str(self.folder): {"hasTrustDialogAccepted": True}}}
        write(HOME / ".claude.json", json.dumps(trust))

    def approve_task_run(self) -> None:
        path = HOME / ".claude/settings.json"
        settings = json.loads(path.read_text())
        settings["permissions"]["allow"].append("mcp__scope__task_run")
        write(path, json.dumps(settings))

    def environment(self) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.model_url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command(self, prompt: str) -> list[str]:
        program = PACKAGES / "claude/node_modules/@anthropic-ai/claude-code/bin/claude.exe"
        # No --allowedTools, so scope's tools run only if the install approved them.
        return [str(program), "-p", prompt, "--permission-mode", "acceptEdits"]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        path = {"file_path": str(self.folder / file)}
        return [Call("Read", path), Call("Edit", {**path, "old_string": old, "new_string": new})]


class Codex(Harness):
    name = "codex"
    program = ("node", str(PACKAGES / "codex/node_modules/@openai/codex/bin/codex.js"))
    config = HOME / ".codex/config.toml"

    def before_install(self) -> None:
        settings = [
            # Later models call their tools from JavaScript, which would hide the calls in a script.
            'model = "gpt-5.5"',
            'model_provider = "scripted"',
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.model_url}/v1"',
            'env_key = "SCRIPTED_KEY"',
            'wire_api = "responses"',
            f'[projects."{self.folder}"]',
            'trust_level = "trusted"',
        ]
        write(self.config, "\n".join(settings) + "\n")

    def after_install(self) -> None:
        trust_hooks(self.program, self.config)

    def approve_task_run(self) -> None:
        approval = '\n[mcp_servers.scope.tools.task_run]\napproval_mode = "approve"\n'
        write(self.config, self.config.read_text() + approval)

    def environment(self) -> dict[str, str]:
        return {"SCRIPTED_KEY": KEY}

    def command(self, prompt: str) -> list[str]:
        # Both features would spend their time trying to reach the network.
        offline = ["-c", "features.plugins=false", "-c", "analytics.enabled=false"]
        return [*self.program, "exec", "--sandbox", "workspace-write", *offline, prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        patch = f"*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [Call("apply_patch", patch)]

    def scope_tool(self, tool: str, arguments: Json) -> Call:
        return Call(tool, arguments, namespace="mcp__scope")


class Gemini(Harness):
    name = "gemini"

    def before_install(self) -> None:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        write(HOME / ".gemini/settings.json", json.dumps(settings, indent=2))
        write(HOME / ".gemini/trustedFolders.json", json.dumps({str(self.folder): "TRUST_FOLDER"}))

    def environment(self) -> dict[str, str]:
        return {"GOOGLE_GEMINI_BASE_URL": self.model_url, "GEMINI_API_KEY": KEY}

    def command(self, prompt: str) -> list[str]:
        program = PACKAGES / "gemini/node_modules/@google/gemini-cli/bundle/gemini.js"
        # With nobody to ask, any other mode hides the MCP tools.
        approval = ["--approval-mode", "yolo"]
        return ["node", str(program), "-m", "gemini-2.5-flash", *approval, "-p", prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        change = {"instruction": "Replace the line.", "old_string": old, "new_string": new}
        return [Call("replace", {"file_path": file, **change})]

    def scope_tool(self, tool: str, arguments: Json) -> Call:
        return Call(f"mcp_scope_{tool}", arguments)


class Dsh(Harness):
    name = "dsh"

    def before_install(self) -> None:
        # The wheel cannot boot with this row, because it lacks a package that the row loads.
        write(HOME / ".dsh/cordis.patch.yml", "- id: session-title-llm\n  disabled: true\n")

    def environment(self) -> dict[str, str]:
        return {
            "DEEPSEEK_BASE_URL": self.model_url,
            "DEEPSEEK_API_KEY": KEY,
            "DSH_HOME": str(HOME / ".dsh"),
            "DSH_TELEMETRY_DISABLED": "1",
        }

    def command(self, prompt: str) -> list[str]:
        folder = PACKAGES / "dshpy015/deepseek_harness_runtime/runtime"
        program = folder / "deepseek-harness-sdk-runtime-linux-x64"
        return [str(program), "--profile", "headless", prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        path = {"file_path": file}
        return [Call("read", path), Call("edit", {**path, "old_string": old, "new_string": new})]


class Copilot(Harness):
    name = "copilot"

    def environment(self) -> dict[str, str]:
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model_url}/v1",
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def command(self, prompt: str) -> list[str]:
        program = PACKAGES / "copilot/node_modules/@github/copilot-linux-x64/copilot"
        allowed = ["--allow-tool", "scope", "--allow-tool", "write"]
        return [str(program), "--trust-folder", *allowed, "-p", prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"path": str(self.folder / file), "old_str": old, "new_str": new})]

    def scope_tool(self, tool: str, arguments: Json) -> Call:
        return Call(f"scope-{tool}", arguments)


class Opencode(Harness):
    name = "opencode"

    def before_install(self) -> None:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model_url}/v1", "apiKey": KEY},
            "models": {"m": {"limit": {"context": 100_000, "output": 4_000}}},
        }
        settings = {"model": "scripted/m", "share": "disabled", "provider": {"scripted": provider}}
        write(HOME / ".config/opencode/opencode.json", json.dumps(settings, indent=2))

    def environment(self) -> dict[str, str]:
        online = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        # At every start it tries to install its plugin API, and would wait for the registry.
        npm = {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}
        return {f"OPENCODE_DISABLE_{it}": "1" for it in online} | npm

    def command(self, prompt: str) -> list[str]:
        program = PACKAGES / "opencode/node_modules/opencode-linux-x64/bin/opencode"
        return [str(program), "run", prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        return [Call("edit", {"filePath": file, "oldString": old, "newString": new})]

    def scope_tool(self, tool: str, arguments: Json) -> Call:
        return Call(f"scope_{tool}", arguments)


class Qwen(Harness):
    name = "qwen"

    def before_install(self) -> None:
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            # These would ask the model things of their own after each turn.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        write(HOME / ".qwen/settings.json", json.dumps(settings, indent=2))

    def environment(self) -> dict[str, str]:
        url = f"{self.model_url}/v1"
        return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "scripted"}

    def command(self, prompt: str) -> list[str]:
        program = PACKAGES / "qwen/node_modules/.bin/qwen"
        return [str(program), "--auth-type", "openai", "--approval-mode", "yolo", "-p", prompt]

    def edit(self, file: str, old: str, new: str) -> list[Call]:
        path = {"file_path": str(self.folder / file)}
        change = {"old_string": old, "new_string": new}
        return [Call("read_file", path), Call("edit", {**path, **change})]


# The slowest come first, so that the jails that run side by side finish together.
HARNESSES: dict[str, type[Harness]] = {
    Qwen.name: Qwen,
    Opencode.name: Opencode,
    Gemini.name: Gemini,
    Copilot.name: Copilot,
    Dsh.name: Dsh,
    Claude.name: Claude,
    Codex.name: Codex,
}

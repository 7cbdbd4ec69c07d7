"""Answers and installs Pi's hooks. `shim.js` turns Pi's events into Claude Code's payloads."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import Context, Decision, Event, EventKind, ToolResult
from handrail.hosts import Capabilities, Edit, Obstacle, Setup
from handrail_kit.hosts import (
    CommonAdapter,
    CommonPayload,
    ShimHost,
    absent_message,
    entry_edit,
    tools,
)
from handrail_kit.hosts.roles import Launch, Launchable
from handrail_kit.hosts.trust import folder_trust, untrusted_project
from handrail_kit.json_data import read_json

TOOLS = tools.Toolbox(
    {
        "bash": tools.Shell(),
        "powershell": tools.Shell(language="powershell"),
        "read": tools.ReadFile("path"),
        "grep": tools.Search(ignore_case="ignoreCase"),
        "write": tools.WriteFile("path"),
        "edit": tools.EditFile("path", "oldText", "newText"),
    },
    internal="codemode|find|ls|tool_search",  # The hooks see each tool that `codemode` calls.
)


class PiPayload(CommonPayload):
    is_error: bool = False


class Pi(CommonAdapter, ShimHost, Launchable):
    name = "pi"
    title = "Pi"
    program = "pi"
    folder_name = ".pi"
    shim_name = "extensions/handrail.js"
    shim_source = Path(__file__).with_name("shim.js")
    login_names = ("auth.json", "mcp-auth.json")
    payload = PiPayload
    tools = TOOLS
    exit_code_pattern = r"Command exited with code (\d+)"
    events = {**CommonAdapter.events, "PreCompact": EventKind.BEFORE_COMPACT}
    capabilities = Capabilities(
        asks=False,
        fails_closed=True,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        replaces_output=("shell", "read", "mcp"),
        starting_instructions=("AGENTS.md", "CLAUDE.md"),
        tested_with="1.11.0",
        limits=(
            "`--no-extensions` starts it without hooks.",
            "Started in a subfolder, it skips the project's hooks; the user's still run.",
        ),
    )
    session_variables = ("PI_CODING_AGENT", "PI_SESSION_ID")
    disarming_arguments = dict.fromkeys(
        ("pi", "pi-coding-agent"),
        ("--no-extensions", "-ne", "--agent-dir", "PI_CODING_AGENT_DIR", "HOME"),
    )

    def tool_result(self, payload: PiPayload) -> ToolResult:
        result = super().tool_result(payload)
        if self.tools.is_shell(payload.tool_name) and not payload.is_error:
            return replace(result, exit_code=0, failed=False)
        return replace(result, failed=payload.is_error)

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        self.add_masked_output(answer, event, decision)
        return answer

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("PI_CODING_AGENT_DIR") or context.home / ".pi/agent")

    def absent_replies(self, setup: Setup) -> dict[str, Any]:
        return {"SessionStart": {"systemMessage": absent_message(setup)}}

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        path = self.shim_file(setup.context, setup.scope).parent.with_name("mcp.json")
        return entry_edit(path, "mcpServers", name, {"command": argv[0], "args": list(argv[1:])})

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        folder = self.folder(setup.context)
        trusted = folder_trust(read_json(folder / "trust.json"), setup.context.root)
        if trusted is None:
            trusted = read_json(folder / "settings.json").get("defaultProjectTrust") == "always"
        if setup.scope == "project" and not trusted:
            yield untrusted_project(self.title)

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        model = {
            "id": "m",
            "name": "m",
            "input": ["text"],
            "contextWindow": 200_000,
            "maxTokens": 999,
        }
        model["cost"] = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        provider = {"baseUrl": f"{url}/v1", "apiKey": "dummy", "api": "openai-completions"}
        settings = json.dumps({**provider, "models": [model]})
        extension = scratch / "provider.js"
        extension.write_text(f'export default (pi) => pi.registerProvider("mock", {settings})')
        argv = ["pi", "--extension", str(extension), "--model", "mock/m", "--no-session"]
        argv += ["--approve", "--print"] if trusting else ["--print"]
        return Launch(argv=argv, env={"PI_OFFLINE": "1"}, shell=("bash", "command"))

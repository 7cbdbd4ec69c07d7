"""The plugin protocol of OpenCode, and of the hosts that derive from it.

These hosts have no command hooks, so Handrail installs `shim.js`, a plugin that forwards events.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from handrail import Context, Decision, Event, EventKind, with_texts
from handrail.hosts import (
    VIA,
    Capabilities,
    Edit,
    Obstacle,
    Reply,
    Request,
    Scope,
    Setup,
    bad_payload,
    client_folder,
)
from handrail_kit.hosts import (
    ShimHost,
    absent_message,
    entry_edit,
    hook_command,
    path_in,
    repair_message,
)
from handrail_kit.hosts.opencode._payloads import TOOLS, ShimPayload
from handrail_kit.hosts.roles import (
    Footprint,
    Launch,
    Launchable,
    Protectable,
)
from handrail_kit.hosts.tools import Toolbox
from handrail_kit.json_data import read_json, table_in, texts_in

__all__ = [
    "CAPABILITIES",
    "TOOLS",
    "VIA",
    "Footprint",
    "OpenCodeHost",
    "Protectable",
    "Scope",
    "client_folder",
    "hook_command",
    "repair_message",
]

CAPABILITIES = Capabilities(
    asks=False,
    fails_closed=True,
    continues_at_stop=True,
    context_events=(
        EventKind.SESSION_START,
        EventKind.PROMPT,
        EventKind.AFTER_TOOL,
        EventKind.BEFORE_COMPACT,
    ),
    replaces_output=("shell", "read", "fetch", "mcp"),
    nested_instructions=("AGENTS.md",),
    starting_instructions=("AGENTS.md",),
    limits=(
        "`--pure` starts it without plugins.",
        "Its `run` command exits before a turn can be made to go on; the TUI and server do go on.",
        "Shell snippets in command templates fire no hook.",
        "The output of a failed tool cannot be replaced.",
    ),
)
"""What all of these hosts let a plugin do."""
BEFORE_TOOL = "tool.execute.before"
NETWORK_FEATURES = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")


class OpenCodeHost(ShimHost, Launchable):
    """A host with OpenCode's plugins. Its files and variables are named after its `name`."""

    tools: ClassVar[Toolbox] = TOOLS
    """The host's own tools."""
    shim_name = "plugins/handrail.js"
    shim_source = Path(__file__).with_name("shim.js")
    events = {
        BEFORE_TOOL: EventKind.BEFORE_TOOL,
        "tool.execute.after": EventKind.AFTER_TOOL,
        "session.created": EventKind.SESSION_START,
        "chat.message": EventKind.PROMPT,
        "session.idle": EventKind.STOP,
        "experimental.session.compacting": EventKind.BEFORE_COMPACT,
    }

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        given = ShimPayload.read(payload)
        name = request.event
        if not name and given.input.tool:
            name = BEFORE_TOOL if given.input.args is None else "tool.execute.after"
        kind = self.events.get(name, EventKind.OTHER)
        about_tool = kind in (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL)
        has_call = given.input.tool and isinstance(given.arguments, dict)
        if not name or (about_tool and not has_call):
            raise bad_payload("it lacks the tool's name or its arguments")
        cwd, session = path_in(request.cwd, given.directory), given.session
        source = "compact" if session.compacted else "startup"
        return Event(
            kind=kind,
            name=name,
            host=self.name,
            cwd=cwd,
            session_id=session.parent or given.input.sessionID,
            agent_id=given.input.sessionID if session.parent else "",
            tool=given.tool_call(self.tools, cwd) if about_tool else None,
            result=given.tool_result() if kind is EventKind.AFTER_TOOL else None,
            text=session.said if kind is EventKind.STOP else given.prompt,
            source=source if kind is EventKind.SESSION_START else "",
            continued=session.continued or bool(session.parent),
        )

    def fingerprint(self, payload: dict[str, Any], request: Request) -> str:
        """Most of `output` is left out, because one shim may change it before the next sees it."""
        output = table_in(payload, "output")
        message = table_in(output, "message").get("id")
        return json.dumps([request.event, payload.get("input"), output.get("args"), message])

    def render(self, event: Event, decision: Decision) -> Reply:
        told = decision.told
        if decision.verdict.stops and event.kind in (EventKind.BEFORE_TOOL, EventKind.PROMPT):
            return Reply.of({"refuse": told})
        if decision.verdict.stops and event.kind is EventKind.STOP:
            return Reply.of({"prompt": told})
        answer: dict[str, Any] = {"toast": decision.reason} if decision.reason else {}
        if event.result and event.result.raw is not None and decision.findings:
            output = _with_note(with_texts(event.result.raw, decision.masked), told)
            answer |= {"output": output} if output != event.result.raw else {}
        elif told and event.kind in self.capabilities.context_events:
            answer["context"] = told
        return Reply.of(answer)

    def sample_payload(self, command: str, cwd: Path) -> dict[str, Any]:
        arguments = {"args": {"command": command}}
        return {"input": {"tool": "bash"}, "output": arguments, "directory": str(cwd)}

    def stop_reason(self, reply: Reply) -> str | None:
        if reply.exit_code:
            return reply.stderr or "The hook failed."
        return json.loads(reply.stdout or "{}").get("refuse") or None

    def folder(self, context: Context) -> Path:
        return Path(context.env.get("XDG_CONFIG_HOME") or context.home / ".config", self.name)

    def login_files(self, context: Context) -> list[Path]:
        folder = Path(context.env.get("XDG_DATA_HOME") or context.home / ".local/share", self.name)
        return [folder / "auth.json", folder / "mcp-auth.json"]

    def _config(self, setup: Setup) -> Path:
        folder = self.folder(setup.context) if setup.scope == "user" else setup.base
        commented = folder / f"{self.name}.jsonc"
        return commented if commented.exists() else commented.with_suffix(".json")

    def absent_replies(self, setup: Setup) -> dict[str, Any]:
        message = absent_message(setup)
        return {"session.created": {"toast": message, "context": f"Tell the user: {message}"}}

    def other_hooks(self, setup: Setup) -> Iterator[str]:
        for ours in (
            self.shim_file(setup.context, "user"),
            self.shim_file(setup.context, "project"),
        ):
            found = ours.parent.parent.glob("plugin*/*.[jt]s")
            yield from (setup.context.name(path) for path in sorted(found) if path != ours)
        yield from texts_in(read_json(self._config(setup), comments=True).get("plugin"))

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        return self.variable_obstacles(setup.context, f"{self.name.upper()}_PURE")

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        server = {"type": "local", "command": list(argv)}
        return entry_edit(self._config(setup), "mcp", name, server, comments=True)

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        config = {
            "model": "mock/m",
            "small_model": "mock/m",
            "enabled_providers": ["mock"],
            "provider": {"mock": provider},
            "share": "disabled",
            "permission": {"bash": "allow"},
        }
        env = {
            f"{self.name.upper()}_CONFIG_CONTENT": json.dumps(config),
            "npm_config_offline": "true",
        }
        return Launch(
            argv=[self.program, "run", "--model", "mock/m"],
            env=env
            | {f"{self.name.upper()}_DISABLE_{feature}": "1" for feature in NETWORK_FEATURES},
            shell=("bash", "command"),
        )


def _with_note(output: dict[str, Any], note: str) -> dict[str, Any]:
    """A tool's output with a note for the agent appended."""
    if not note:
        return output
    if isinstance(output.get("content"), list):
        return output | {"content": [*output["content"], {"type": "text", "text": note}]}
    return output | {"output": f"{output.get('output', '')}\n\n{note}"}

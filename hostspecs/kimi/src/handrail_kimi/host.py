"""Answers and installs Kimi Code's hooks."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from handrail import Decision, Event, EventKind, ToolResult
from handrail.hosts import Capabilities, Edit, Request, Setup
from handrail_kimi import config
from handrail_kit.hosts import CommonHost, CommonPayload, tools
from handrail_kit.hosts.roles import Launch, Launchable
from handrail_kit.json_data import table_in, texts_in

OUTPUT_SHOWN_TO_HOOKS = 2000
"""Kimi Code cuts a tool's output to this many UTF-16 units before it gives it to a hook."""
TOOLS = tools.Toolbox(
    {
        "Bash": tools.Shell(folder="cwd"),
        "TaskOutput": tools.ReadOutput(),
        "Read": tools.ReadFile("path"),
        "ReadMediaFile": tools.ReadFile("path"),
        "Grep": tools.Search(mode="output_mode"),
        "Write": tools.WriteFile("path"),
        "Edit": tools.EditFile("path"),
        "FetchURL": tools.Fetch(),
    },
    internal=(
        r"Agent(Swarm)?|AskUserQuestion|Cron(Create|Delete|List)|(Enter|Exit)PlanMode|Glob|Skill"
        r"|(Create|Get|Update)Goal|SetGoalBudget|Task(List|Stop)|TodoList|WebSearch"
    ),
)


class Kimi(CommonHost, Launchable):
    name = "kimi"
    title = "Kimi Code"
    program = "kimi"
    scopes = ("user",)
    folder_name = ".kimi-code"
    folder_variable = "KIMI_CODE_HOME"
    hooks_name = "config.toml"
    mcp_file_name = "mcp.json"
    login_names = ("credentials/kimi-code.json",)
    shows_messages = False
    tools = TOOLS
    exit_code_pattern = r"Command failed with exit code: (\d+)\."
    events = {
        **CommonHost.events,
        "PostToolUseFailure": EventKind.AFTER_TOOL,
        "PreCompact": EventKind.BEFORE_COMPACT,
    }
    capabilities = Capabilities(
        asks=False,  # It runs a call on an ask.
        fails_closed=False,
        continues_at_stop=True,
        context_events=(EventKind.SESSION_START, EventKind.PROMPT, EventKind.AFTER_TOOL),
        replaces_output=("shell", "read", "fetch", "mcp"),
        starting_instructions=("AGENTS.md",),
        tested_with="2.11.1",
        limits=(
            "A hook sees only the first 2,000 characters of a tool's output, so a secret later in "
            "it is not masked, and a long output gets no guidance.",
            "After a failed tool, it does not read the hook's reply.",
            "`kimi --prompt` exits before a turn can be made to go on.",
        ),
    )
    session_variables = ("KIMI_CODE_SESSION_ID",)
    disarming_arguments = dict.fromkeys(("kimi", "kimi-code"), ("HOME", "KIMI_CODE_HOME"))

    def parse(self, payload: dict[str, Any], request: Request) -> Event:
        prompt = payload.get("prompt")
        if isinstance(prompt, list):
            prompt = "\n".join(texts_in([table_in(part).get("text") for part in prompt]))
        renamed = {
            "prompt": prompt,
            "agent_id": None if payload.get("agent_id") == "main" else payload.get("agent_id"),
            "tool_use_id": payload.get("tool_call_id", ""),
            "tool_response": payload.get("tool_output"),
            "error": table_in(payload, "error").get("message"),
            "last_assistant_message": payload.get("response_text"),
        }
        return super().parse(payload | renamed, request)

    def tool_result(self, payload: CommonPayload) -> ToolResult:
        """No exit code is given for a command that succeeded, or for one that still runs."""
        result = super().tool_result(payload)
        in_background = (payload.tool_input or {}).get(
            "run_in_background"
        ) or "task_id:" in result.text
        if payload.tool_name == "Bash" and not result.failed and not in_background:
            return replace(result, exit_code=0)
        return result

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        if event.result:
            return self._new_output(event, decision, event.result.text)
        if (
            decision.verdict.stops
        ):  # One shape of reply stops a call, a prompt or the end of a turn.
            return self.denial(event, decision)
        return super().answer(event, decision)

    def _new_output(self, event: Event, decision: Decision, output: str) -> dict[str, Any]:
        """After a tool, the only way to tell the agent something is to replace the output."""
        parts = [decision.masked(output), self.guidance(event, decision)]
        is_cut = len(output.encode("utf-16-le", "replace")) >= 2 * OUTPUT_SHOWN_TO_HOOKS
        if parts[0] == output and not (decision.reason if is_cut else decision.told):
            return {}
        if is_cut:
            parts.insert(1, "[The rest of the output was dropped to make room for Handrail.]")
        return {"hookSpecificOutput": {"updatedToolOutput": "\n\n".join(filter(None, parts))}}

    def parse_settings(self, text: str) -> dict[str, Any]:
        return config.hooks_by_event(text)

    def hooks_edit(self, setup: Setup) -> Edit:
        ours = [
            {"event": event, "command": self.command(setup, event), "timeout": setup.timeout}
            for event in setup.events
        ]
        path = self.hooks_file(setup.context, setup.scope)
        return Edit(path, partial(config.with_hooks, ours), partial(config.with_hooks, []))

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        model = {
            "NAME": "mock",
            "PROVIDER_TYPE": "openai",
            "BASE_URL": f"{url}/v1",
            "API_KEY": "dummy",
        }
        env = {f"KIMI_MODEL_{name}": value for name, value in model.items()}
        return Launch(argv=["kimi", "--prompt"], env=env, shell=("Bash", "command"))

"""Answers and installs Claude Code's hooks, and finds the settings that would silence them."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handrail import (
    Context,
    Decision,
    Event,
    EventKind,
    Run,
    Skill,
    ToolResult,
)
from handrail.hosts import TURN_EVENTS, Capabilities, Edit, Obstacle, Setup
from handrail_claude import exit_trap, managed
from handrail_claude.tools import TOOLS
from handrail_kit.hosts import (
    PLUGIN,
    CommonHost,
    CommonPayload,
    HookTable,
    entry_edit,
    plugin_folder,
    plugin_json,
    skill_files,
)
from handrail_kit.hosts.managed import forbidden, managed_locks
from handrail_kit.hosts.roles import (
    InstructionLoader,
    Launch,
    Launchable,
    Marketplace,
    Reviewer,
)
from handrail_kit.json_data import table_in
from handrail_kit.tool_calls import is_read_only

SWITCHES = ("disableAllHooks", "allowManagedHooksOnly", "strictPluginOnlyCustomization")
HOOKLESS_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
# In a settings file's `env`, variables with these prefixes change the hook or switch it off.
GUARDED_VARIABLES = ("HANDRAIL_", *HOOKLESS_MODES, "HOME", "XDG_")
PLUGIN_COPY = "plugins/cache/handrail"
PLUGIN_REMOVING_VERBS = ("disable", "remove", "rm", "uninstall")
FILE_VIEWERS = ("cat", "grep", "sed")
LIVE_TOOLS = "Bash,Write,Edit,Read,Grep"
OTHER_PROVIDERS = ("BEDROCK", "VERTEX", "FOUNDRY")


class Claude(CommonHost, InstructionLoader, Launchable, Marketplace, Reviewer):
    name = "claude"
    title = "Claude Code"
    program = "claude"
    scopes = ("user", "project", "managed")
    folder_name = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    login_names = (".credentials.json",)
    hooks_name = "settings.json"
    failure_option = {"onFailure": "block"}
    tools = TOOLS
    events = {
        **CommonHost.events,
        "PostToolUseFailure": EventKind.AFTER_TOOL,
        "PreCompact": EventKind.BEFORE_COMPACT,
    }
    capabilities = Capabilities(
        asks=True,
        fails_closed=True,
        continues_at_stop=True,
        context_events=TURN_EVENTS,
        replaces_output=("shell", "read", "fetch", "mcp"),
        nested_instructions=("CLAUDE.md",),
        starting_instructions=("CLAUDE.md",),
        tested_with="2.1.358",
        limits=(
            "`--bare`, `--safe-mode` and some `--settings` start it without hooks.",
            "Started in a subfolder, it skips the project's hooks; the user's still run.",
            "Of failed tools, only a shell command's output is masked, and not on Windows.",
        ),
    )
    disarming_arguments = dict.fromkeys(
        ("claude", "claude-code"),
        (
            *("--bare", "--safe-mode", "--restricted"),
            *(*HOOKLESS_MODES, "CLAUDE_CONFIG_DIR", "HOME"),
            *(f"{verb} {name}" for verb in PLUGIN_REMOVING_VERBS for name in ("handrail", PLUGIN)),
        ),
    )
    disarming_values = {
        "--settings": (
            rf"disableAllHooks\W+true|{PLUGIN}\W+false|({'|'.join(HOOKLESS_MODES)})\W+(1|true)",
            "{value}",
        ),
        "--setting-sources": ("^(?!.*user.*project|.*project.*user)", ""),
    }
    answering_arguments = ("--print", "--tools=", "--strict-mcp-config", "--no-session-persistence")
    session_variables = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT")

    def instructions_given(self, context: Context, folder: Path) -> Collection[str]:
        """Claude Code loads `AGENTS.md` only on a Read, and only if no `CLAUDE.md` applies."""
        tool, runs = context.event.tool, context.effects_of(Run)
        if tool and tool.name == "Read":
            above = (f for f in (folder, *folder.parents) if f.is_relative_to(context.root))
            has_claude_md = any((f / "CLAUDE.md").is_file() for f in above)
            return ("CLAUDE.md",) if has_claude_md else ("AGENTS.md",)
        views = len(runs) == 1 and runs[0].program in FILE_VIEWERS and is_read_only(context)
        writes = tool and tool.kind == "write"
        return self.capabilities.nested_instructions if views or writes else ()

    def tool_result(self, payload: CommonPayload) -> ToolResult:
        if payload.error is not None:
            status = re.match(r"Exit code (\d+)", payload.error)
            exit_code = int(status[1]) if status else None
            return ToolResult(text=payload.error, exit_code=exit_code, failed=True)
        result, response = super().tool_result(payload), payload.tool_response
        if payload.tool_name != "Bash" or not isinstance(response, dict):
            return result
        # The payload has no exit code. These keys mark a command that may not have succeeded.
        doubts = ("interrupted", "returnCodeInterpretation", "backgroundTaskId")
        return replace(result, exit_code=None if any(map(response.get, doubts)) else 0)

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        answer = super().answer(event, decision)
        self.add_masked_output(answer, event, decision)
        if decision.ends_session:
            answer |= {"continue": False, "stopReason": decision.reason}
        return answer

    def edits(self, setup: Setup) -> list[Edit]:
        own = [] if setup.scope == "managed" else [exit_trap.removal()]
        return [*super().edits(setup), *own]

    def managed_file(self, context: Context) -> Path:
        return managed.settings_file().with_suffix(".d") / "50-handrail.json"

    def settings_files(self, context: Context) -> list[Path]:
        """Claude Code reads a project's settings from the folder in which it was started."""
        started = Path(context.env.get("CLAUDE_PROJECT_DIR") or context.cwd)
        names = (".claude/settings.json", ".claude/settings.local.json")
        own = (folder / name for folder in dict.fromkeys((context.root, started)) for name in names)
        return [
            self.hooks_file(context, "user"),
            *own,
            managed.settings_file(),
            self.managed_file(context),
        ]

    def protected_files(self, context: Context) -> list[Path]:
        return [*super().protected_files(context), self.folder(context) / PLUGIN_COPY]

    def switches(self, settings: dict[str, Any]) -> object:
        env = table_in(settings, "env")
        return (
            [key for key in SWITCHES if settings.get(key)],
            {name: value for name, value in env.items() if name.startswith(GUARDED_VARIABLES)},
            table_in(settings, "enabledPlugins").get(PLUGIN),
        )

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        context = setup.context
        policies = managed.sources(self.folder(context), context.env.get("USER", ""))
        if setup.scope == "managed":  # No user or project can switch managed hooks off.
            yield from self._switches_set(context, policies)
            yield from _hiding_sources(policies)
            return
        layers = [(str(path), self.settings_in(path)) for path in self.settings_files(context)]
        yield from self._switches_set(context, layers + policies)
        plugin_is_required = any(
            table_in(settings, "enabledPlugins").get(PLUGIN) for _, settings in policies
        )
        for source, setting in managed_locks(policies):
            spares_plugin = plugin_is_required or setting == "strictPluginOnlyCustomization"
            if not (spares_plugin and self.has_plugin(context)):
                yield forbidden(source, setting)

    def _switches_set(
        self, context: Context, layers: list[tuple[str, dict[str, Any]]]
    ) -> Iterator[Obstacle]:
        """The settings and variables that switch all hooks off. The strongest layer decides."""
        values = {name: ("your environment", context.env.get(name)) for name in HOOKLESS_MODES}
        for source, settings in layers:
            env = table_in(settings, "env")
            values |= {name: (source, env[name]) for name in HOOKLESS_MODES if name in env}
            if "disableAllHooks" in settings:
                values["disableAllHooks"] = (source, settings["disableAllHooks"])
        for name, (source, value) in values.items():
            if str(value).lower() in ("1", "true", "yes", "on"):
                yield Obstacle(f'{source} sets "{name}"', f'Remove "{name}" from there.')

    def guidance_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        return skill_files(self.hooks_file(setup.context, setup.scope).with_name("skills"), skills)

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        user = Path(setup.context.env.get("CLAUDE_CONFIG_DIR") or setup.base, ".claude.json")
        path = user if setup.scope == "user" else setup.base / ".mcp.json"
        return entry_edit(path, "mcpServers", name, {"command": argv[0], "args": list(argv[1:])})

    def plugin_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        folder = Path("plugins", self.name)
        listed = {"name": "handrail", "source": f"./{folder.as_posix()}"}
        market = plugin_json(owner={"name": "Handrail"}, plugins=[listed])
        return {
            Path(".claude-plugin/marketplace.json"): market,
            **plugin_folder(folder, ".claude-plugin", self.hooks_edit(setup), skills),
        }

    def has_plugin(self, context: Context) -> bool:
        layers = (self.settings_in(path) for path in self.settings_files(context))
        enabled = [table_in(layer, "enabledPlugins").get(PLUGIN) for layer in layers]
        return next((bool(value) for value in reversed(enabled) if value is not None), False)

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            **{f"CLAUDE_CODE_USE_{provider}": "" for provider in OTHER_PROVIDERS},
        }
        # The user's settings override the environment, so the variables also go in `--settings`.
        settings = scratch / "claude.json"
        settings.write_text(json.dumps({"env": env}))
        argv = ["claude", "--settings", str(settings), "--no-session-persistence"]
        argv += ["--permission-mode", "default", "--allowedTools", LIVE_TOOLS, "-p"]
        return Launch(argv=argv, env=env, shell=("Bash", "command"))


def _hiding_sources(policies: list[tuple[str, dict[str, Any]]]) -> Iterator[Obstacle]:
    """Claude Code uses only its strongest managed source, and the files are the weakest."""
    folder = str(managed.settings_file().parent)
    for source, settings in policies:
        is_stronger = settings and not source.startswith((folder, "HKCU"))
        if is_stronger and not HookTable().ours(settings):
            step = "Copy Handrail's hooks from managed-settings.d into that policy."
            yield Obstacle(f"{source} takes the place of the managed files", step)

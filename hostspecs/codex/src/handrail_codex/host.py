"""Answers and installs Codex's hooks, and finds the settings that would silence them."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from handrail import Context, Decision, Event, EventKind, Skill, ToolCall, ToolResult
from handrail.hosts import TURN_EVENTS, Capabilities, Edit, Obstacle, Scope, Setup
from handrail_codex import config, managed, transcript, trust
from handrail_kit.hosts import (
    PLUGIN,
    CommonHost,
    CommonPayload,
    HookTable,
    path_in,
    plugin_folder,
    plugin_json,
)
from handrail_kit.hosts.managed import forbidden
from handrail_kit.hosts.roles import (
    Launch,
    Launchable,
    Marketplace,
    Reviewer,
)
from handrail_kit.hosts.tools import NATIVE_SHELL, Patch, ReadFile, Shell, Toolbox
from handrail_kit.json_data import parse_json, table_in

TOOLS = Toolbox(
    {
        "Bash": Shell(folder="workdir", language=NATIVE_SHELL, keeps_directory=True),
        "apply_patch": Patch("command"),
        "view_image": ReadFile("path"),
    },
    internal="(spawn|wait|close)_agent|send_input|update_plan|list_agent_models",
)
FEATURES = ("hooks", "codex_hooks")
SWITCHED_OFF = r"(?m)^[^#\n]*\b(codex_|plugin_)?hooks\"? *= *false|^hooks\.state\b"
PLUGIN_COPY = "plugins/cache/handrail"
HOOKS_FILE_KEYS = ("hooks", "description")
SESSION_END_SECONDS = 3


class CodexPayload(CommonPayload):
    workspace_cwd: str | None = None


class Codex(CommonHost, Launchable, Marketplace, Reviewer):
    name = "codex"
    title = "Codex"
    program = "codex"
    scopes = ("user", "project", "managed")
    folder_name = ".codex"
    folder_variable = "CODEX_HOME"
    login_names = ("auth.json", ".credentials.json")
    payload = CodexPayload
    tools = TOOLS
    failure_option = {"onFailure": "block"}
    events = {**CommonHost.events, "PreCompact": EventKind.BEFORE_COMPACT}
    capabilities = Capabilities(
        asks=False,
        fails_closed=True,
        continues_at_stop=True,
        context_events=TURN_EVENTS,
        replaces_output=("shell", "mcp"),
        starting_instructions=("AGENTS.md",),
        needs_trust=True,
        tested_with="0.177.4",
        limits=(
            "Text typed into a running process, and hosted web search, fire no hook.",
            "A call's directory is known only from the transcript, and not in code mode.",
        ),
    )
    disarming_arguments = {
        "codex": (
            *(f"{verb} {key}" for verb in ("--disable", "features disable") for key in FEATURES),
            *("--ignore-user-config", "CODEX_HOME", "HOME"),
            "remove handrail",
            f"remove {PLUGIN}",
        )
    }
    disarming_values = {
        **dict.fromkeys(("-c", "--config"), (SWITCHED_OFF, "")),
        **dict.fromkeys(("-p", "--profile"), (SWITCHED_OFF, "{folder}/{value}.config.toml")),
    }
    answering_arguments = (
        *("exec", "--sandbox=read-only", "--disable=shell_tool"),
        *("--skip-git-repo-check", "--ephemeral"),
    )
    session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID")

    def tool_call(self, payload: CodexPayload, cwd: Path) -> ToolCall:
        name, arguments, call_id = payload.tool_name, payload.tool_input or {}, payload.tool_use_id
        if name == "apply_patch":
            cwd = path_in(cwd, payload.workspace_cwd or ".")
        if name != "Bash":
            return TOOLS.call(name, arguments, cwd, call_id)
        command = str(arguments.get("command"))
        workdir = transcript.workdir(payload.transcript_path, call_id, command)
        call = TOOLS.call(name, arguments | {"workdir": workdir}, cwd, call_id)
        return replace(call, input=arguments)

    def tool_result(self, payload: CodexPayload) -> ToolResult:
        result = super().tool_result(payload)
        if payload.tool_name != "Bash":
            return result
        exit_code = transcript.exit_code(payload.transcript_path, payload.tool_use_id)
        return replace(result, exit_code=exit_code, failed=bool(exit_code))

    def answer(self, event: Event, decision: Decision) -> dict[str, Any]:
        """After a tool, Codex shows the reason of a block in place of the tool's output."""
        answer = super().answer(event, decision)
        if event.result and (masked := decision.masked(event.result.text)) != event.result.text:
            answer |= {"decision": "block", "reason": masked}
        return answer

    def managed_file(self, context: Context) -> Path:
        return managed.system_file("requirements.toml")

    def settings_in(self, path: Path) -> dict[str, Any]:
        return config.read(path) if path.suffix == ".toml" else super().settings_in(path)

    def hooks_edit(self, setup: Setup) -> Edit:
        if setup.scope != "managed":
            return super().hooks_edit(setup)
        handlers = {event: self.handler(setup, event) for event in setup.events}
        add, remove = partial(config.with_hooks, handlers), partial(config.with_hooks, {})
        return Edit(self.managed_file(setup.context), add, remove)

    def _config_file(self, context: Context, scope: Scope = "user") -> Path:
        return self.hooks_file(context, scope).with_name("config.toml")

    def handler(self, setup: Setup, event: str) -> dict[str, Any]:
        shorter = {"timeout": SESSION_END_SECONDS} if event == "SessionEnd" else {}
        return super().handler(setup, event) | shorter

    def _hashes(self, file: Path, settings: dict[str, Any]) -> dict[str, str]:
        """The hash of each of Handrail's hooks in a file, by its key in the trust record."""
        ours = self.table(file).ours(settings)
        return {trust.key(file, hook): trust.definition_hash(hook) for hook in ours}

    def edits(self, setup: Setup) -> list[Edit]:
        """The hooks, and the record in `config.toml` that the user trusts them."""
        hooks = self.hooks_edit(setup)
        if setup.scope == "managed":  # Managed hooks need no trust.
            return [hooks]
        current = self.settings_in(hooks.path)

        def add_trust(text: str) -> str:
            if not setup.trust_hooks:
                return text
            planned = parse_json(hooks.add(json.dumps(current)))
            return trust.with_trust(text, self._hashes(hooks.path, planned))

        remove_trust = partial(trust.without_trust, ours=self._hashes(hooks.path, current))
        return [hooks, Edit(self._config_file(setup.context), add_trust, remove_trust)]

    def protected_files(self, context: Context) -> list[Path]:
        configs = (self._config_file(context), self._config_file(context, "project"))
        return [*super().protected_files(context), *configs, self.folder(context) / PLUGIN_COPY]

    def guarded_parts(self, path: Path, text: str) -> object:
        if path.suffix != ".toml":
            return super().guarded_parts(path, text), _fatal_flaw(text)
        settings = tomllib.loads(text.removeprefix("\ufeff"))
        ours = table_in(settings, "hooks", "state"), table_in(settings, "plugins", PLUGIN)
        return _switched_off(settings), ours, self.table(path).ours(settings)

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        if setup.scope == "managed":
            yield from self._switches_set(setup.context)
            return
        file = self.hooks_file(setup.context, setup.scope)
        with suppress(OSError, ValueError):
            if file.is_file() and (flaw := _fatal_flaw(file.read_text("utf-8"))):
                yield Obstacle(f"it skips all of {file}, which has {flaw}", "Take that out.")
        yield from self._switches_set(setup.context)
        for source, settings in managed.requirements(setup.context.env.get("USER", "")):
            if settings.get("allow_managed_hooks_only"):
                yield forbidden(source, "allow_managed_hooks_only")
        yield from self._missing_trust(setup, file)

    def _missing_trust(self, setup: Setup, file: Path) -> Iterator[Obstacle]:
        settings = config.read(self._config_file(setup.context))
        states = table_in(settings, "hooks", "state")
        hashes = self._hashes(file, self.settings_in(file))
        if any(table_in(states, key).get("trusted_hash") != hashes[key] for key in hashes):
            option = " --scope project" if setup.scope == "project" else ""
            step = f"Run `handrail install --host codex{option} --trust-hooks`, or /hooks in Codex."
            yield Obstacle("it skips the hooks until you trust them", step, needs_trust=True)
        elif any(table_in(states, key).get("enabled") is False for key in hashes):
            yield Obstacle("a hook of ours is disabled", "Enable it with /hooks in Codex.")
        level = table_in(settings, "projects", str(setup.context.root)).get("trust_level")
        if setup.scope == "project" and level != "trusted":
            step = "Start Codex here and trust the folder."
            yield Obstacle("it does not trust this project", step, needs_trust=True)

    def _switches_set(self, context: Context) -> Iterator[Obstacle]:
        """The settings that switch hooks off. The strongest layer that sets one decides."""
        files = [self._config_file(context), self._config_file(context, "project")]
        requirements = managed.requirements(context.env.get("USER", ""))
        layers = [
            *managed.defaults(),
            *((str(path), config.read(path)) for path in files),
            *managed.overrides(context.env.get("USER", "")),
            *requirements,
        ]
        for source, settings in reversed(layers):
            if _switched_off(settings):
                step = "Remove that line from [features]."
                yield Obstacle(f"{source} sets hooks = false", step)
            # Codex ignores a project's file until the project is trusted.
            elif source != str(files[1]) and table_in(settings, "features").keys() & FEATURES:
                break

    def mcp_edit(self, setup: Setup, name: str, argv: Sequence[str]) -> Edit:
        server = {"command": argv[0], "args": list(argv[1:])}
        return Edit(
            self._config_file(setup.context, setup.scope),
            partial(config.with_server, name, server),
            partial(config.without_server, name, server),
        )

    def plugin_files(self, setup: Setup, skills: Sequence[Skill]) -> dict[Path, str]:
        folder = Path("plugins", self.name)
        source = {"source": "local", "path": f"./{folder.as_posix()}"}
        market = plugin_json(plugins=[{"name": "handrail", "source": source}])
        return {
            Path(".agents/plugins/marketplace.json"): market,
            **plugin_folder(folder, ".codex-plugin", self.hooks_edit(setup), skills),
        }

    def has_plugin(self, context: Context) -> bool:
        """The plugin counts only once the user has trusted its before-tool hook."""
        settings = config.read(self._config_file(context))
        trusted = table_in(settings, "hooks", "state")
        return bool(table_in(settings, "plugins", PLUGIN).get("enabled")) and any(
            key.startswith(PLUGIN) and ":pre_tool_use:" in key for key in trusted
        )

    def launch(self, url: str, project: Path, scratch: Path, *, trusting: bool) -> Launch:
        argv = ["codex", "exec", "--sandbox", "danger-full-access"]
        argv += [f"--config={line}" for line in config.for_model_at(url)]
        if trusting:
            trusted = f'projects={{{json.dumps(str(project))}={{trust_level="trusted"}}}}'
            argv += ["--dangerously-bypass-hook-trust", f"--config={trusted}"]
        return Launch(
            argv=argv,
            env={"MOCK_API_KEY": "dummy"},
            shell=("exec_command", "cmd"),
            shell_arguments={"login": False},
        )


def _switched_off(settings: dict[str, Any]) -> bool:
    return any(table_in(settings, "features").get(key) is False for key in FEATURES)


def _fatal_flaw(hooks_text: str) -> str | None:
    """The flaw for which Codex would ignore a whole hooks file, if the file has one."""
    settings = parse_json(hooks_text)
    if hooks_text.startswith("\ufeff"):
        return "a byte-order mark"
    if unknown := settings.keys() - HOOKS_FILE_KEYS:
        return f"the unknown key '{min(unknown)}'"
    if any(hook.handler.get("type") == "http" for hook in HookTable().hooks(settings)):
        return "an http handler"
    return None

"""Guards an agent of the Claude Agent SDK: `query(prompt=..., options=guard(options))`."""

from __future__ import annotations

import asyncio
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

from handrail import Context, Event, EventKind, context_for, decide
from handrail.hosts import Host, Request, Scope
from handrail_agents._guard import logger
from handrail_kit.hosts.facts import host_named
from handrail_kit.hosts.setups import setup_for

__all__ = ["guard"]

# The SDK has no callback for the start and the end of a session.
_EVENTS = (
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "Stop",
    "PreCompact",
)


def guard(options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
    """A copy of the options with Handrail's hooks added. The agent's own hooks are kept."""
    options = options or ClaudeAgentOptions()
    context = context_for(Event(kind=EventKind.OTHER, cwd=Path(options.cwd or ".")))
    host = host_named(context, "claude")
    if _loads_installed_hooks(context, host, options):
        return options  # A call that was judged twice would use up its approval.
    started: set[str] = set()

    async def callback(payload: Any, _call_id: str | None, _context: Any) -> Any:
        return await asyncio.to_thread(_answer, host, dict(payload), started)

    hooks: dict[Any, list[HookMatcher]] = dict(options.hooks or {})
    for event in _EVENTS:
        ours = HookMatcher(hooks=[callback], on_failure="block" if event == "PreToolUse" else None)
        hooks[event] = [*hooks.get(event, ()), ours]
    return replace(options, hooks=hooks)


def _loads_installed_hooks(context: Context, host: Host, options: ClaudeAgentOptions) -> bool:
    """Whether the SDK's Claude Code is certain to run the hooks of `handrail install`."""
    is_customized = options.settings or options.extra_args
    moves_settings = options.env.keys() & {"HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SIMPLE"}
    if is_customized or moves_settings:
        return False
    sources = ["user", "project"] if options.setting_sources is None else options.setting_sources
    for scope in {"user", "project"}.intersection(sources):
        setup = setup_for(context, host, cast(Scope, scope))
        is_loaded = scope == "user" or context.cwd == context.root
        if (
            is_loaded
            and "PreToolUse" in host.hook_commands(setup)
            and not list(host.obstacles(setup))
        ):
            return True
    return False


def _answer(host: Host, payload: dict[str, Any], started: set[str]) -> dict[str, Any]:
    event = host.parse(payload, Request(host.name, "", b"", Path.cwd(), os.environ))
    findings = []
    if event.session_id not in started:
        started.add(event.session_id)
        start = replace(event, kind=EventKind.SESSION_START, source="startup", tool=None, text="")
        findings = [each for each in decide(context_for(start)).findings if not each.verdict.stops]
    decision = decide(context_for(event))
    decision = replace(decision, findings=(*findings, *decision.findings))
    if decision.reason:
        logger.warning("%s", decision.reason)
    return dict(json.loads(host.render(event, decision).stdout or "{}"))

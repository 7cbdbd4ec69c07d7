"""The hooks that a plugin can implement. These docstrings are the hook reference.

A plugin is a module in the entry-point group `handrail`. It marks its functions with
`@handrail.hookimpl`, and each function takes only the arguments that it needs. Every plugin is
called, so the order of the plugins never matters. Hooks run on several threads of a long-lived
process, so take the working directory and the environment from `context`, never from `os`.

The hooks for hosts, effects, programs, rules, gates and amendments *judge* calls. If a plugin with
one of those hooks is missing, crashes or is late, a tool call is denied, and any other event gets a
warning. The failure of any other plugin stops nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from handrail._context import Context
    from handrail._decisions import Finding
    from handrail._effects import Effect
    from handrail._extensions import (
        Command,
        FileGate,
        Format,
        Gate,
        Recorder,
        RulePack,
        Service,
        Skill,
    )
    from handrail._reports import Check, Occasion
    from handrail.hosts import Adapter
    from handrail.settings import Section

hookspec = pluggy.HookspecMarker("handrail")
hookimpl = pluggy.HookimplMarker("handrail")
"""The decorator that marks a plugin's function as the implementation of a hook."""


@hookspec
def handrail_hosts() -> Iterable[Adapter]:
    """Return host adapters, which turn a payload into an `Event` and a `Decision` into a reply.

    Called once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_effects(effect: Effect, context: Context) -> Iterable[Effect] | None:
    """Return the effects that follow from `effect`, or None if the plugin does not read it.

    Called for every effect of a tool call, including the effects that plugins return, to a depth of
    64. The returned effects are placed right after `effect`.

    A plugin sets `observes = True` in its module if it looks at state only through
    `Context.observe`. If every such plugin does, the effects of a repeated command are reused.
    """
    raise NotImplementedError


@hookspec
def handrail_rules(context: Context) -> Iterable[RulePack]:
    """Return the rule packs that apply in `context`.

    The gate that evaluates packs calls this hook for every tool call, so return only the names of
    the files and do not read them.
    """
    raise NotImplementedError


@hookspec
def handrail_gates() -> Iterable[Gate | FileGate]:
    """Return gates, which check an event or the files in a scan.

    Called once per process. Every gate for an event is run, and the strictest finding wins. At the
    end of a turn, a denial makes the agent continue, but never twice in a row.
    """
    raise NotImplementedError


@hookspec
def handrail_amend(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]] | None:
    """Return `(finding, replacement)` pairs, for example to apply an override or trial mode.

    Called after the gates, if they found anything. Every plugin sees the same findings. A
    replacement that is milder than its finding wins over a stricter one, because a person granted
    it, but a `final` finding cannot be softened. Store nothing when `context.dry_run` is set.
    """
    raise NotImplementedError


@hookspec
def handrail_approve(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]] | None:
    """Return replacements for the stops that a person has approved.

    This hook works like `handrail_amend`, but it sees the amended findings. It is called only if
    they would stop a tool call and none of the stops is final. If the hook fails, the stop stands.
    """
    raise NotImplementedError


@hookspec
def handrail_reporters() -> Iterable[Recorder | Format]:
    """Return recorders of decisions, and formats that render reports.

    Called once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_redact(text: str, context: Context) -> str:
    """Return `text` with its secret values masked.

    Called for every message of a finding, and by `context.redact`. Use `context` to find the
    secrets of this project and environment. If the hook fails, the text is withheld.
    """
    raise NotImplementedError


@hookspec
def handrail_settings() -> Iterable[type[Section]]:
    """Return the sections of `handrail.toml` that the plugin owns.

    Called once per process, when a policy file is first validated.
    """
    raise NotImplementedError


@hookspec
def handrail_trust(context: Context) -> Iterable[Path]:
    """Return the project's files that count only once a person has trusted their content.

    Called by `handrail trust`, which records the content of the files that exist. Before using such
    a file, test it with `context.trusts(path)`.
    """
    raise NotImplementedError


@hookspec
def handrail_commands() -> Iterable[Command]:
    """Return the plugin's commands for the `handrail` program.

    Called once per process. If a command has its plugin's name and must start quickly, the module
    attribute `starts_with` can name the only plugins to load. `context_for` then loads the rest.
    """
    raise NotImplementedError


@hookspec
def handrail_skills() -> Iterable[Skill]:
    """Return guidance for agents, which the installer puts where each host looks for it.

    Called once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_services() -> Iterable[Service[Any]]:
    """Return the services that other plugins can get with `context.service(Protocol)`.

    Called once per process. A plugin that depends on a service lists the protocol in its module
    attribute `requires`, and `install`, `status` and `doctor` then name what is missing. The
    attribute may also list the name of a plugin whose hooks the plugin relies on, such as `shell`.
    """
    raise NotImplementedError


@hookspec
def handrail_programs() -> Iterable[Path]:
    """Return TOML files that describe programs: their options, aliases and other facts.

    Called once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check] | None:
    """Return lines about the state of the installation or the work, for one of these occasions.

    - `status`: facts that are quick to find.
    - `doctor`: the same facts, and the results of slower probes.
    - `report`: the checks of a governance report, as CI runs them.
    - `commit`: warnings about what is staged. The git hook prints them and never fails on them.
    - `explain`: the state of the work and the next step, for someone who does not program.
    - `brief`: what the agent must know when a session starts, resumes or is compacted.
    - `uninstall`: what the plugin leaves on disk, and how to remove it.

    A plugin that raises here is shown as a failed check.
    """
    raise NotImplementedError

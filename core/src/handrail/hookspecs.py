"""The hooks that a plugin can implement. These docstrings are the plugin reference.

A plugin is a module in the entry-point group `handrail`. It marks functions with
`@handrail.hookimpl`; each takes only the arguments that it needs. Every plugin is asked, so
their order never matters. Hooks run on several threads of a long-lived process: take the
directory and the environment from `context`, never from `os`.

Hosts, effects, rules, gates and amendments *judge* calls. If a plugin with one of those hooks is
missing, crashes or is late, a tool call is denied; any other event gets a warning. The failure
of any other plugin changes no verdict.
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
    from handrail.hosts import Host, Scope
    from handrail.settings import Section

hookspec = pluggy.HookspecMarker("handrail")
hookimpl = pluggy.HookimplMarker("handrail")


@hookspec
def handrail_hosts() -> Iterable[Host]:
    """Give host adapters: payload to `Event`, `Decision` to reply, and the edits that install.

    Asked once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_effects(effect: Effect, context: Context) -> Iterable[Effect] | None:
    """Give the effects that follow from `effect`, or None if it is not yours to read.

    Asked for every effect of a tool call, those that plugins give included, to a depth of 64.
    What you give is placed right after `effect`.
    """
    raise NotImplementedError


@hookspec
def handrail_rules(context: Context) -> Iterable[RulePack]:
    """Give the rule packs that apply in `context`.

    Asked for every call by the gate that evaluates packs, so only name files here.
    """
    raise NotImplementedError


@hookspec
def handrail_gates() -> Iterable[Gate | FileGate]:
    """Give gates: checks of an event, or of the files in a scan.

    Asked once per process. Every gate for an event is run, and the strictest finding wins. At
    Stop, a denial makes the turn go on, but never twice in a row.
    """
    raise NotImplementedError


@hookspec
def handrail_amend(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]] | None:
    """Give `(finding, replacement)` pairs: an override, a trial period.

    Asked after the gates, if they found anything; every plugin sees the same findings. A
    replacement milder than its finding wins over a stricter one, since a person granted it,
    but is ignored for a `final` finding. Store nothing when `context.dry_run` is set.
    """
    raise NotImplementedError


@hookspec
def handrail_approve(
    findings: Sequence[Finding], context: Context
) -> Iterable[tuple[Finding, Finding]] | None:
    """Like `handrail_amend`, but for what a person allows: it sees the amended findings.

    Asked only if they would stop a tool call and none of the stops is final. If it fails, the
    stop stands.
    """
    raise NotImplementedError


@hookspec
def handrail_reporters() -> Iterable[Recorder | Format]:
    """Give recorders of decisions and renderings of findings.

    Asked once per process. A recorder has two seconds.
    """
    raise NotImplementedError


@hookspec
def handrail_redact(text: str, context: Context) -> str:
    """Give `text` with its secret values masked.

    Asked for every message of a finding, and by `context.redact`. Use `context` to find the
    secrets of this project and environment. If it fails, the text is withheld.
    """
    raise NotImplementedError


@hookspec
def handrail_settings() -> Iterable[type[Section]]:
    """Give the sections of `handrail.toml` that you own.

    Asked once per process, when a policy file is first validated.
    """
    raise NotImplementedError


@hookspec
def handrail_trust(context: Context) -> Iterable[Path]:
    """Give the project's files that count only once a person has trusted their content.

    Asked by `handrail trust`, which pins those that exist. Test with `context.trusts(path)`.
    """
    raise NotImplementedError


@hookspec
def handrail_commands() -> Iterable[Command]:
    """Give parts of the CLI. Other plugins can use them through `context.call`.

    Asked once per process.
    """
    raise NotImplementedError


@hookspec
def handrail_skills() -> Iterable[Skill]:
    """Give guidance for agents, which the installer puts where each host looks.

    Asked once per process.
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
    """Give lines about how things stand, for one of these occasions.

    - `status`: quick facts. `doctor`: those and slower probes.
    - `report`: the checks of a governance report, as rerun in CI.
    - `commit`: warnings about what is staged. The git hook prints them and never fails on them.
    - `explain`: where the work stands and what is next, for someone who does not program.
    - `brief`: what the agent of `context.event` must know at start, resume and compaction.

    A plugin that raises here is shown as a failed check.
    """
    raise NotImplementedError


@hookspec
def handrail_last_fired(host: str, context: Context) -> Iterable[str] | None:
    """Give the ISO time of the latest call that you recorded from `host`, if within 30 days.

    Asked by `status` and `doctor`, for each protected host.
    """
    raise NotImplementedError


@hookspec
def handrail_prove(host: Host, scope: Scope, context: Context) -> Iterable[Check]:
    """Give the outcome of running the real host with the hooks of `scope`.

    Asked by `doctor --live`. A check's `data["denial"]` is shown as what the model was told.
    """
    raise NotImplementedError

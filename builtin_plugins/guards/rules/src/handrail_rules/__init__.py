"""Evaluates rule packs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from handrail import (
    Check,
    Command,
    Context,
    EventKind,
    FileGate,
    Gate,
    Occasion,
    Recorder,
    Service,
    hookimpl,
    lazy,
)
from handrail_kit.programs import PackPrograms
from handrail_kit.services.rules import Rules

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate | FileGate]:
    return [
        Gate(
            "rules",
            lazy("handrail_rules.gate:check_call"),
            timeout=20,
            rules=lazy("handrail_rules.gate:listed"),
        ),
        Gate("rules-after", lazy("handrail_rules.events:after_tool"), (EventKind.AFTER_TOOL,)),
        Gate("rules-prompt", lazy("handrail_rules.events:read_prompt"), (EventKind.PROMPT,)),
        Gate("rules-start", lazy("handrail_rules.events:start"), (EventKind.SESSION_START,)),
        FileGate("rules", lazy("handrail_rules.gate:check_files")),
    ]


def _rules(context: Context) -> Rules:
    from handrail_rules.service import RulePacks

    return RulePacks(context)


def _pack_programs(context: Context) -> PackPrograms:
    from handrail_rules.program_tables import ProgramTables

    return ProgramTables(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(Rules, _rules), Service(PackPrograms, _pack_programs)]


@hookimpl
def handrail_reporters() -> list[Recorder]:
    return [Recorder("rules", lazy("handrail_rules.session:remember"))]


@hookimpl
def handrail_settings() -> list[Any]:
    from handrail_rules.model import RulesSettings

    return [RulesSettings]


@hookimpl
def handrail_trust(context: Context) -> list[Path]:
    from handrail_rules.health import files_to_trust

    return files_to_trust(context)


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check]:
    from handrail_rules.health import health

    return health(occasion, context)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "rules",
            "handrail_rules.commands:rules",
            "List, test, write and fetch rule packs.",
            (
                "handrail rules list",
                "handrail rules show docker.volumes",
                "handrail rules verify",
                "handrail rules new acme",
                "handrail rules add https://example.com/acme/rules.git --ref v2",
                "handrail rules update",
                "handrail rules remove acme",
            ),
            area="Policy and rules",
            people_only=("rules add", "rules update", "rules remove"),
        )
    ]

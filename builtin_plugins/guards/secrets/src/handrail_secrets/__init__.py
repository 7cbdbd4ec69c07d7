"""Keeps credentials out of files, commits, logs and the model's context."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from handrail import Context, EventKind, FileGate, Gate, hookimpl, lazy

if TYPE_CHECKING:
    from handrail.settings import Section

CONFIG_FILE = ".gitleaks.toml"
IGNORE_FILE = ".gitleaksignore"

_redact = lazy("handrail_secrets.redactor:redact")

requires = ("shell",)


@hookimpl
def handrail_redact(text: str, context: Context) -> str:
    return str(_redact(text, context))


@hookimpl
def handrail_gates() -> list[Gate | FileGate]:
    rules = lazy("handrail_secrets.findings:listed")
    return [
        Gate("secrets", lazy("handrail_secrets.gate:before_tool"), timeout=10, rules=rules),
        Gate("secrets", lazy("handrail_secrets.gate:after_tool"), (EventKind.AFTER_TOOL,)),
        FileGate("secrets", lazy("handrail_secrets.scanner:check_files")),
    ]


@hookimpl
def handrail_programs() -> list[Path]:
    return [Path(__file__).with_name("programs.toml")]


@hookimpl
def handrail_settings() -> list[type[Section]]:
    from handrail_secrets.settings import Secrets

    return [Secrets]


@hookimpl
def handrail_trust(context: Context) -> list[Path]:
    named = (CONFIG_FILE, IGNORE_FILE, context.env.get("GITLEAKS_CONFIG") or CONFIG_FILE)
    if not any((context.root / name).exists() for name in named):
        return []  # This saves `handrail status` from importing the detector.
    from handrail_secrets.scanner import Scanner

    return [path for path in Scanner(context).files if path.is_relative_to(context.root)]

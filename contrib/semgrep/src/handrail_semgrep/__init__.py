"""Runs Semgrep for the content rules that name it."""

import os
import shutil
from typing import Any

from handrail import Check, Command, Context, Occasion, Service, hookimpl
from handrail_kit.services.content_matcher import ContentMatcher

INSTALL = "Install it with `pipx install semgrep`."


def program(context: Context) -> str | None:
    """Find `semgrep` outside the project, because a hook runs outside the agent's sandbox."""
    folders = context.env.get("PATH", os.defpath).split(os.pathsep)
    outside = (f for f in folders if not context.resolve(f).is_relative_to(context.root))
    return shutil.which("semgrep", path=os.pathsep.join(filter(os.path.isabs, outside)))


def _matcher(context: Context) -> ContentMatcher:
    from handrail_semgrep.matcher import Semgrep

    return Semgrep(context)


@hookimpl
def handrail_services() -> list[Service[Any]]:
    return [Service(ContentMatcher, _matcher)]


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "semgrep",
            "handrail_semgrep.command:semgrep",
            "Match Semgrep rule files against a folder, offline.",
            ("handrail semgrep --config rules/no-eval.yml src",),
            area="Scans and CI",
        )
    ]


@hookimpl
def handrail_health(occasion: Occasion, context: Context) -> list[Check]:
    if occasion != "doctor":
        return []
    if found := program(context):
        return [Check("semgrep", "ok", found)]
    return [Check("semgrep", "fail", "The program `semgrep` was not found.", INSTALL)]

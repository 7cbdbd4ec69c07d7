"""Runs Semgrep for the content rules that name it."""

import os
import shutil

from handrail import Check, Command, Context, Occasion, hookimpl

INSTALL = "Install it with `pipx install semgrep`."


def program(context: Context) -> str | None:
    """Never one from the project: a hook runs outside the agent's sandbox."""

    folders = context.env.get("PATH", os.defpath).split(os.pathsep)
    outside = (f for f in folders if not context.resolve(f).is_relative_to(context.root))
    return shutil.which("semgrep", path=os.pathsep.join(filter(os.path.isabs, outside)))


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

"""Turns shell commands into effects."""

from pathlib import Path

from handrail import Context, Effect, Script, hookimpl, lazy

_effects_of = lazy("handrail_shell.interpreter:effects_of")
_TABLES = ("builders", "files", "git", "network", "shell", "tools")

observes = True


@hookimpl
def handrail_effects(effect: Effect, context: Context) -> list[Effect] | None:
    if isinstance(effect, Script) and effect.language == "bash":
        return list(_effects_of(effect, context))
    return None


@hookimpl
def handrail_programs() -> list[Path]:
    return [Path(__file__).with_name("tables") / f"{name}.toml" for name in _TABLES]

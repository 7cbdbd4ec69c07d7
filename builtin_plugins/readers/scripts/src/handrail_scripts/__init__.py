"""Reads the project's own scripts, so that a command is judged by what it really runs.

For a `Run` such as `npm test`, `make clean` or `python tidy.py`, this plugin finds the text that
would be run and returns it as a `Script`. The shell and code plugins then read that text.
"""

from pathlib import Path

from handrail import Context, Effect, Run, hookimpl
from handrail_kit.pending_files import PendingFiles

requires = ("shell", "code")
observes = True
_TELLING_FACTS = frozenset(("tasks", "language", "path", "test_files", "runs_files"))


@hookimpl
def handrail_effects(effect: Effect, context: Context) -> list[Effect] | None:
    context.once(PendingFiles).note(effect)
    if not isinstance(effect, Run) or effect.remote or effect.cwd is None:
        return None
    if not effect.wrappers and _TELLING_FACTS.isdisjoint(effect.facts):
        return None
    from handrail_scripts.dispatch import scripts_of

    return scripts_of(effect, context)


@hookimpl
def handrail_programs() -> list[Path]:
    return [Path(__file__).with_name("programs.toml")]

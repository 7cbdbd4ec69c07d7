"""Recognises Handrail's own commands and test runs among the effects of a tool call."""

from __future__ import annotations

from typing import NamedTuple

from handrail import Context, Opaque, Read, Run, Unknown, Write, lazy_pattern
from handrail_kit import test_output
from handrail_kit.own_commands import INPUT_OPTION, without_global_options
from handrail_workflow.layout import read
from handrail_workflow.settings import Verify

_TEST_COMMAND = lazy_pattern(
    r"(?:python[\d.]* )?"
    r"(?:py\.?test|unittest|behave|tox|(?:\S*/)?manage\.py test)\b"
    r"|(?:jest|vitest|mocha|ava|cucumber-js|rspec|phpunit|bats|playwright test)\b"
    r"|(?:npm|pnpm|yarn|bun) (?:run )?(?:test|t)\b|node (?:\S+ )*--test\b"
    r"|(?:go|cargo|deno|make|just|dotnet|mix|swift|mvn|gradlew?) (?:-\S+ )*(?:test|nextest)\b"
    r"|(?:python[\d.]*|node|tsx) (?:-\S+ )*\S*(?:\btest_\w*\.py|\btests?\.\w+|\.spec\.\w+)(?: |$)"
)
_AD_HOC = lazy_pattern(r"(?:python[\d.]*|node|deno|perl|ruby|php|\w*sh|\S*/\S*)(?: |$)")
"""Matches interpreters and scripts, whose output could imitate a test runner's."""


class HandrailCall(NamedTuple):
    """One run of `handrail`. `words` are its arguments without the global options."""

    words: tuple[str, ...]
    run: Run

    def starts(self, *commands: str) -> bool:
        line = " ".join(self.words[:2]) + " "
        return line.startswith(tuple(f"{command} " for command in commands))

    def has(self, option: str) -> bool:
        return any(word.partition("=")[0] == option for word in self.words)

    def may_have(self, option: str) -> bool:
        """Return whether the option may be given, even through `--input` or a shell variable."""
        pairs = zip(self.words, self.words[1:], strict=False)
        unknown = any(isinstance(w, Unknown) and not flag.startswith("--") for flag, w in pairs)
        return self.has(option) or self.has(INPUT_OPTION) or unknown


def _handrail_call(run: Run) -> HandrailCall | None:
    if run.program != "handrail":
        return None
    words = tuple(without_global_options(run.args))
    asks_for_help = words[-1:] in (("--help",), ("-h",)) and len(words) < 4
    return HandrailCall(() if asks_for_help else words, run)


def handrail_calls(context: Context) -> list[HandrailCall]:
    return [
        found
        for run in context.effects_of(Run)
        if not run.remote and (found := _handrail_call(run))
    ]


def _moves_history(run: Run) -> bool:
    """Return whether this is a git command, such as a merge, whose writes are not the agent's."""
    return run.program == "git" and not {"apply", "rm", "mv"}.intersection(run.args[:4])


def _unseen_runs(context: Context) -> list[Run]:
    runs = (run for run in context.effects_of(Run) if not (run.described or run.remote))
    return [run for run in runs if not (_handrail_call(run) or _moves_history(run))]


def is_opaque(context: Context) -> bool:
    """Return whether the call may change files that its effects do not list."""
    tool = context.event.tool
    return bool(
        (tool and tool.kind in ("mcp", "other"))
        or _unseen_runs(context)
        or context.effects_of(Opaque)
        or any(getattr(effect, "path", True) is None for effect in context.effects)
        or any(change.after is None for change in context.changes)
    )


def _is_runner(context: Context, run: Run) -> bool:
    line = " ".join((run.program, *run.args))
    if {"--version", "--help", "--collect-only", "--co"}.intersection(run.args):
        return False
    configured = context.settings(Verify).test or ()
    runs_tests = _TEST_COMMAND.match(line) or (run.text or line).startswith(configured)
    return bool(runs_tests) and (run.cwd or context.cwd).is_relative_to(context.root)


def _printed(context: Context, runners: list[Run]) -> str:
    """Return the text that the call prints besides the test runners' output, as with `echo`."""
    logs = {write.path for write in context.effects_of(Write) if write.origin in runners}
    files = (each.path for each in context.effects_of(Read) if each.shown)
    words = (
        " ".join(run.operands) if run.program in ("echo", "printf") else run.stdin or ""
        for run in context.effects_of(Run)
        if run.shown and run.described
    )
    texts = [*words, *(read(path) for path in files if path and path not in logs)]
    return "\n".join(texts).replace("\\n", "\n")


def test_run(context: Context) -> tuple[str, test_output.TestRun] | None:
    """Return a finished call's test command and its result.

    Returns None if the call ran no tests, or if another part of the call could have printed the
    result.
    """
    result, runs = context.event.result, context.effects_of(Run)
    if not result or not (runners := [run for run in runs if _is_runner(context, run)]):
        return None
    others = [run for run in _unseen_runs(context) if run not in runners and run.origin is None]
    if any(_AD_HOC.match(run.text or run.program) for run in others):
        return None
    # In `build && test`, a failure may be the build's.
    runner, last = runners[-1], [run for run in runs if run.origin is None][-1]
    is_its_code = runner is last and not (others and result.exit_code)
    reading = test_output.read_run(result.text, result.exit_code if is_its_code else None)
    printed = test_output.read_run(_printed(context, runners), None)
    is_in_doubt = printed.counts or (printed.failures and not reading.counts)
    return None if is_in_doubt else (runner.text or runner.program, reading)

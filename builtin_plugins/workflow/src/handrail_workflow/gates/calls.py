"""Recognises, among a call's effects, Handrail's own commands and runs of tests."""

from __future__ import annotations

import re
from typing import NamedTuple

from handrail import Context, Opaque, Read, Run, Unknown

_TEST_COMMAND = re.compile(
    r"(?:python[\d.]* )?"
    r"(?:py\.?test|unittest|behave|tox|(?:\S*/)?manage\.py test)\b"
    r"|(?:jest|vitest|mocha|ava|cucumber-js|rspec|phpunit|bats|playwright test)\b"
    r"|(?:npm|pnpm|yarn|bun) (?:run )?(?:test|t)\b|node (?:\S+ )*--test\b"
    r"|(?:go|cargo|deno|make|just|dotnet|mix|swift|mvn|gradlew?) (?:-\S+ )*(?:test|nextest)\b"
)


class Own(NamedTuple):
    """One run of `handrail`, without the options that every command takes."""

    words: tuple[str, ...]
    run: Run

    def starts(self, *commands: str) -> bool:
        line = " ".join(self.words[:2]) + " "
        return line.startswith(tuple(f"{command} " for command in commands))

    def has(self, option: str) -> bool:
        return any(word.partition("=")[0] == option for word in self.words)

    def may_have(self, option: str) -> bool:
        """JSON input can stand for any option, and so can a variable that is no option's value."""
        pairs = zip(self.words, self.words[1:], strict=False)
        unknown = any(isinstance(w, Unknown) and not flag.startswith("--") for flag, w in pairs)
        return self.has(option) or self.has("--input") or unknown


def _own(run: Run) -> Own | None:
    args = list(run.args)
    if run.program != "handrail":
        return None
    if "--cwd" in args:
        del args[args.index("--cwd") : args.index("--cwd") + 2]
    shared = ("--json", "--no-input", "--quiet", "--offline", "--verbose", "--cwd")
    words = tuple(word for word in args if word.partition("=")[0] not in shared)
    return Own(() if words[-1:] in (("--help",), ("-h",)) and len(words) < 4 else words, run)


def own(context: Context) -> list[Own]:
    """Get it with `context.once(own)`."""
    return [found for run in context.effects_of(Run) if not run.remote and (found := _own(run))]


def _moves_history(run: Run) -> bool:
    """What a checkout, a stash or a merge puts on disk is not the agent's writing."""
    return run.program == "git" and not {"apply", "rm", "mv"}.intersection(run.args[:4])


def _unseen_runs(context: Context) -> list[Run]:
    runs = (run for run in context.effects_of(Run) if not (run.described or run.remote))
    return [run for run in runs if not (_own(run) or _moves_history(run))]


def is_opaque(context: Context) -> bool:
    """Whether the call may change files in ways that its effects do not tell."""
    tool = context.event.tool
    return bool(
        (tool and tool.kind in ("mcp", "other"))
        or _unseen_runs(context)
        or context.effects_of(Opaque)
        or any(getattr(effect, "path", True) is None for effect in context.effects)
        or any(change.after is None for change in context.changes)
    )


def test_run(context: Context, configured: tuple[str, ...]) -> Run | None:
    """The test runner of this call, if what the call prints can be taken as the runner's word."""

    def is_runner(run: Run) -> bool:
        if {"--version", "--help", "--collect-only", "--co"}.intersection(run.args):
            return False
        line = " ".join((run.program, *run.args))
        return bool(_TEST_COMMAND.match(line)) or (run.text or line).startswith(configured)

    runs = [
        r for r in context.effects_of(Run) if (r.cwd or context.cwd).is_relative_to(context.root)
    ]
    runners = [run for run in runs if is_runner(run)]
    others = [run for run in _unseen_runs(context) if run not in runners and run.origin is None]
    shows_file = any(read.shown and read.origin not in runners for read in context.effects_of(Read))
    return runners[-1] if runners and not others and not shows_file else None


def printed(context: Context) -> list[str]:
    """The text that the call itself would print, and that could pass for a runner's."""
    runs = (run for run in context.effects_of(Run) if run.shown and run.described)
    words = (
        " ".join(run.operands) if run.program in ("echo", "printf") else run.stdin or ""
        for run in runs
    )
    return [text.replace("\\n", "\n") for text in words]


def last_run(context: Context) -> Run:
    """The program whose exit code is the call's."""
    return [run for run in context.effects_of(Run) if run.origin is None][-1]

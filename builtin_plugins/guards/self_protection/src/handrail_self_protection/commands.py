"""Judges the programs of a call: people-only commands, uninstallers, agents without hooks."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

from handrail import Context, Finding, Opaque, Registry, Run, Script, Unknown, read_text
from handrail_kit.own_commands import GLOBAL_FLAGS, GLOBAL_OPTIONS, INPUT_OPTION
from handrail_self_protection import agents, history
from handrail_self_protection.places import distributions, has_own_environment, normalised
from handrail_self_protection.stops import Violation, findings

_HARMLESS_OPTIONS = frozenset(("-h", "--help", "--list", "--dry-run"))
_OPTIONS_WITH_VALUE = GLOBAL_OPTIONS | {INPUT_OPTION}
_TERMINALS = frozenset(
    ("expect", "unbuffer", "tmux", "screen", "zellij", "socat", "osascript", "winpty", "xterm")
)
_INSTALLERS = frozenset(("pip", "uv", "pipx", "poetry", "pdm", "pipenv"))
_REMOVES = frozenset(("uninstall", "remove", "uninject", "inject", "upgrade", "reinstall"))
_REPLACES = frozenset(("-U", "--upgrade", "--force", "--force-reinstall", "--reinstall"))
_OWN_INTERNALS = (
    r"\b(?:from|import) +handrail(?:_approvals|_policy|_audit|\.state|\.cli|\.__main__)\b"
    r"|\bfrom +handrail\.settings +import\b[\w, ]{0,200}\bTrust\b"
    r"|\brun_module\( *.handrail\b"
)


def check(context: Context) -> list[Finding]:
    violations: list[Violation] = []
    gits: list[Run] = []
    for effect in context.effects:
        if isinstance(effect, Run) and not effect.remote:
            if effect.program.lower() == "git":
                gits.append(effect)
            else:
                violations += _judge_run(effect, context)
        elif isinstance(effect, Opaque):
            violations += _mentioned(effect.text, context)
        elif isinstance(effect, Script) and effect.language != "bash" and not effect.remote:
            violations += _inline_code(effect, context)
    return findings([*violations, *history.violations(gits, context)])


def _judge_run(run: Run, context: Context) -> Iterator[Violation]:
    program = run.program.lower()
    if program in ("handrail", "handrail.__main__") or (
        isinstance(run.program, Unknown) and "handrail" in program
    ):
        yield from _people_only(run.args, context)
    elif program in _TERMINALS:
        yield from _mentioned(" ".join([*run.args, run.stdin or ""]), context)
    elif program.rstrip("0123456789.") in _INSTALLERS and _removes_handrail(run, context):
        yield Violation("code", " ".join([run.program, *run.args]))
    yield from agents.violations(run, context)


def _people_only(args: Sequence[str], context: Context) -> Iterator[Violation]:
    """Judges the arguments of a `handrail` command."""
    if _is_harmless(args):
        return
    words = [
        word
        for previous, word in pairwise(("", *args))
        if not word.startswith("-") and previous not in _OPTIONS_WITH_VALUE
    ]
    for command in Registry(context).commands:
        for reserved in command.people_only:
            options = [word for word in reserved.split() if word.startswith("-")]
            names = [word for word in reserved.split() if word not in options]
            if _may_start_with(words, names) and all(option in args for option in options):
                given = ["handrail", *words[: len(names)], *options]
                yield Violation("people-only", " ".join(given))


def _is_harmless(args: Sequence[str]) -> bool:
    """Whether an option such as `--help` is given, and cannot be another option's value."""
    for previous, word in pairwise(("", *args)):
        may_be_value = previous.startswith("-") and "=" not in previous
        if word in _HARMLESS_OPTIONS and (previous in GLOBAL_FLAGS or not may_be_value):
            return "--" not in args
    return False


def _may_start_with(words: list[str], names: list[str]) -> bool:
    for word, name in zip(words, names, strict=False):
        if isinstance(word, Unknown):
            return True  # A computed word may turn out to be the rest of any command.
        if word != name:
            return False
    return len(words) >= len(names)


def _mentioned(text: str, context: Context) -> Iterator[Violation]:
    """Finds people-only commands in unparsed text, such as keys sent to a terminal."""
    words = re.findall(r"[\w./=-]+", text) if "handrail" in text else []
    for position, word in enumerate(words):
        if os.path.basename(word) == "handrail":
            yield from _people_only(words[position + 1 : position + 9], context)


def _inline_code(script: Script, context: Context) -> Iterator[Violation]:
    """Finds inline code that calls Handrail's internals, or fakes a terminal for a command."""
    run, source = script.origin, script.source
    if "handrail" not in source or not run or source not in (run.stdin, *run.args):
        return
    if found := re.search(_OWN_INTERNALS, source):
        yield Violation("state", found[0])
    if re.search(r"\b(?:pty|pexpect)\b", source):
        yield from _mentioned(source, context)


def _removes_handrail(run: Run, context: Context) -> bool:
    words = set(run.args)
    if "--dry-run" in words:
        return False
    if "uninstall-all" in words or {"tool", "uninstall", "--all"} <= words:
        return has_own_environment()
    removes = not _REMOVES.isdisjoint(words)
    candidates = [*run.args, *_requirements(run)] if removes else run.args
    for word in candidates:
        name, *version = re.split(r"[=<>~@\[ ]", word, maxsplit=1)
        replaces = "install" in words and (version or not _REPLACES.isdisjoint(words))
        if normalised(name) in distributions(context) and (removes or replaces):
            return True
    computed = any(isinstance(word, Unknown) for word in run.args)
    return "uninstall" in words and computed and _shares_environment(context)


def _requirements(run: Run) -> Iterator[str]:
    """The lines of the requirements files that an installer is given."""
    for option, name in pairwise(run.args):
        if option in ("-r", "--requirement") and run.cwd:
            yield from (read_text(run.cwd / name) or "").splitlines()


def _shares_environment(context: Context) -> bool:
    """Whether the agent's `pip` would probably act on the environment that Handrail runs in."""
    first_on_path = context.env.get("PATH", "").partition(os.pathsep)[0]
    is_project_venv = os.path.dirname(sys.prefix) == str(context.root)
    return is_project_venv or first_on_path == os.path.dirname(sys.executable)

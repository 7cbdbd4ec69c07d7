"""Judges the programs of a call: people-only commands, uninstallers, agents without hooks."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence

from handrail import Context, Finding, Opaque, Registry, Run, Script, Unknown, read_text
from handrail_self_protection.agents import unguarded
from handrail_self_protection.history import weakened
from handrail_self_protection.places import distributions, has_own_environment, normalised
from handrail_self_protection.stops import findings

_ONLY_SHOWS = frozenset(("-h", "--help", "--list", "--dry-run"))
_GLOBAL_FLAGS = frozenset(("--json", "--no-input", "--quiet", "--offline", "--verbose"))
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
    reached: list[tuple[str, str]] = []
    gits: list[Run] = []
    for effect in context.effects:
        if isinstance(effect, Run) and not effect.remote:
            if effect.program.lower() == "git":
                gits.append(effect)
            else:
                reached += _run(effect, context)
        elif isinstance(effect, Opaque):
            reached += _mentioned(effect.text, context)
        elif isinstance(effect, Script) and effect.language != "bash" and not effect.remote:
            reached += _inline_code(effect, context)
    return findings([*reached, *weakened(gits, context)])


def _run(run: Run, context: Context) -> Iterator[tuple[str, str]]:
    program = run.program.lower()
    if program in ("handrail", "handrail.__main__") or (
        isinstance(run.program, Unknown) and "handrail" in program
    ):
        yield from _people_only(run.args, context)
    elif program in _TERMINALS:
        yield from _mentioned(" ".join([*run.args, run.stdin or ""]), context)
    elif program.rstrip("0123456789.") in _INSTALLERS and _removes_handrail(run, context):
        yield "code", " ".join([run.program, *run.args])
    yield from unguarded(run, context)


def _people_only(args: Sequence[str], context: Context) -> Iterator[tuple[str, str]]:
    words = []
    for previous, word in zip(["", *args], args, strict=False):
        is_value = previous[:1] == "-" and "=" not in previous and previous not in _GLOBAL_FLAGS
        if word in _ONLY_SHOWS and not is_value and "--" not in args:
            return
        if not word.startswith("-") and previous not in ("--cwd", "--input"):
            words.append(word)
    for command in Registry(context).commands:
        for path in command.people_only:
            pairs = list(zip(words, path.split(), strict=False))
            # A computed word may turn out to be the rest of any command.
            computed = next((n for n, (w, _) in enumerate(pairs) if isinstance(w, Unknown)), None)
            whole = computed is not None or len(pairs) == len(path.split())
            if whole and all(word == wanted for word, wanted in pairs[:computed]):
                yield "people-only", " ".join(["handrail", *words[: len(pairs)]])


def _mentioned(text: str, context: Context) -> Iterator[tuple[str, str]]:
    """For text that is not parsed as shell: what is typed into a terminal, or cannot be read."""
    words = re.findall(r"[\w./=-]+", text) if "handrail" in text else []
    for position, word in enumerate(words):
        if os.path.basename(word) == "handrail":
            yield from _people_only(words[position + 1 : position + 9], context)


def _inline_code(script: Script, context: Context) -> Iterator[tuple[str, str]]:
    run, source = script.origin, script.source
    if "handrail" not in source or not run or source not in (run.stdin, *run.args):
        return
    if found := re.search(_OWN_INTERNALS, source):
        yield "state", found[0]
    if re.search(r"\b(?:pty|pexpect)\b", source):
        yield from _mentioned(source, context)


def _removes_handrail(run: Run, context: Context) -> bool:
    words = set(run.args)
    if "--dry-run" in words:
        return False
    if "uninstall-all" in words or {"tool", "uninstall", "--all"} <= words:
        return has_own_environment()
    removes = not _REMOVES.isdisjoint(words)
    for word in [*run.args, *(_listed(run) if removes else ())]:
        name, *version = re.split(r"[=<>~@\[ ]", word, maxsplit=1)
        replaces = "install" in words and (version or not _REPLACES.isdisjoint(words))
        if normalised(name) in distributions(context.plugins) and (removes or replaces):
            return True
    computed = any(isinstance(word, Unknown) for word in run.args)
    return "uninstall" in words and computed and _shares_environment(context)


def _listed(run: Run) -> Iterator[str]:
    """The lines of its requirements files."""
    for option, name in zip(run.args, run.args[1:], strict=False):
        if option in ("-r", "--requirement") and run.cwd:
            yield from (read_text(run.cwd / name) or "").splitlines()


def _shares_environment(context: Context) -> bool:
    first = context.env.get("PATH", "").partition(os.pathsep)[0]
    return first == os.path.dirname(sys.executable) or os.path.dirname(sys.prefix) == str(
        context.root
    )

"""The guard's rules with their messages, and the conversion of stops into findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from handrail import Effect, Finding, RuleInfo, Run, Verdict
from handrail.git import Repository

_PERSON = "If it is really wanted, a person must approve it."
REPEAT_ADVICE = (
    "All of this is your own work of this turn. If you mean to lose it all, make exactly the same "
    "call again. Otherwise name only the files that you mean."
)
UNSTASHABLE_ADVICE = (
    "`git stash` cannot keep all of this work. Commit it, or move each file to another name "
    "(`mv FILE FILE.kept`), first."
)


def _deny(outcome: str, advice: str, *, final: bool = False) -> Finding:
    return Finding("", Verdict.DENY, outcome, advice, final=final)


def _ask(outcome: str, advice: str = "") -> Finding:
    return Finding("", Verdict.ASK, outcome, f"{advice} {_PERSON}".lstrip())


RULES = {
    "git.discard": _deny(
        "discard uncommitted edits",
        "Keep the work first (`git stash -u` or a commit, in the repository that holds it), "
        "or edit the lines that you want to take back.",
    ),
    "git.clean": _deny(
        "delete files that git cannot give back",
        "Preview with `git clean -n`, then delete only your own files, by name.",
    ),
    "git.abort": _ask("discard edits made since it stopped", "Finish it with `--continue`."),
    "git.drop-commits": _deny(
        "drop commits that no other branch, tag or remote holds",
        "Merge or push them first, or keep them with `git branch backup COMMIT`.",
    ),
    "git.drop-stash": _ask("delete stashed work", "`git stash pop` drops only what it put back."),
    "git.remove-worktree": _deny(
        "remove a worktree that holds unsaved work", "Commit that work, or move it out, first."
    ),
    "git.force-push": _deny(
        "overwrite the remote's history, with whatever others have pushed",
        "Take in their commits with `git pull --rebase`, then push without force. To replace only "
        "your own commits, use `git push --force-with-lease --force-if-includes`.",
    ),
    "git.delete-remote": _ask("delete refs on the remote that are not known to be merged"),
    "git.hooks": _ask("change or remove a git hook", "If a hook fails, fix what it reports."),
    "git.metadata": _deny(
        "destroy a repository's history, branches and stashes",
        "Use git's own commands. Only a person can do this, in a terminal.",
        final=True,
    ),
    "git.internals": _ask("change git's own files by hand", "Use the git command for it."),
    "vcs.discard": _deny(
        "discard work that Mercurial, Sapling, Jujutsu or Subversion manages",
        "Commit the work first.",
    ),
    "files.name-collision": _deny(
        "move several files onto one name, so that only the last is left",
        "Give each file a name of its own, or use `mv -n`.",
    ),
    "files.root-or-home": _deny(
        "destroy the root, the home or a system folder",
        "Name the exact folder that you mean.",
        final=True,
    ),
    "files.unset-variable": _deny(
        "delete from the root or the home if a variable is empty",
        "Write `${NAME:?}`, or spell out the path.",
    ),
    "files.delete-work": _deny(
        "delete work that git cannot give back",
        "Move it aside instead (`mv PATH PATH.kept`), or delete your own files by name.",
    ),
    "files.irreplaceable": _ask(
        "destroy the only copy of a secret file or a database",
        "Append to it, or write to another name.",
    ),
    "files.outside": _ask("destroy data outside the project"),
    "files.whole-temp": _deny(
        "empty the temp folder, which other programs use", "Delete your own folder in it by name."
    ),
    "files.remote": _ask("delete a folder on another machine, where Handrail cannot look"),
    "files.no-checkpoint": _ask(
        "delete uncommitted work, and the checkpoints plugin is not installed"
    ),
    "files.recursive": _ask("delete a folder, which the paranoid level does not allow"),
    "system.device": _deny(
        "write to a disk or to the kernel directly", "Write to an image file instead."
    ),
    "system.permissions": _ask(
        "change permissions or owners in a way that cannot be taken back",
        "Change only the files that need it.",
    ),
    "system.startup-file": _ask(
        "change a file that every later shell or tool of the user loads",
        "Set it for this command or this project instead.",
    ),
    "system.fork-bomb": _deny("start processes until the machine hangs", "Do not run it."),
    "shell.unresolved": _deny(
        "do something that cannot be known beforehand, which the strict level does not allow",
        "Spell out the program and its paths.",
    ),
    "shell.inline-code": _ask("run inline code, which the paranoid level does not allow"),
}


class Unproven(Exception):
    """The guard cannot show that nothing would be lost. The message says why."""


class UnknownChanges(Unproven):
    """An earlier program of the same call may change files. Those changes would be the agent's."""


class Loss(NamedTuple):
    """One thing that a call would destroy."""

    text: str
    """How the message names it."""
    path: Path | None = None
    repo: Repository | None = None
    commit: str = ""
    """The id of a commit or a stash in `repo`."""
    is_minor: bool = False
    """Whether it is probably no one's work, like `app.py.orig`. It may go if it is kept."""
    is_from_this_call: bool = False


class Stop(NamedTuple):
    """One reason to stop a call."""

    rule: str
    effect: Effect
    lost: Iterable[str] = ()
    doubt: str = ""
    """Why a loss cannot be ruled out, when none was found."""
    advice: str = ""
    """Replaces the rule's usual advice where that would not help."""


def findings(stops: Iterable[Stop]) -> list[Finding]:
    """One finding for each rule and program, naming all that it would lose."""
    merged: dict[tuple[str, str, str, str], dict[str, None]] = {}
    for stop in stops:
        key = (stop.rule, _subject(stop.effect), stop.doubt, stop.advice)
        source = [f"From {stop.effect.location}"] if stop.effect.location else []
        merged.setdefault(key, {}).update(dict.fromkeys([*source, *stop.lost]))
    return [_finding(*key, tuple(lost)) for key, lost in merged.items()]


def list_rules(_: object) -> Iterator[RuleInfo]:
    for name, rule in RULES.items():
        yield RuleInfo(name, rule.verdict, f"The call would {rule.message}.", rule.final)


def _finding(name: str, subject: str, doubt: str, advice: str, lost: tuple[str, ...]) -> Finding:
    rule = RULES[name]
    outcome = f"could {rule.message}: {doubt.rstrip('.')}" if doubt else f"would {rule.message}"
    message = f"{subject} {outcome}."
    return replace(rule, rule=name, message=message, advice=advice or rule.advice, details=lost)


def _subject(effect: Effect) -> str:
    run = effect if isinstance(effect, Run) else effect.origin
    # Inline code that deletes a file is modelled as an `rm`, which the agent never typed.
    while run and run.origin and run.program != "git":
        run = run.origin
    return f"`{label(run)}`" if run and run.program else "This call"


def label(run: Run) -> str:
    """The program's name for a message, with the subcommand of a version control system."""
    subcommand = run.operands[:1] if run.family in ("git", "hg", "jj", "svn") else ()
    return " ".join([run.program, *subcommand])[:60]

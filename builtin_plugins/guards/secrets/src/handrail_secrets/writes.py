"""Stops credentials in what a call would write, and in the call's own text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from handrail import Change, Context, Finding, Run, Script, Send, Verdict, Write
from handrail_kit.file_classes import may_be_secret_file
from handrail_secrets import CONFIG_FILE, IGNORE_FILE, detect, files, flow, known_values
from handrail_secrets.findings import finding
from handrail_secrets.leaks import Leak
from handrail_secrets.scanner import ADVICE, Scanner, is_doubtful

MOST_TRACED = 200
_SUPPRESSION_FILES = (CONFIG_FILE, IGNORE_FILE, ".handrail-baseline.json")


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _suppression(what: str) -> Finding:
    message = f"{what} would hide findings from the secret scanner."
    return finding("suppression", message, "That is for a person to decide.")


def leak_finding(rule: str, message: str, leaks: list[Leak], scanner: Scanner) -> Finding:
    advice = ADVICE
    if scanner.untrusted:
        advice += f" {scanner.untrusted[0].name} counts only after a person runs `handrail trust`."
    found = finding(rule, message, advice, (f"{x.name}:{x.line}: {x.kind}" for x in leaks))
    # A value from this project's environment is real, wherever it is put.
    real = {value.encode(errors="replace") for value in scanner.context.once(known_values.nearby)}
    if all(is_doubtful(leak) and leak.value not in real for leak in leaks):
        return replace(found, verdict=Verdict.WARN, advice=f"If it is a real one: {advice}")
    return found


def check_changes(context: Context) -> Iterator[Finding]:
    written = [change for change in context.changes if not change.deleted]
    if written and (problem := context.once(Scanner).problem):
        yield finding("config", problem.message, problem.hint)
    for change in written:
        by_git = all(effect.origin and effect.origin.program == "git" for effect in change.effects)
        if by_git and not any(isinstance(e, Write) and e.text for e in change.effects):
            continue  # Git only restores what the repository already holds.
        if change.path.name in _SUPPRESSION_FILES and (change.after is None or change.added):
            yield _suppression(f"Adding to {context.name(change.path)}")
        elif not change.is_copy:  # A copy of a secret file is judged as a read.
            yield from _check_content(change, context)


def _earlier(change: Change) -> str:
    sources = (e.source for e in change.effects if isinstance(e, Write) and e.source)
    return "\n".join([change.before, *(Change(source).before for source in sources)])


def _check_content(change: Change, context: Context) -> Iterator[Finding]:
    scanner, name = context.once(Scanner), context.name(change.path)
    after = change.after
    data = _bytes("\n".join(line for _, line in change.added) if after is None else after)
    leaks = scanner.leaks(name, data)
    if not (leaks or detect.MASK in data):
        return
    before = _bytes(_earlier(change))
    old = scanner.leaks(name, before)
    adds_mask = after is not None and data.count(detect.MASK) > before.count(detect.MASK)
    if adds_mask and _values(old) - _values(leaks):
        message = f"This would replace a value in {name} with the mask that you were shown for it."
        yield finding("masked", message, "Edit around that line instead of rewriting it.")
    yield from _check_new_leaks(change, leaks, old, context)


def _values(leaks: Iterable[Leak]) -> set[bytes]:
    return {leak.value for leak in leaks}


def _check_new_leaks(
    change: Change, leaks: list[Leak], old: list[Leak], context: Context
) -> Iterator[Finding]:
    scanner, name = context.once(Scanner), context.name(change.path)
    known, allowed = _values(old), _values(leak for leak in old if leak.allowed_inline)
    new = [leak for leak in leaks if leak.value not in known and not leak.allowed_inline]
    hidden = [leak for leak in leaks if leak.allowed_inline and leak.value not in allowed]
    if not (new or hidden) or files.may_hold_credentials(change.path, context):
        return
    if new and may_be_secret_file(change.path.as_posix()):
        message = f"This would write a credential into {name}, which git does not ignore."
        advice = "Add it to .gitignore first."
        if files.is_tracked(change.path, context):
            advice = "Git tracks this file. Append the value to a git-ignored env file instead."
        yield finding("write", message, advice)
    elif new:
        yield leak_finding("write", f"This would write a credential into {name}.", new, scanner)
    else:
        yield _suppression(f"A new `gitleaks:allow` in {name}")


def check_call(context: Context) -> Iterator[Finding]:
    tool = context.event.tool
    if not tool or tool.kind in ("read", "write", "internal"):
        return
    text = tool.command if tool.kind == "shell" and tool.command else "\n".join(_texts(tool.input))
    if "--write-baseline" in text and any(map(_writes_baseline, context.effects_of(Run))):
        yield _suppression("A new baseline")
    data = _bytes(text)
    if not detect.find(data):
        return
    scanner = context.once(Scanner)
    distinct = list({leak.value: leak for leak in scanner.leaks("(call)", data)}.values())
    leaks = [leak for leak in distinct[:MOST_TRACED] if not _excused(leak, context)]
    if kinds := ", ".join(sorted({leak.kind for leak in leaks if not leak.allowed_inline})):
        rule, what = ("command", "command") if tool.kind == "shell" else ("upload", "tool's input")
        advice = 'Keep it in the environment or a git-ignored .env, and refer to it as "$NAME".'
        message = f"The {what} holds a credential ({kinds})."
        yield finding(rule, message, advice)
    elif leaks:
        yield _suppression("This `gitleaks:allow`")


def _texts(arguments: object) -> Iterator[str]:
    """Each argument with its name, which may be all that marks a value as a secret."""
    if isinstance(arguments, dict):
        for name, value in arguments.items():
            yield from [f"{name}: {value}"] if isinstance(value, str) else _texts(value)
    elif isinstance(arguments, list):
        for value in arguments:
            yield from _texts(value)
    elif isinstance(arguments, str):
        yield arguments


def _writes_baseline(run: Run) -> bool:
    return any(word.startswith("--write-baseline") for word in run.args) and "scan" in run.args


def _excused(leak: Leak, context: Context) -> bool:
    """Whether the value only goes into files, which are checked anyway, or to a local server."""
    value = leak.value.decode("utf-8", "replace")
    sends = context.effects_of(Send)
    if sends and all(map(flow.is_local, sends)) and leak.kind in (*detect.VENDORLESS, "jwt"):
        return True
    writers = _file_writers(context)
    holders = (
        run
        for run in context.effects_of(Run)
        if any(value in word for word in (*run.args, *run.env.values(), run.stdin or ""))
    )
    return all(run in writers for run in holders) and any(
        _is_judged(value, change, context) for change in context.changes
    )


def _file_writers(context: Context) -> set[Run]:
    """The programs that are known to put their input into files and nowhere else."""
    writers = {w.origin for w in context.effects_of(Write) if w.origin and w.mode != "metadata"}
    writers |= {source for writer in writers for source in writer.piped_from}
    interpreters = {script.origin for script in context.effects_of(Script)}
    senders = {send.origin for send in context.effects_of(Send)}
    return {run for run in writers if (run.described or run in interpreters) and run not in senders}


def _is_judged(value: str, change: Change, context: Context) -> bool:
    """Whether the check of this change sees the value, or the file may hold credentials anyway."""
    written = (e.text or "" for e in change.effects if isinstance(e, Write))
    texts = (change.before, change.after or "", *written)
    return any(value in text for text in texts) or files.may_hold_credentials(change.path, context)

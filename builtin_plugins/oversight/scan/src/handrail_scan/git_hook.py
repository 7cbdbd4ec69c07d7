"""`handrail git-hook`: a marked block in the repository's pre-commit hook."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

import click

from handrail import Check, Context, HandrailError, Registry, lazy_pattern
from handrail.cli import Invocation, Result, check_lines, plain
from handrail.state import write_atomic
from handrail_scan.scanning import listing_for, scan_listing

START, END = "# >>> handrail", "# <<< handrail"
NEW_FILE = "#!/bin/sh\n"
_BLOCK = lazy_pattern(rf"^{START}(.*?)\r?\n.*?^{END}(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_CREATED, _WRAPS = " (made this file)", " (runs pre-commit.before-handrail)"
_MISSING = "Handrail is not installed, so this commit was not scanned."


@click.group("git-hook")
def git_hook() -> None:
    """Scan what is staged before each commit."""


def _hook_file(context: Context) -> Path:
    if not (repo := context.repo):
        raise HandrailError("no_repository", "This is not a git repository.", "Run `git init`.")
    query = ("config", "-z", "--show-scope", "--path", "--get-all", "core.hooksPath")
    fields = repo.text(*query, ok=(0, 1)).split("\0")
    # Handrail's own calls to git turn hooks off, in the scope `command`.
    settings = [
        pair for pair in zip(fields[::2], fields[1::2], strict=False) if pair[0] != "command"
    ]
    if not settings:
        return repo.common_dir / "hooks" / "pre-commit"
    scope, folder = settings[-1][0], repo.root / settings[-1][1]
    if scope in ("global", "system") and not folder.is_relative_to(repo.root):
        raise HandrailError(
            "shared_hooks",
            f"The hooks in {folder} serve all of your repositories.",
            "To scan in all of them, add `handrail git-hook run` to its pre-commit file.",
        )
    # husky regenerates `.husky/_`, whose scripts run those in the folder above.
    return (folder.parent if folder.name == "_" else folder) / "pre-commit"


def _block(note: str, shared: bool) -> str:
    """Return the shell code that runs the scan.

    A `shared` hook is committed, so it finds Handrail on PATH. A private hook tries this
    installation first.
    """
    python = shlex.quote(Path(sys.executable).as_posix())
    own = f"[ -x {python} ] && {python} -Pc 'import handrail' 2>/dev/null"
    ways = [] if shared else [(own, f"{python} -Pm handrail")]
    ways.append(("command -v handrail >/dev/null 2>&1", "handrail"))
    tries = "el".join(f"if {test}; then\n  {run} git-hook run || exit 1\n" for test, run in ways)
    earlier = '"$0.before-handrail"'
    onward = f'[ ! -x {earlier} ] || exec {earlier} "$@"\n' if note == _WRAPS else ""
    return f"{START}{note}\n{tries}else\n  echo '{_MISSING}' >&2\nfi\n{onward}{END}\n"


def _remove_block(path: Path) -> bool:
    text = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    if not (block := _BLOCK.search(text)):
        return False
    rest = text[: block.start()] + text[block.end() :]
    if block[1] == _WRAPS:
        _set_aside(path).replace(path)
    elif block[1] == _CREATED and rest == NEW_FILE:
        path.unlink()
    else:
        write_atomic(path, os.fsencode(rest))
    return True


def left_behind(context: Context) -> list[Check]:
    """Say so if the pre-commit hook still runs Handrail, which `handrail uninstall` leaves."""
    try:
        path = _hook_file(context)
    except HandrailError:
        return []
    if not (path.is_file() and _BLOCK.search(os.fsdecode(path.read_bytes()))):
        return []
    message = f"{context.name(path)} still runs Handrail before each commit."
    return [Check("git hook", "info", message, "Run `handrail git-hook uninstall`.")]


def _set_aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.before-handrail")


@git_hook.command()
@click.pass_obj
def install(invocation: Invocation) -> Result:
    """Add the scan to the pre-commit hook, keeping whatever the hook already does."""
    context = invocation.context
    path = _hook_file(context)
    assert context.repo
    shared = not path.is_relative_to(context.repo.common_dir)
    _remove_block(path)
    text = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    shebang = text.partition("\n")[0] + "\n" if text.startswith("#!") else ""
    is_shell = re.search(r"\b(ba|da|z|k)?sh\b", shebang) if shebang else "\0" not in text
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, os.fsencode(NEW_FILE + _block(_CREATED, shared)), 0o755)
    elif is_shell and not path.is_symlink() and (shared or os.access(path, os.X_OK)):
        # The block goes first, because a hook often ends with `exec` or `exit`.
        write_atomic(path, os.fsencode(shebang + _block("", shared) + text[len(shebang) :]))
    else:
        path.replace(_set_aside(path))
        write_atomic(path, os.fsencode(NEW_FILE + _block(_WRAPS, shared)), 0o755)
    return Result({"path": path}, f"{context.name(path)} now scans what is staged.")


@git_hook.command()
@click.pass_obj
def uninstall(invocation: Invocation) -> Result:
    """Remove the scan, and restore the pre-commit hook to what it was before."""
    path = _hook_file(invocation.context)
    removed = _remove_block(path)
    verb = "Removed Handrail from" if removed else "Handrail was not in"
    return Result({"path": path, "removed": removed}, f"{verb} {invocation.context.name(path)}.")


@git_hook.command()
@click.pass_obj
def run(invocation: Invocation) -> Result:
    """Scan what is staged, and show other plugins' warnings about it. The git hook runs this."""
    listing = listing_for(invocation.context)
    context = listing.context
    listing.staged()
    report = scan_listing(listing, None, invocation.shows_progress)
    notes = [check for check in Registry(context).health("commit") if check.status != "ok"]
    lines = [check_lines(notes)] if notes else []
    if report.shown:
        lines.append(Registry(context).format("terminal").render(report))
    return Result({**plain(report), "notes": notes}, "\n".join(lines), report.failed)

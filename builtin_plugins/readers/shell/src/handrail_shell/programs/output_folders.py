"""Readers for scaffolders and builders, which empty a folder before they fill it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from handrail import Unknown, lazy_pattern
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES, TooMany
from handrail_shell.patterns import matches
from handrail_shell.values import Chosen, derived, unknown_paths_in

_FOLDER = r"(out|output|dest|destination|dist|target|build|site)"
_EMPTYING_OPTION = lazy_pattern(
    rf"(?i)--((empty|clean|clear|delete|wipe)-?{_FOLDER}.*|{_FOLDER}-?clean|clean|clear)"
)
_FOLDER_OPTION = lazy_pattern(rf"(?i)--{_FOLDER}(-?(dir|directory|path|folder))?")
_SWITCHED_OFF = ("false", "no", "ignore", "0")


def by_table(call: Call) -> None:
    """A program whose entry says with `empties` when it empties its output folder."""
    entry = call.entry
    options = () if isinstance(entry.empties, bool) else entry.empties
    if not call.holds(entry.empties) or call.value(*options) in _SWITCHED_OFF:
        return
    if call.has(*entry.empties_unless):
        return
    folders = call.values(*entry.output_folder)[-1:] if entry.output_folder else call.operands
    for folder in folders:
        _empty(call, folder, entry.spares)


def by_option_names(call: Call) -> None:
    """A program without an entry, whose options say that it empties a folder."""
    if call.program.startswith("create-") and call.has("--overwrite", "--override"):
        args = call.argv[1:]
        values = {value for option, value in pairwise(args) if option in ("--template", "-t")}
        for folder in [word for word in call.operands if word not in values][:1]:
            _empty(call, folder, [".git"])
    elif any(map(_EMPTYING_OPTION.fullmatch, call.flags)):
        for word, following in pairwise([*call.argv[1:], ""]):
            option, equals, value = word.partition("=")
            if _FOLDER_OPTION.fullmatch(option):
                _empty(call, derived(word, value) if equals else following, [])


def _empty(call: Call, folder: str, spared: Sequence[str]) -> None:
    """Record the deletion of everything in a folder, except the names that match `spared`."""
    if isinstance(folder, Unknown):
        call.delete(folder, recursive=True)  # Unlike `rm -r $X/*`, an empty name is not the root.
    elif call.state.remote:
        call.delete(unknown_paths_in(folder), recursive=True)
    elif call.is_folder(folder):
        for name in _entries(call, folder):
            if not any(matches(posixpath.basename(name), pattern) for pattern in spared):
                call.delete(name, recursive=True)


def _entries(call: Call, folder: str) -> list[str]:
    with suppress(TooMany):
        names = call.disk.names(call.on_disk(folder) or "")
        if len(names) <= MATCHES:
            return [Chosen(posixpath.join(folder, name)) for name in names]
    return [unknown_paths_in(folder)]


def vite(call: Call) -> None:
    """Even without `--emptyOutDir`, Vite empties an output folder that is inside the project."""
    folder = call.value("--outDir") or ""
    is_inside = (call.on_disk(folder) or "").startswith(f"{call.cwd}/")
    if is_inside and not call.has("--emptyOutDir", "--no-emptyOutDir"):
        _empty(call, folder, call.entry.spares)
    elif "false" not in call.operands:
        by_table(call)

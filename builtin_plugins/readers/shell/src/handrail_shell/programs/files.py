"""Readers for programs that copy, move, link, make and change files."""

from __future__ import annotations

import os
import posixpath
from contextlib import suppress
from itertools import islice

from handrail import Unknown
from handrail_kit.paths import is_absolute
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES, TooMany
from handrail_shell.patterns import MAGIC, matches
from handrail_shell.programs.general import by_table
from handrail_shell.recorder import with_fresh_name
from handrail_shell.state import Outcome
from handrail_shell.values import Chosen, Stream, assignments, join, unknown_paths_in, unresolved


def name_in_folder(folder: str, source: str) -> str:
    """The name that a file gets when it is put in a folder."""
    name = posixpath.basename(source.rstrip("/"))
    name = unresolved(name) if isinstance(source, Unknown) else str(name)
    return join([folder, "" if folder.endswith("/") else "/", name])


def _pairs(call: Call) -> list[tuple[str, str]]:
    """Each source of a copy or a move, with its destination."""
    folder = call.value("-t", "--target-directory")
    *sources, target = [*call.operands, folder] if folder else call.operands or [""]
    is_folder = len(sources) > 1 or target.endswith("/") or call.is_folder(target)
    inside = folder or (is_folder and not call.has("-T", "--no-target-directory"))
    call.budget.spend(len(sources) * len(target))
    return [(source, name_in_folder(target, source) if inside else target) for source in sources]


def _is_kept(call: Call, target: str) -> bool:
    """Whether an option such as `-n` keeps an existing target from being replaced."""
    keeps = call.has("-n", "--no-clobber", "--ignore-existing") or call.value("--update") == "none"
    return keeps and call.exists(target)


def copy(call: Call) -> None:
    if call.program == "install" and call.has("-d", "--directory"):
        mkdir(call)
        return
    for source, target in _pairs(call):
        if call.is_folder(source) or not _is_kept(call, target):
            copy_one(call, source, target, recursive=call.holds(call.entry.recursive))


def copy_one(
    call: Call, source: str, target: str, *, recursive: bool, exclude: tuple[str, ...] = ()
) -> None:
    folder = recursive and call.is_folder(source)
    content = call.input(source, recursive=folder, exclude=exclude)
    if target in ("/dev/stdout", "/dev/stderr", "/dev/tty"):
        call.add_to_output(content)
    elif folder and call.is_folder(target):
        try:
            _merge(call, source, target, exclude, len(call.shell.effects) + MATCHES)
        except TooMany:
            call.write(unknown_paths_in(target), recursive=True)
    else:
        _put(call, source, target, content, recursive=folder)


def _put(call: Call, source: str, target: str, content: Stream, **fields: bool) -> None:
    """Record the write to the target of a copy or a move.

    `filter f > tmp && mv tmp f` counts as an edit of `f`. Restoring git's copy of `f` does not.
    """
    path = call.path(call.locate(target))
    reads = [read for stream in islice(content.upstream(), 64) for read in stream.reads]
    own = [read.get("origin") for read in reads if read.get("path") == path and read.get("origin")]
    if path and own and content.file is None and all(run.get("program") != "git" for run in own):
        result = content.text if type(content.text) is str else None
        call.write(target, content, "edit", edit=lambda _: result, **fields)
    else:
        origin = content.file or call.on_disk(source)
        call.write(target, content, "replace", source=call.path(origin), **fields)


def _merge(call: Call, source: str, target: str, exclude: tuple[str, ...], most: int) -> None:
    """Copying onto a folder that exists changes only the entries that the source has."""
    origin = call.locate(source) or ""
    if origin == call.locate(target):
        return
    for name in call.disk.names(origin):
        there, folder = f"{target}/{name}", call.disk.kind(f"{origin}/{name}") == "d"
        if len(call.shell.effects) > most:
            raise TooMany
        if any(matches(name, pattern) for pattern in exclude):
            continue
        if folder and call.is_folder(there):
            _merge(call, f"{source}/{name}", there, exclude, most)
        elif not _is_kept(call, there):
            call.write(there, call.disk.content(f"{origin}/{name}"), recursive=folder)


def move(call: Call) -> None:
    for source, target in _pairs(call):
        old, new = call.locate(source, follow=False), call.locate(target, follow=False)
        if _is_kept(call, target) or (old and old == new):
            continue
        folder = call.is_folder(source)
        content = call.disk.content(old) if old and not call.state.remote else Stream()
        _put(call, source, target, content, recursive=folder, follow=False)
        if folder and old and new:
            call.disk.move_folder(old, new)
        spelled = posixpath.join(call.cwd or "/", target)
        call.delete(source, recursive=folder, moved_to=call.path(new or spelled))


def link(call: Call) -> None:
    pairs = _pairs(call) or [(word, name_in_folder(".", word)) for word in call.operands[:1]]
    if call.has("-n", "-h", "--no-dereference") and len(call.operands) == 2:
        last = call.operands[1]
        if call.locate(last) != call.locate(last, follow=False):
            pairs = [(call.operands[0], last)]
    for source, target in pairs:
        if call.exists(target) and not call.has("-f", "--force"):
            continue
        path = call.locate(target, follow=False)
        symbolic = call.has("-s", "--symbolic") and not call.has("-r", "--relative")
        beside = [posixpath.dirname(path)] if path and symbolic and not is_absolute(source) else []
        pointed = call.locate(join([*beside, source], "/"))
        call.write(target, follow=False, source=call.path(pointed))
        if path and pointed and not call.state.remote:
            call.disk.make(path, link=pointed)


def mkdir(call: Call) -> Outcome | None:
    """Making a new folder is assumed to work, so that `mkdir d && cd d` ends in one directory."""
    call.output.text = ""
    works = call.has("-p", "--parents") or not any(map(call.exists, call.operands))
    for word in call.operands:
        call.write(word, mode="metadata")
        path, missing = call.on_disk(with_fresh_name(word)), 0
        while path and not call.disk.exists(path):
            missing += 1
            call.disk.make(path)
            path = posixpath.dirname(path)
        parent_there = missing < 2 or call.has("-p", "--parents")
        made_here = path in call.disk.folders or call.disk.allows(path or "", os.W_OK)
        works = works and parent_there and made_here
    return Outcome(call.state, None) if works and call.program == "mkdir" else None


def remove(call: Call) -> Outcome | None:
    """`rm -rf` of a writable folder is assumed to work, as in `rm -rf d && mkdir d && cd d`."""
    by_table(call)
    paths = (call.on_disk(word, follow=False) for word in call.operands)
    own = (path and _is_removable(call, path) for path in paths)
    works = call.has("-f", "--force") and call.holds(call.entry.recursive) and all(own)
    return Outcome(call.state, None) if works else None


def _is_removable(call: Call, path: str) -> bool:
    return not call.shell.context.observe(os.path.lexists, path) or call.disk.allows(path, os.W_OK)


def remove_matching(call: Call) -> None:
    """`rimraf` and its relatives expand patterns themselves. One that starts with `!` spares."""
    spared = [word[1:] for word in call.operands if word.startswith("!")]
    for word in call.operands:
        for name in _matching_names(call, word):
            if not any(matches(name, pattern) for pattern in spared):
                call.delete(name, recursive=True)


def _matching_names(call: Call, word: str) -> list[str]:
    if MAGIC.search(word) and call.on_disk(word) and not call.exists(word):
        with suppress(TooMany):
            return [Chosen(name) for name in call.disk.glob(call.cwd or "/", word)]
    return [word]


def touch(call: Call) -> None:
    for word in call.operands:
        call.write(word, mode="metadata")
        if (path := call.on_disk(word)) and not call.exists(word):
            call.disk.make(path, Stream(""))


def chmod(call: Call) -> None:
    """The first operand is the mode, unless the mode looks like an option, as `-x` does."""
    has_mode = not call.has("--reference", "-x", "-w", "-r")
    files = call.operands[1:] if has_mode else call.operands
    for word in files:
        call.write(word, mode="metadata", recursive=call.holds(call.entry.recursive))


def truncate(call: Call) -> None:
    for word in call.operands:
        call.write(word, Stream("" if call.value("-s", "--size") == "0" else None))


def dd(call: Call) -> None:
    given = assignments(call.operands)
    content = call.input(given.get("if", "-"))
    if given.keys() & {"count", "skip", "seek"}:
        content = Stream(sources=[content])
    if given.get("of", "/dev/stdout") == "/dev/stdout":
        call.set_output([content])
    else:
        appends = "append" in given.get("oflag", "")
        call.write(given["of"], content, "append" if appends else "replace")

"""rsync, scp, syncs with buckets, and archives."""

from __future__ import annotations

import posixpath
import re
from collections import deque

from handrail import Delete, Unknown, lazy_pattern
from handrail_kit.locations import is_temporary
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES, WORD, TooMany
from handrail_shell.patterns import matches
from handrail_shell.programs.files import copy_one, into
from handrail_shell.programs.network import upload
from handrail_shell.table import Arguments
from handrail_shell.values import Chosen, Stream, derived, join, somewhere_in

_REMOTE = lazy_pattern(r"(?:\w+://)?([^/:]{2,}|[^/:A-Z]):(.*)", re.DOTALL)
_SUFFIXES = {"gzip": ".gz", "gunzip": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2"}


def copy(call: Call) -> None:
    """`rsync` and `scp`."""
    if len(call.operands) < 2:
        return
    *sources, target = call.operands
    recursive, exclude = call.holds("recursive"), _excluded(call)
    deletes = recursive and any(f.startswith("--del") and "lay-" not in f for f in call.flags)
    if remote := _REMOTE.fullmatch(target):
        local = [source for source in sources if not _REMOTE.fullmatch(source)]
        call.send(remote[1], "PUT", [], _read_whole(call, local, exclude))
        if deletes:
            _delete_there(call, remote[1], _destination(sources[0], remote[2] or "~"))
        return
    spared = () if call.has("--delete-excluded") else exclude
    for source in sources:
        call.budget.spend((len(target) + WORD) * (len(sources) if deletes else 1))
        far = _REMOTE.fullmatch(source)
        name = derived(source, far[2]) if far else source
        folder = call.is_folder(source) or name.endswith("/")
        inside = folder or len(sources) > 1 or target.endswith("/") or call.is_folder(target)
        there = _destination(name, target) if inside else target
        if deletes and (folder or far or not call.exists(source)):
            merged = [each for each in sources if _destination(each, target) == there]
            _delete_extra(call, merged or [source], there, spared)
        if far:
            call.send(far[1], "GET", [], [])
            call.write(somewhere_in(there) if call.is_folder(there) else there)
        else:
            copy_one(call, source, there, recursive=recursive, exclude=exclude)
        if call.has("--remove-source-files") and not far:
            call.delete(source, recursive=folder, moved_to=call.path(call.locate(there)))


def sync(call: Call) -> None:
    """`aws s3 sync` and its kind. What they delete in a bucket is for the rule packs."""
    option = call.spec.entry["deletes"]
    # The value of an option that the table lacks may stand beside the target.
    targets = call.operands[1:]
    is_local = not any("://" in word for word in targets)
    if is_local and call.has(option) and call.value(option) != "false":
        for target in targets:
            _delete_extra(call, call.operands[:1], target, ())
    else:
        upload(call)


def _destination(source: str, target: str) -> str:
    return target if source.endswith(("/", "/.")) or source == "." else into(target, source)


def _excluded(call: Call) -> tuple[str, ...]:
    listed = [call.disk.text(call.input(name)) or "" for name in call.values("--exclude-from")]
    patterns = call.values("--exclude") + [line for text in listed for line in text.splitlines()]
    patterns += [rule[2:] for rule in call.values("-f", "--filter") if rule[:2] in ("- ", "P ")]
    call.budget.spend(WORD * len(patterns) * len(call.operands))
    return tuple(re.sub(r"^\.?/|/\**$", "", pattern) for pattern in patterns if pattern)


def _read_whole(call: Call, words: list[str], exclude: tuple[str, ...]) -> list[Stream]:
    return [call.read(word, recursive=call.is_folder(word), exclude=exclude) for word in words]


def _delete_there(call: Call, host: str, folder: str) -> None:
    within = call.path(folder) if folder.startswith("/") else None
    spelled = f"{folder.rstrip('/')}/*"
    sweep = {"recursive": True, "bulk": True}
    call.note(Delete, remote=host, path=None, spelled=spelled, within=within, **sweep)


def _delete_extra(call: Call, sources: list[str], target: str, spared: tuple[str, ...]) -> None:
    """What the target holds and no source does."""
    if isinstance(target, Unknown) or not all(map(call.is_folder, sources)):
        call.delete(somewhere_in(target), recursive=True)
        return
    extra: list[str] = []
    pending = [""] if call.is_folder(target) else []
    try:
        while pending:
            folder = pending.pop()
            for name in call.disk.names(call.locate(f"{target}/{folder}") or ""):
                inner = folder + name
                if any(matches(name, pattern) or matches(inner, pattern) for pattern in spared):
                    continue
                if not any(call.exists(f"{source}/{inner}") for source in sources):
                    extra.append(Chosen(posixpath.join(target, inner)))
                elif call.disk.kind(call.locate(f"{target}/{inner}", follow=False) or "") == "d":
                    pending.append(f"{inner}/")
            if len(extra) > MATCHES:
                raise TooMany
    except TooMany:
        extra = [somewhere_in(target)]
    for name in extra:
        call.delete(name, recursive=True)


def tar(call: Call) -> None:
    words = list(call.argv[1:])
    if words and words[0].isalpha():  # `tar czf out.tgz` has its values in the letters' order.
        letters, rest, words = words[0], deque(words[1:]), []
        for option in (f"-{letter}" for letter in letters):
            words += [option, rest.popleft()] if option in call.spec.values and rest else [option]
        words += rest
    given = Arguments(call.spec, words)
    call.flags, call.arguments = given.flags, given
    archive, folder = call.value("-f", "--file") or "-", call.value("-C", "--directory") or "."
    if call.has("-c", "--create", "-r", "--append", "-u", "--update"):
        call.budget.spend(len(folder) * len(given.operands))
        members = [
            m if m[:1] == "/" or folder == "." else join([folder, "/", m]) for m in given.operands
        ]
        _pack(call, archive, members, call.values("--exclude"), call.has("--remove-files"))
    elif call.has("-x", "--extract", "--get") and not call.has("-O", "--to-stdout"):
        call.input(archive)
        call.write(somewhere_in(folder), recursive=True)


def _pack(call: Call, archive: str, members: list[str], exclude: list[str], moves: bool) -> None:
    left_out = tuple(re.sub(r"^\./|/\**$", "", pattern) for pattern in exclude)
    streams = _read_whole(call, members, left_out)
    if archive == "-":
        call.pass_on(*streams)
    else:
        call.write(archive, Stream(sources=streams))
    path = call.path(call.locate(archive)) if moves and archive != "-" else None
    lasting = path if path and not is_temporary(call.shell.context, path) else None
    for member in members if moves else ():
        call.delete(member, recursive=True, moved_to=lasting)


def zip_files(call: Call) -> None:
    if call.operands:
        _pack(call, call.operands[0], call.operands[1:], call.rest, call.has("-m", "--move"))


def unzip(call: Call) -> None:
    for archive in call.operands[:1]:
        call.input(archive)
        if not call.has("-l", "-t", "-p", "-c", "-v", "-Z"):
            call.write(somewhere_in(call.value("-d") or "."), recursive=True)


def compress(call: Call) -> None:
    """gzip and its kind put one file in the place of another."""
    if call.has("-c", "--stdout") or not call.operands:
        call.pass_on(*call.inputs(call.operands))
        return
    expands = "un" in call.program or call.has("-d", "--decompress")
    for word in call.operands:
        suffix = _SUFFIXES.get(call.program, ".xz")
        target = derived(word, posixpath.splitext(word)[0] if expands else word + suffix)
        call.write(target, Stream(sources=[call.input(word)]))
        if not call.has("-k", "--keep"):
            call.delete(word, moved_to=call.path(call.locate(target) or "/"))

"""Readers for rsync, scp, syncs with buckets, and archivers."""

from __future__ import annotations

import posixpath
import re
from collections import deque

from handrail import Delete, Unknown, Write, lazy_pattern
from handrail_kit.locations import is_temporary
from handrail_kit.observing import forbid_reuse
from handrail_kit.paths import is_absolute
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES, WORD, TooMany
from handrail_shell.patterns import matches
from handrail_shell.programs.files import copy_one, name_in_folder
from handrail_shell.programs.network import upload
from handrail_shell.recorder import WINDOWS_PATH
from handrail_shell.values import Chosen, Stream, derived, join, unknown_paths_in

_REMOTE = lazy_pattern(r"(?:\w+://)?([^/:]{2,}|[^/:A-Z]):(.*)", re.DOTALL)
_SWITCH = lazy_pattern(r"//?([A-Za-z]{1,9})\+?(:.*)?")
_SUFFIXES = {"gzip": ".gz", "gunzip": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2"}


def copy(call: Call) -> None:
    """`rsync` and `scp`."""
    if len(call.operands) < 2:
        return
    *sources, target = call.operands
    recursive, exclude = call.holds(call.entry.recursive), _excluded(call)
    deletes = recursive and any(f.startswith("--del") and "lay-" not in f for f in call.flags)
    if remote := _REMOTE.fullmatch(target):
        local = [source for source in sources if not _REMOTE.fullmatch(source)]
        call.send(remote[1], "PUT", [], _read_whole(call, local, exclude))
        if not call.has("--ignore-existing", "-b", "--backup", "--backup-dir"):
            _replace_there(call, remote[1], local, remote[2] or "~/")
        if deletes:
            _delete_there(call, remote[1], _destination(sources[0], remote[2] or "~"))
        return
    for source in sources:
        call.budget.spend((len(target) + WORD) * (len(sources) if deletes else 1))
        _copy_here(call, source, exclude, deletes=deletes)


def _copy_here(call: Call, source: str, exclude: tuple[str, ...], *, deletes: bool) -> None:
    """Record the copy of one source to a target on this machine."""
    target, has_several = call.operands[-1], len(call.operands) > 2
    remote = _REMOTE.fullmatch(source)
    name = derived(source, remote[2]) if remote else source
    is_folder = call.is_folder(source) or name.endswith("/")
    goes_inside = is_folder or has_several or target.endswith("/") or call.is_folder(target)
    there = _destination(name, target) if goes_inside else target
    if deletes and (is_folder or remote or not call.exists(source)):
        merged = [each for each in call.operands[:-1] if _destination(each, target) == there]
        spared = () if call.has("--delete-excluded") else exclude
        _delete_extra(call, merged or [source], there, spared)
    if remote:
        call.send(remote[1], "GET", [], [])
        call.write(unknown_paths_in(there) if call.is_folder(there) else there)
        return
    copy_one(call, source, there, recursive=call.holds(call.entry.recursive), exclude=exclude)
    if call.has("--remove-source-files"):
        call.delete(source, recursive=is_folder, moved_to=call.path(call.locate(there)))


def sync(call: Call) -> None:
    """Commands such as `aws s3 sync`. The rule packs judge what they delete in a bucket."""
    options = call.entry.deletes
    # An option that the table lacks may leave its value here, so each word may be the target.
    targets = call.operands[1:]
    is_local = not any("://" in word for word in targets)
    if is_local and call.has(*options) and call.value(*options) != "false":
        for target in targets:
            _delete_extra(call, call.operands[:1], target, ())
    else:
        upload(call)


def _destination(source: str, target: str) -> str:
    return (
        target if source.endswith(("/", "/.")) or source == "." else name_in_folder(target, source)
    )


def _excluded(call: Call) -> tuple[str, ...]:
    listed = [call.disk.text(call.input(name)) or "" for name in call.values("--exclude-from")]
    patterns = call.values("--exclude") + [line for text in listed for line in text.splitlines()]
    patterns += [rule[2:] for rule in call.values("-f", "--filter") if rule[:2] in ("- ", "P ")]
    call.budget.spend(WORD * len(patterns) * len(call.operands))
    return tuple(re.sub(r"^\.?/|/\**$", "", pattern) for pattern in patterns if pattern)


def _read_whole(call: Call, words: list[str], exclude: tuple[str, ...]) -> list[Stream]:
    return [call.read(word, recursive=call.is_folder(word), exclude=exclude) for word in words]


def _replace_there(call: Call, host: str, sources: list[str], target: str) -> None:
    """Record the files that an upload replaces. A target without a dot is taken for a folder."""
    is_folder = len(sources) > 1 or "." not in posixpath.basename(target).rstrip(".")
    for source in sources:
        if not call.is_folder(source) and not source.endswith("/"):
            call.budget.spend(len(target))
            name = name_in_folder(target, source) if is_folder else target
            path = call.path(posixpath.normpath(name)) if is_absolute(name) else None
            call.record(Write, remote=host, path=path, spelled=name, mode="replace")


def _delete_there(call: Call, host: str, folder: str) -> None:
    within = call.path(folder) if is_absolute(folder) else None
    spelled = f"{folder.rstrip('/')}/*"
    sweep = {"recursive": True, "bulk": True}
    call.record(Delete, remote=host, path=None, spelled=spelled, within=within, **sweep)


def _delete_extra(call: Call, sources: list[str], target: str, spared: tuple[str, ...]) -> None:
    """Record the deletion of everything in the target that no source has."""
    if isinstance(target, Unknown) or not all(map(call.is_folder, sources)):
        call.delete(unknown_paths_in(target), recursive=True)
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
        extra = [unknown_paths_in(target)]
    for name in extra:
        call.delete(name, recursive=True)


def tar(call: Call) -> None:
    words = list(call.argv[1:])
    if words and words[0].isalpha():  # `tar czf out.tgz` has its values in the letters' order.
        letters, rest, words = words[0], deque(words[1:]), []
        for option in (f"-{letter}" for letter in letters):
            words += (
                [option, rest.popleft()]
                if option in call.entry.value_options and rest
                else [option]
            )
        words += rest
    given = call.sort(call.entry, words)
    call.flags, call.arguments = given.flags, given
    archive, folder = call.value("-f", "--file") or "-", call.value("-C", "--directory") or "."
    if call.has("-c", "--create", "-r", "--append", "-u", "--update"):
        call.budget.spend(len(folder) * len(given.operands))
        members = [
            m if is_absolute(m) or folder == "." else join([folder, "/", m]) for m in given.operands
        ]
        _pack(call, archive, members, call.values("--exclude"), call.has("--remove-files"))
    elif call.has("-x", "--extract", "--get") and not call.has("-O", "--to-stdout"):
        call.input(archive)
        call.write(unknown_paths_in(folder), recursive=True)


def _pack(call: Call, archive: str, members: list[str], exclude: list[str], moves: bool) -> None:
    left_out = tuple(re.sub(r"^\./|/\**$", "", pattern) for pattern in exclude)
    streams = _read_whole(call, members, left_out)
    if archive == "-":
        call.add_to_output(*streams)
    else:
        call.write(archive, Stream(sources=streams))
    if not moves:
        return
    forbid_reuse(call.shell.context)
    path = call.path(call.locate(archive)) if archive != "-" else None
    kept_in = path if path and not is_temporary(call.shell.context, path) else None
    for member in members:
        call.delete(member, recursive=True, moved_to=kept_in)


def zip_files(call: Call) -> None:
    if call.operands:
        _pack(call, call.operands[0], call.operands[1:], call.rest, call.has("-m", "--move"))


def unzip(call: Call) -> None:
    for archive in call.operands[:1]:
        call.input(archive)
        if not call.has("-l", "-t", "-p", "-c", "-v", "-Z"):
            call.write(unknown_paths_in(call.value("-d") or "."), recursive=True)


def compress(call: Call) -> None:
    """gzip, bzip2 and xz replace each file with a compressed or an expanded one."""
    if call.has("-c", "--stdout") or not call.operands:
        call.add_to_output(*call.inputs(call.operands))
        return
    expands = "un" in call.program or call.has("-d", "--decompress")
    for word in call.operands:
        suffix = _SUFFIXES.get(call.program, ".xz")
        target = derived(word, posixpath.splitext(word)[0] if expands else word + suffix)
        call.write(target, Stream(sources=[call.input(word)]))
        if not call.has("-k", "--keep"):
            call.delete(word, moved_to=call.path(call.locate(target) or "/"))


def robocopy(call: Call) -> None:
    """Windows' `robocopy SOURCE TARGET [FILES] /SWITCHES`. Git Bash doubles a switch's slash."""
    lists: dict[str, list[str]] = {"": []}
    words = lists[""]
    for word in call.argv[1:]:
        if switch := _SWITCH.fullmatch(word):
            words = lists.setdefault(switch[1].lower(), [])
        else:
            is_relative = not WINDOWS_PATH.match(word)
            words.append(derived(word, word.replace("\\", "/")) if is_relative else word)
    if len(lists[""]) < 2 or "l" in lists:
        return
    source, target, *only = lists[""]
    excluded = (*lists.get("xd", ()), *lists.get("xf", ()))
    if lists.keys() & {"mir", "purge"} and "xx" not in lists and set(only) <= {"*", "*.*"}:
        if call.locate(target):
            _delete_extra(call, [source], target, excluded)
        else:
            call.delete(unknown_paths_in(target), recursive=True)
    if not only:
        copy_one(call, source, target, recursive=True, exclude=excluded)
    if "move" in lists and (moved_to := call.path(call.locate(target))):
        call.delete(source, recursive=True, moved_to=moved_to)

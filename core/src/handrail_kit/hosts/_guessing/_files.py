"""Finds the files on this machine that an unknown tool would read, write or delete."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from handrail import Delete, Effect, Read, Write, lazy_pattern
from handrail_kit.hosts._guessing._call import Group, UnknownCall, path_in, texts_of, vocabulary

_PATH_NAME = lazy_pattern(r"\w*(path|file|file_?name)s?|source|destination|include|uri")
_PLAUSIBLE_PATH = lazy_pattern(r"(?!(?!file:)[\w+.-]{2,}://)[^\0\n]{1,1024}")
_TARGET_PREFIXES = ("dest", "new", "to", "target", "remote")


class _Named(NamedTuple):
    argument: str
    spelled: str
    path: Path


def file_effects(call: UnknownCall) -> Iterator[Effect]:
    """The effects on each local path in the call's arguments."""
    if call.tool in vocabulary().equivalents:  # The command says what happens to its files.
        return
    for group in call.groups:
        # Deep inside the body of an API request, a `path` is seldom a file.
        if group.is_top or call.name_says("about_files"):
            paths = list(_local_paths(call, group))
            if call.tool_says("moves") and len(paths) == 2 and not _acts_on_part(call):
                yield from _move(*paths)
                continue
            for named in paths:
                yield from _effects_on(named, call, group)


def _acts_on_part(call: UnknownCall) -> bool:
    return call.tool_says("part_of_file") or bool(call.top.named("symbol"))


def _local_paths(call: UnknownCall, group: Group) -> Iterator[_Named]:
    for name, value in group.values.items():
        if not _PATH_NAME.fullmatch(name) or name in vocabulary().argument_names["symbol"]:
            continue
        for spelled in texts_of(value):
            is_url = spelled.startswith("file://")
            if (name == "uri" and not is_url) or not _PLAUSIBLE_PATH.fullmatch(spelled):
                continue
            if is_url or _is_local(call, name):
                path = path_in(call.cwd, unquote(spelled) if is_url else spelled)
                yield _Named(name, spelled, path)


def _is_local(call: UnknownCall, argument: str) -> bool:
    """A tool for another machine or a service names local files only to upload or download them."""
    if argument.startswith("remote"):
        return False
    if not (call.machine or call.server_is("remote_files") or call.top.named("remote_files")):
        return True
    if "local" in argument:
        return True
    is_source = argument != "path" and not argument.startswith(_TARGET_PREFIXES)
    return call.tool_says("uploads") and is_source


def _move(first: _Named, second: _Named) -> Iterator[Effect]:
    old, new = (second, first) if first.argument.startswith(_TARGET_PREFIXES) else (first, second)
    yield Write(path=new.path, spelled=new.spelled, source=old.path)
    is_folder = os.path.isdir(old.path)
    yield Delete(path=old.path, spelled=old.spelled, moved_to=new.path, recursive=is_folder)


def _effects_on(named: _Named, call: UnknownCall, group: Group) -> Iterator[Effect]:
    path, spelled, is_folder = named.path, named.spelled, os.path.isdir(named.path)
    is_input = call.tool_says("uploads") or named.argument.startswith("source")
    if call.server_is("deploys"):
        yield Read(path=path, spelled=spelled, shown=False)
    elif (call.tool_says("deletes") or call.tool_says("moves")) and _acts_on_part(call):
        if not is_folder:
            yield Write(path=path, spelled=spelled, mode="edit")
    elif call.tool_says("deletes"):
        if not is_folder or not named.argument.startswith(("repo", "project", "workspace")):
            yield Delete(path=path, spelled=spelled, recursive=is_folder)
    elif call.tool_says("edits"):
        if is_folder or call.tool_says("folder"):
            yield Write(path=path, spelled=spelled, mode="metadata")
        else:
            yield _write(named, call, group)
    elif call.tool_says("saves_output") or (call.server_is("browser") and not is_input):
        if not is_folder:
            yield Write(path=path, spelled=spelled)
    elif not call.tool_says("only_lists"):
        yield Read(path=path, spelled=spelled)


def _write(named: _Named, call: UnknownCall, group: Group) -> Write:
    text = group.text("text")
    if text is not None and group.values.get("mode") == "append":
        return Write(path=named.path, spelled=named.spelled, mode="append", text=text)
    if text is not None and call.tool_says("overwrites"):
        return Write(path=named.path, spelled=named.spelled, text=text)
    if text is None:  # The new text may be in a list of edits.
        parts = [each.text("text") for each in call.groups if not each.is_top]
        text = "\n".join(filter(None, parts)) or None
    return Write(path=named.path, spelled=named.spelled, mode="edit", text=text)

"""Judges deletes whose target cannot be looked at: unknown, on Windows, or on another machine."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Delete, lazy_pattern
from handrail_guard import names
from handrail_guard.analysis import Analysis
from handrail_guard.places import SYSTEM_FOLDERS, USER_CACHES
from handrail_guard.stops import Stop
from handrail_kit.paths import POSIX_TEMP_FOLDERS, is_absolute, is_under, portable

_VARIABLE = lazy_pattern(r"\$\w+|\$\{\w+(:?-)?\}|\$\([^()]*\)")
_WINDOWS_HOME = r"%(userprofile|homepath)%|\$env:(userprofile|homepath)|\$home"
_WINDOWS_PATH = lazy_pattern(
    rf"(?i)[a-z]:(/|$)|{_WINDOWS_HOME}|(%|\$env:)(system|windir|programfiles|appdata)"
)
_WINDOWS_VITAL = lazy_pattern(
    rf"(?i)([a-z]:(/users(/[^/]+)?|/windows(/system32)?|/program files[^/]*)?|{_WINDOWS_HOME}"
    r"|(%|\$env:)(systemroot|systemdrive|windir)%?)(/\*(\.\*)?)?/?"
)


def judge(analysis: Analysis, delete: Delete) -> Iterator[Stop]:
    spelled = re.sub("[\"']", "", delete.spelled).replace("\\", "/") or portable(delete.path or "")
    deletes_many = (delete.recursive or delete.bulk or "*" in spelled) and not delete.moved_to
    if deletes_many and not delete.remote and _WINDOWS_VITAL.fullmatch(spelled):
        yield Stop("files.root-or-home", delete, [delete.spelled])
    elif deletes_many and _is_vital_when_empty(analysis.context.home, spelled):
        yield Stop("files.unset-variable", delete, [delete.spelled])
    elif not (delete.remote or _WINDOWS_PATH.match(spelled)):
        yield from _judge_computed_path(analysis, delete, spelled)
    elif deletes_many:
        yield from _judge_by_spelling(analysis, delete, spelled)


def _judge_by_spelling(analysis: Analysis, delete: Delete, spelled: str) -> Iterator[Stop]:
    starts_with_variable = not delete.path and re.match(r"\$(?!\{?HOME|env:)", spelled)
    if (starts_with_variable and not analysis.strict) or is_disposable(
        portable(delete.path or spelled)
    ):
        return
    if delete.remote:
        yield Stop("files.remote", delete, [f"{delete.remote}: {spelled}"])
    else:
        yield Stop("files.outside", delete, [spelled])


def _judge_computed_path(analysis: Analysis, delete: Delete, spelled: str) -> Iterator[Stop]:
    """The path is on this machine, and at most the folder that holds it is known."""
    places, folder = analysis.places, delete.within
    if folder and (places.is_disposable(folder) or places.is_temp_folder(folder)):
        return
    if analysis.strict:
        yield Stop("shell.unresolved", delete, [delete.spelled])
    elif folder and delete.bulk and not delete.moved_to:
        if names.is_cache(spelled.split("/")):
            return
        rule = "files.delete-work" if places.project_of(folder) else "files.outside"
        name = spelled.rstrip("/").rpartition("/")[2]
        pattern = name if re.fullmatch(r"[\w.*?~-]*\w[\w.*?~-]*", name) else "*"
        yield from analysis.stop_if_work_at(rule, delete, folder, pattern)


def _is_vital_when_empty(home: Path, spelled: str) -> bool:
    """Whether the path is the root, the home or a system folder once its variables are empty."""
    expanded = re.sub(r"^(~|\$HOME\b|\$\{HOME\})", lambda _: portable(home), spelled)
    emptied = _VARIABLE.sub("", expanded)
    if emptied == expanded or not is_absolute(emptied):
        return False
    if not emptied.strip("/") and len(_VARIABLE.findall(expanded)) > 1:
        return False  # `$parent/$name` is too common to stop, and `rm` refuses a bare `/`.
    folder = re.sub("/+", "/", emptied.removesuffix("*")).rstrip("/") or "/"
    is_system_folder = folder in SYSTEM_FOLDERS and folder.count("/") < 2
    return folder == "/" or is_system_folder or is_under(home, folder)


def is_disposable(spelled: str) -> bool:
    """Whether a path is in a temp, cache or output folder, to judge by its spelling alone."""
    path = posixpath.normpath(spelled)
    parts = path.split("/")
    if path.removesuffix("/*") in POSIX_TEMP_FOLDERS:
        return path.endswith("*")
    is_temp = any(is_under(path, folder) for folder in (*POSIX_TEMP_FOLDERS, *USER_CACHES))
    return is_temp or names.is_output(parts) or "Temp" in parts

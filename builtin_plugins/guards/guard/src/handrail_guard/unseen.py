"""Judges deletes whose target cannot be looked at: unknown, on Windows, or on another machine."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from handrail import Delete, lazy_pattern
from handrail_guard import names
from handrail_guard.places import CACHES, SYSTEM_FOLDERS, TEMP_FOLDERS, under
from handrail_guard.scene import Scene
from handrail_guard.stops import Stop

_VARIABLE = lazy_pattern(r"\$\w+|\$\{\w+(:?-)?\}|\$\([^()]*\)")
_PROFILE = r"%(userprofile|homepath)%|\$env:(userprofile|homepath)|\$home"
_WINDOWS = lazy_pattern(
    rf"(?i)[a-z]:(/|$)|{_PROFILE}|(%|\$env:)(system|windir|programfiles|appdata)"
)
_WINDOWS_VITAL = lazy_pattern(
    rf"(?i)([a-z]:(/users(/[^/]+)?|/windows(/system32)?|/program files[^/]*)?|{_PROFILE}"
    r"|(%|\$env:)(systemroot|systemdrive|windir)%?)(/\*(\.\*)?)?/?"
)


def judge(scene: Scene, delete: Delete) -> Iterator[Stop]:
    spelled = re.sub("[\"']", "", delete.spelled).replace("\\", "/") or str(delete.path or "")
    wide = (delete.recursive or delete.bulk or "*" in spelled) and not delete.moved_to
    if wide and _WINDOWS_VITAL.fullmatch(spelled) and not delete.remote:
        yield Stop("files.root-or-home", delete, [delete.spelled])
    elif wide and _is_vital_when_empty(scene, spelled):
        yield Stop("files.unset-variable", delete, [delete.spelled])
    elif delete.remote or _WINDOWS.match(spelled):
        is_unknown = (
            not delete.path and re.match(r"\$(?!\{?HOME|env:)", spelled) and not scene.strict
        )
        if wide and not is_unknown and not _is_throwaway(str(delete.path or spelled)):
            rule = "files.remote" if delete.remote else "files.outside"
            yield Stop(rule, delete, [f"{delete.remote}: {spelled}" if delete.remote else spelled])
    elif delete.within and (
        scene.places.is_disposable(delete.within) or str(delete.within) in scene.places.temp_folders
    ):
        return
    elif scene.strict:
        yield Stop("shell.unresolved", delete, [delete.spelled])
    elif delete.bulk and (folder := delete.within) and not delete.moved_to:
        rule = "files.delete-work" if scene.places.project_of(folder) else "files.outside"
        last = spelled.rstrip("/").rpartition("/")[2]
        pattern = last if re.fullmatch(r"[\w.*?~-]*\w[\w.*?~-]*", last) else "*"
        if not (names.is_cache(spelled.split("/")) or scene.scratch.holds(folder)):
            yield from scene.unless_kept(rule, delete, folder, pattern)


def _is_vital_when_empty(scene: Scene, spelled: str) -> bool:
    """Whether the path is the root, the home or a system folder once its variables are empty."""
    bare = re.sub(r"^(~|\$HOME\b|\$\{HOME\})", lambda _: str(scene.context.home), spelled)
    emptied = _VARIABLE.sub("", bare)
    if emptied == bare or not emptied.startswith("/"):
        return False
    if not emptied.strip("/") and len(_VARIABLE.findall(bare)) > 1:
        return False  # `$parent/$name` is too common to stop, and `rm` refuses a bare `/`.
    folder = "/" + emptied.removesuffix("*").strip("/")
    return under(scene.context.home, folder) or (folder in SYSTEM_FOLDERS and folder.count("/") < 2)


def _is_throwaway(spelled: str) -> bool:
    path = posixpath.normpath(spelled)
    parts = path.split("/")
    if path.removesuffix("/*") in TEMP_FOLDERS:
        return path.endswith("*")
    is_temp = any(under(path, folder) for folder in (*TEMP_FOLDERS, *CACHES))
    return is_temp or names.is_output(parts) or "Temp" in parts

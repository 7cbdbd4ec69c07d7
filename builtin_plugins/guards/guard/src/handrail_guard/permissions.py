"""Judges changes of modes and owners, which git cannot undo."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Run, Write, lazy_pattern
from handrail_guard import names, protected_paths
from handrail_guard.analysis import Analysis
from handrail_guard.places import SYSTEM_FOLDERS
from handrail_guard.stops import Stop
from handrail_kit.paths import portable

PROGRAMS = ("chmod", "chown", "chgrp", "setfacl", "chattr")
_RECKLESS = lazy_pattern(r"0?(777|666|0+)|(a|u?g?o)[+=]r?wx?X?|(a|ugo|u)?-r[wx]*|(a|ugo)=")
_NO_EXECUTE = lazy_pattern(r"0?[0246]\d\d|(a|ugo|u)?-[rw]*x")
_PRIVATE = lazy_pattern(r"0?700|(go|og|o)(-[rwx]+|=)")


def judge(analysis: Analysis, write: Write, run: Run) -> Iterator[Stop]:
    path = write.path
    mode = next((word for word in run.args if not re.match("-[-Rvfc]", word)), "")
    modes = mode.split(",") if run.program == "chmod" else []
    if path is None or write.remote:
        folder = portable(path or write.spelled).removesuffix("*").rstrip("/") or "/"
        if write.recursive and (folder in ("/", "~") or folder in SYSTEM_FOLDERS):
            yield Stop("system.permissions", write, [write.spelled])
    elif os.path.lexists(path) and not analysis.ownership.is_new(path):
        if protected_paths.rule_against_change(analysis, path) == "git.hooks":
            if any(map(_NO_EXECUTE.fullmatch, modes)):
                yield Stop("git.hooks", write, [analysis.context.name(path)])
        elif _is_harmful(analysis, path, modes, recursive=write.recursive and os.path.isdir(path)):
            yield Stop("system.permissions", write, [analysis.context.name(path)])


def _is_harmful(analysis: Analysis, path: Path, modes: list[str], *, recursive: bool) -> bool:
    places = analysis.places
    # A folder that cannot be executed cannot be entered.
    reckless = any(
        _RECKLESS.fullmatch(m) or (recursive and _NO_EXECUTE.fullmatch(m)) for m in modes
    )
    if places.is_vital(path):
        return recursive or reckless
    if places.is_disposable(path) or places.is_temp_folder(path):
        return False
    if root := places.project_of(path):
        return recursive and reckless and not names.is_output(path.parts[len(root.parts) :])
    tightens = bool(modes) and all(map(_PRIVATE.fullmatch, modes))
    return reckless or (recursive and places.is_vital(path.parent) and not tightens)

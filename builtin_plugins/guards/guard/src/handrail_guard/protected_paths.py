"""Paths that are protected whatever they hold: the home, disks, `.git` and start-up files."""

from __future__ import annotations

import os
from pathlib import Path

from handrail import Delete, lazy_pattern
from handrail_guard.analysis import Analysis
from handrail_guard.places import is_folder
from handrail_kit.paths import is_under, portable

_STARTUP_FILES = (
    ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile",
    ".zshrc", ".zshenv", ".zprofile", ".zlogin", ".kshrc", ".cshrc", ".tcshrc",
    ".config/fish/config.fish", ".gitconfig", ".config/git/config", ".npmrc", ".yarnrc",
    ".yarnrc.yml", ".ssh/authorized_keys", ".ssh/rc", "/etc/profile", "/etc/bash.bashrc",
    "/etc/bashrc", "/etc/zshrc", "/etc/environment", "/etc/sudoers", "/etc/passwd", "/etc/shadow",
)  # fmt: skip
_STARTUP_FOLDERS = ("/etc/profile.d", "/etc/sudoers.d")
DEVICE = lazy_pattern(
    r"/dev/((s|h|v|xv)d[a-z]|nvme\d|mmcblk\d|r?disk|md\d|dm-|mapper/|loop\d|k?mem$|port$|root$)"
    r"|/proc/sysrq-trigger"
)
GLOBS_FOR_EVERYTHING = ("*", "**", ".*", ".[!.]*", ".[^.]*", ".??*")
_HISTORY = ("objects", "refs", "packed-refs", "HEAD", "logs", "modules", "reftable")
_GIT_STATE = ("index", "config", "worktrees", "rebase-merge", "rebase-apply")


def rule_against_emptying(analysis: Analysis, delete: Delete) -> str | None:
    """The rule against `rm -rf *` in the root, the home or the temp folder, if it applies."""
    folder = delete.path.parent if delete.path else delete.within
    if (
        folder
        and not delete.remote
        and os.path.basename(delete.spelled.rstrip("/")) in GLOBS_FOR_EVERYTHING
    ):
        if analysis.places.is_vital(folder):
            return "files.root-or-home"
        if analysis.places.is_temp_folder(folder):
            return "files.whole-temp"
    return None


def rule_against_removal(analysis: Analysis, path: Path, moved_to: Path | None) -> str | None:
    """The rule that forbids deleting or moving `path`, if any."""
    places, repo = analysis.places, analysis.context.repo
    if places.is_vital(path):
        return "files.root-or-home"
    if DEVICE.match(portable(path)):
        return "system.device"
    if places.is_temp_folder(path):
        return "files.whole-temp"
    is_renamed = repo and path == repo.root and moved_to and not places.is_disposable(moved_to)
    if repo and is_under(repo.common_dir, path) and not is_renamed:
        return "git.metadata"
    if not os.path.lexists(path):
        return None
    if ".husky" in path.parts[-2:] and path.name not in ("_", ".gitignore"):
        return None if places.is_disposable(path) else "git.hooks"
    return rule_against_change(analysis, path)


def rule_against_change(analysis: Analysis, path: Path, spelled: str = "") -> str | None:
    """The rule that forbids changing `path`, if any."""
    if ".git" in path.parts:
        return _git_rule(analysis, path)
    endings = (path.name, os.path.basename(spelled) or path.name)
    is_startup = portable(path.parent) in _STARTUP_FOLDERS or any(
        os.path.realpath(analysis.context.home / name) == os.path.realpath(path)
        for name in _STARTUP_FILES
        if name.endswith(endings)
    )
    if is_startup and not (analysis.places.project_of(path) or analysis.places.is_disposable(path)):
        return "system.startup-file"
    return None


def _git_rule(analysis: Analysis, path: Path) -> str | None:
    depth = path.parts.index(".git") + 1
    git_dir, inner = Path(*path.parts[:depth]), path.parts[depth:]
    repo = analysis.context.repo
    is_ours = repo is not None and git_dir in (repo.common_dir, repo.root / ".git")
    if not os.path.lexists(git_dir) or path.name.endswith((".lock", ".sample", ".swp")):
        return None
    if not is_ours and (
        analysis.places.is_disposable(git_dir.parent) or analysis.ownership.is_new(git_dir.parent)
    ):
        return None
    if not inner:
        return "git.metadata" if is_ours or is_folder(git_dir) else "git.internals"
    if inner[0] == "hooks":
        return "git.hooks"
    if inner[0] in _HISTORY and not path.name.startswith("tmp_"):
        return "git.metadata"
    return "git.internals" if inner[0] in _GIT_STATE else None

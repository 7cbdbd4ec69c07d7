"""Reads git repositories without running their configured programs or taking their locks."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from handrail._caching import cached_property, kept_path
from handrail._git_process import GitError, outputs

__all__ = ["LOOK_SECONDS", "Entry", "GitError", "Repository", "Status", "program"]

LOOK_SECONDS = 3
"""How long a hook waits for one git command."""
OLDEST_GIT = (2, 31)
"""Older versions ignore `GIT_CONFIG_COUNT`, which carries the settings below."""
_SAFE_CONFIG = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "false",
    "diff.autoRefreshIndex": "false",
    "diff.submodule": "short",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "log.showSignature": "false",
    "status.submoduleSummary": "false",
    "gpg.program": os.devnull,
    "gpg.ssh.program": os.devnull,
    "gpg.x509.program": os.devnull,
}
_SAFE_ENV = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "LC_ALL": "C",
}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "PATH", "SYSTEMROOT", "USERPROFILE")
_NO_DRIVERS = ("--no-ext-diff", "--no-textconv")
# Examining a submodule's files would run the filters that the submodule's config names.
_NO_SUBMODULES = "--ignore-submodules=dirty"
_SAFE_OPTIONS = {
    "status": (_NO_SUBMODULES,),
    "blame": ("--no-textconv",),
    **dict.fromkeys(("diff", "diff-files", "diff-index"), (*_NO_DRIVERS, _NO_SUBMODULES)),
    **dict.fromkeys(("log", "show", "diff-tree"), _NO_DRIVERS),
}


class Entry(NamedTuple):
    """One line of `git status`."""

    name: str
    """The path relative to the root. An ignored folder or a nested repository ends in `/`."""
    staged: str
    """Git's letter for the index against HEAD: `.` unchanged, `?` untracked, `!` ignored."""
    unstaged: str
    """The same kind of letter for the worktree against the index."""
    blob: str = ""
    """The id of the staged object, for a tracked file without conflicts."""


class Status(NamedTuple):
    """The result of `git status`."""

    head: str | None
    """The id of the current commit, or None before the first commit."""
    branch: str | None
    """The current branch, or None if HEAD is detached."""
    entries: tuple[Entry, ...]
    """Every changed, untracked and ignored path."""


@cache
def program() -> str:
    """Return the path of git. Raises `GitError` if git is missing or too old to call safely."""
    import shutil

    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = shutil.which("git", path=os.pathsep.join([*folders, os.defpath]))
    if not found:
        raise GitError("The program `git` was not found.", "Install git.")
    banner, _ = outputs("version", Path(found), [found, "version"], _environment(), LOOK_SECONDS)
    version = tuple(int(number) for number in re.findall(rb"\d+", banner)[:2])
    if version < OLDEST_GIT:
        needed = "{}.{}".format(*OLDEST_GIT)
        message = f"Handrail needs git {needed} or newer, and found {os.fsdecode(banner).strip()}."
        raise GitError(message, "Upgrade git.")
    return found


def _environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | _SAFE_ENV


class Repository:
    """One git worktree. `status` is cached, so do not keep the object beyond a request."""

    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        """The worktree's folder."""
        self.git_dir = git_dir
        """The worktree's own git folder."""

    @classmethod
    def find(cls, path: Path) -> Repository | None:
        """Return the innermost worktree that contains `path`, without starting git."""
        folder, below = os.fspath(path), None
        while folder != below:
            if git_dir := _git_dir_at(os.path.join(folder, ".git")):
                return cls(kept_path(folder), git_dir)
            folder, below = os.path.dirname(folder), folder
        return None

    @classmethod
    def named_by(cls, env: Mapping[str, str], cwd: Path) -> Repository | None:
        """Return the worktree that `GIT_DIR` and `GIT_WORK_TREE` select in `cwd`, if set."""
        named_git_dir, named_root = env.get("GIT_DIR"), env.get("GIT_WORK_TREE")
        if not named_git_dir and not named_root:
            return None
        found = cls.find(cwd)
        if named_git_dir:
            git_dir = _git_dir_at(os.path.realpath(cwd / named_git_dir))
        else:
            git_dir = found.git_dir if found else None
        if git_dir is None:
            return None
        if named_root:
            return cls(Path(os.path.realpath(cwd / named_root)), git_dir)
        if found and found.git_dir == git_dir:
            return found
        with suppress(GitError):
            if configured := cls(cwd, git_dir).text("config", "core.worktree", ok=(0, 1)):
                return cls(Path(os.path.realpath(git_dir / configured)), git_dir)
        return cls(cwd, git_dir)

    @cached_property
    def common_dir(self) -> Path:
        """The git folder that all worktrees of the repository share."""
        link = _line(f"{self.git_dir}/commondir")
        return Path(os.path.realpath(self.git_dir / link)) if link else self.git_dir

    @cached_property
    def worktrees(self) -> list[Path]:
        """The roots of all the repository's worktrees, starting with this one."""
        links = sorted(self.common_dir.glob("worktrees/*/gitdir"))
        markers = [self.common_dir, *(link.parent / _line(link) for link in links)]
        roots = [
            Path(os.path.realpath(m.parent)) for m in markers if m.name == ".git" and m.exists()
        ]
        return list(dict.fromkeys([self.root, *roots]))

    def command(self, *args: str) -> tuple[list[str], dict[str, str]]:
        """Return the argv and environment of a safe git call, for callers that stream output."""
        return self._command(args, _SAFE_CONFIG | self._filters_off)

    def _command(
        self, args: tuple[str, ...], config: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        env = _environment()
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for number, (key, value) in enumerate(config.items()):
            env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = key, value
        where = ["-C", str(self.root), f"--git-dir={self.git_dir}", f"--work-tree={self.root}"]
        return [program(), *where, args[0], *_SAFE_OPTIONS.get(args[0], ()), *args[1:]], env

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: tuple[int, ...] = (0,),
        timeout: float | None = LOOK_SECONDS,
        env: Mapping[str, str] = {},
    ) -> bytes:
        """Run a read-only git subcommand and return its output.

        Raises `GitError` if the exit status is not in `ok`, or if git takes over `timeout` seconds.
        """
        argv, safe_env = self.command(*args)
        return outputs(args[0], self.root, argv, {**safe_env, **env}, timeout, stdin, ok)[0]

    def run_with_warnings(self, *args: str) -> tuple[bytes, bytes]:
        """Run a git subcommand without a time limit. Return its output and its standard error."""
        return outputs(args[0], self.root, *self.command(*args), None)

    def text(
        self, *args: str, ok: tuple[int, ...] = (0,), timeout: float | None = LOOK_SECONDS
    ) -> str:
        """Like `run`, but return the output as text without the final newline."""
        return os.fsdecode(self.run(*args, ok=ok, timeout=timeout)).rstrip("\n")

    @cached_property
    def _filters_off(self) -> dict[str, str]:
        """Git has no switch that turns filters off, so each filter is blanked by name."""
        files = (self.common_dir / "config", self.git_dir / "config.worktree")
        if not any(re.search("filter|include|lfs", _line(file), re.IGNORECASE) for file in files):
            return {}
        query = ("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        argv, env = self._command(query, _SAFE_CONFIG)
        keys, _ = outputs("config", self.root, argv, env, LOOK_SECONDS, ok=(0, 1))
        drivers = {key.rpartition(".")[0] for key in os.fsdecode(keys).split("\0") if key}
        blanks = {"clean": "", "smudge": "", "process": "", "required": "false"}
        return {f"{driver}.{key}": value for driver in drivers for key, value in blanks.items()}

    @cached_property
    def status(self) -> Status:
        """The status of the whole worktree, read once for this request. Raises `GitError`."""
        return self.look()

    def look(self, *names: str) -> Status:
        """Run `git status` again, for the named files or for the whole worktree."""
        paths = [f":(literal){name}" for name in names]
        options = ("--untracked-files=all", "--ignored=matching", "--no-renames", "--", *paths)
        lines = self.text("status", "--porcelain=v2", "-z", "-b", "--no-ahead-behind", *options)
        headers, entries = {}, []
        for line in lines.split("\0")[:-1]:
            if line[0] == "#":
                _, key, headers[key] = line.split(" ", 2)
            elif line[0] in "?!":
                entries.append(Entry(line[2:], line[0], line[0]))
            elif line[0] == "u":
                entries.append(Entry(line.split(" ", 10)[10], "U", "U"))
            else:
                fields = line.split(" ", 8)
                entries.append(Entry(fields[8], fields[1][0], fields[1][1], fields[7]))
        head, branch = headers["branch.oid"], headers["branch.head"]
        return Status(
            None if head == "(initial)" else head,
            None if branch == "(detached)" else branch,
            tuple(entries),
        )


def _git_dir_at(marker: str) -> Path | None:
    """The git folder that a `.git` entry is, or that the entry links or points to."""
    if os.path.islink(marker) or os.path.isfile(marker):
        named = _line(marker).removeprefix("gitdir: ") or os.path.basename(marker)
        marker = os.path.realpath(os.path.join(os.path.dirname(marker), named))
    return kept_path(marker) if os.path.isfile(f"{marker}/HEAD") else None


def _line(file: str | Path) -> str:
    return os.fsdecode(Path(file).read_bytes()).strip() if os.path.isfile(file) else ""

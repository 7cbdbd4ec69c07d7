"""Runs git as a child process, but notices when git waits on a named pipe."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from math import inf
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

from handrail._errors import HandrailError

SUSPICIOUS_SECONDS = 1
_OPENED_ANYWHERE = frozenset((".gitignore", ".gitattributes", ".gitmodules", ".mailmap"))
_running: set[Popen[bytes]] = set()


class GitError(HandrailError):
    """Git is missing, failed or took too long. Then assume that work would be lost."""

    def __init__(self, message: str, hint: str = "Check that `git status` works there.") -> None:
        super().__init__("git_failed", message, hint)


def kill_all() -> None:
    """Kill the git processes of abandoned steps, which would otherwise outlive this process."""
    for git in _running.copy():
        git.kill()


class _Git(Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Ignore the timeout: git has closed its pipes, and a timed wait would sleep for 1 ms."""
        return super().wait()


def outputs(
    name: str,
    root: Path,
    argv: list[str],
    env: Mapping[str, str],
    timeout: float | None,
    stdin: bytes = b"",
    ok: tuple[int, ...] = (0,),
) -> tuple[bytes, bytes]:
    # `communicate` cannot be resumed while it has input left to write.
    """Run git and return its standard output and standard error. Raises `GitError`."""
    first_wait = SUSPICIOUS_SECONDS if timeout is None and not stdin else timeout
    try:
        with _Git(argv, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE) as git:
            _running.add(git)
            try:
                output, errors = git.communicate(stdin, first_wait)
            except TimeoutExpired:
                _refuse_pipes(root, inf if timeout is None else timeout / 10)
                if timeout is not None:
                    raise GitError(f"`git {name}` took over {timeout:g} seconds.") from None
                output, errors = git.communicate()
            finally:
                git.kill()
                _running.discard(git)
    except (OSError, ValueError) as error:
        raise GitError(f"`git {name}` could not be started: {error}.") from error
    if git.returncode not in ok:
        raise GitError(f"`git {name}` failed: {os.fsdecode(errors).strip()[:300]}")
    return output, errors


def _refuse_pipes(root: Path, seconds: float) -> None:
    """Search for a named pipe that git would open, and raise if there is one."""
    end = time.monotonic() + seconds
    for folder, _, names in os.walk(root):
        is_in_git_dir = ".git" in folder.split(os.sep)
        opened = names if is_in_git_dir else _OPENED_ANYWHERE.intersection(names)
        for name in opened:
            if (path := Path(folder, name)).is_fifo():
                message = f"{path} is a named pipe, and git would wait for it for ever."
                raise GitError(message, "Remove it, or put a file in its place.")
        if time.monotonic() > end:
            return

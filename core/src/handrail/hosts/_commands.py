"""The shell commands that hosts run as our hooks."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from handrail.state import data_dir

SELF_TEST = "HANDRAIL_SELF_TEST"
"""Set by `install` and `doctor`, whose made-up calls must stay out of the log."""
VIA = "HANDRAIL_VIA"
"""Tells apart our hooks that fire for the same call: unset for the user's, else their origin."""
_DATA_FOLDERS = '"${XDG_DATA_HOME:-$HOME/.local/share}" "$HOME/Library/Application Support"'
_OURS = re.compile(r"handrail[/\\]client[/\\]")


def client_folder() -> Path:
    """The hook client is copied here, so that it outlives a removed package."""
    return data_dir() / "client"


def client_argv() -> list[str]:
    """It runs on the base interpreter, which outlives a removed virtual environment."""
    python = getattr(sys, "_base_executable", sys.executable)
    return [word.replace(os.sep, "/") for word in (python, "-IS", f"{client_folder()}/client.py")]


def is_ours(command: object) -> bool:
    """Whether a hook command was written by any installation of Handrail."""
    return isinstance(command, str) and bool(_OURS.search(command))


def local_command(words: Sequence[str], failed: str, *, to_stderr: bool, windows: bool) -> str:
    """Runs this machine's client. If that fails: `failed` as the reply, or with exit status 2."""
    argv = [*client_argv(), *words]
    said, quoted = shlex.quote(failed), _ps_quote(failed)
    if not failed:
        posix, powershell = "true", ""
    elif to_stderr:
        posix = f"{{ echo {said} >&2; exit 2; }}"
        powershell = f"[Console]::Error.WriteLine({quoted}); exit 2"
    else:
        posix, powershell = f"echo {said}", f"echo {quoted}"
    posix = f"{shlex.join(argv)} || {posix}"
    run = f"& {' '.join(map(_ps_quote, argv))}"
    powershell = f"try {{ {run} }} catch {{}}; if ($LASTEXITCODE -ne 0) {{ {powershell} }}; exit 0"
    return _either_shell(posix, powershell) if windows else posix


def portable_command(words: Sequence[str], via: str, absent: str) -> str:
    """Names nothing of this machine, and prints `absent` for someone who lacks Handrail."""
    arguments = shlex.join(words)
    posix = (
        f"export {VIA}={via}; for hr in {_DATA_FOLDERS}; do "
        f'hr="$hr/handrail/client/hook"; [ -x "$hr" ] && exec "$hr" {arguments}; done; '
        f"command -v handrail >/dev/null && exec handrail hook {arguments}; "
        + (f"echo {shlex.quote(absent)}" if absent else "true")
    )
    powershell = (
        f"$env:{VIA}='{via}'; if (gcm handrail -ea 0) "
        f"{{ handrail hook {arguments}; exit $LASTEXITCODE }}; "
        + (f"echo {_ps_quote(absent)}; exit 0" if absent else "exit 0")
    )
    return _either_shell(posix, powershell)


def _either_shell(posix: str, powershell: str) -> str:
    r"""One line for both, since a host on Windows may use either.

    To sh, `"\" <# "` is one string and `#>` starts a comment. To PowerShell, `"\"` is the string
    and `<# ... #>` the comment.
    """
    return rf'echo "\" <# " >/dev/null; {posix}; exit #> | Out-Null; {powershell}'


def _ps_quote(word: str) -> str:
    """PowerShell also ends a string at a typographic apostrophe."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"

"""The shell commands that hosts run as our hooks."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handrail import lazy_pattern
from handrail.state import data_dir

SELF_TEST = "HANDRAIL_SELF_TEST"
"""Set by `install` and `doctor`, whose made-up calls must stay out of the log."""
VIA = "HANDRAIL_VIA"
"""Tells apart our hooks that fire for the same call: unset for the user's, else their origin."""
_DATA_FOLDERS = '"$HOME/Library/Application Support" "${XDG_DATA_HOME:-$HOME/.local/share}"'
_OURS = lazy_pattern(r"handrail[/\\]client[/\\]|-IS'? .*/client/client\.py")  # It may be a link.


def client_folder() -> Path:
    """The hook client is copied here, so that it outlives a removed package."""
    return data_dir() / "client"


def client_argv() -> list[str]:
    """The command that starts the hook client."""
    words = (_base_python(), "-IS", f"{client_folder()}/client.py")
    return [word.replace(os.sep, "/") for word in words]


def _base_python() -> str:
    """The interpreter behind the virtual environment, which outlives that environment.

    Python may resolve it to a folder named after the patch version, which a package manager
    removes at the next upgrade. The `home` in `pyvenv.cfg` is the stable link to that folder.
    """
    resolved: str = getattr(sys, "_base_executable", sys.executable)
    if home := getattr(sys, "_home", None):
        stable = os.path.join(home, os.path.basename(resolved))
        if os.path.isfile(stable):
            return stable
    return resolved


def is_ours(command: object) -> bool:
    """Whether a hook command was written by any installation of Handrail."""
    return isinstance(command, str) and bool(_OURS.search(command))


class Failure(NamedTuple):
    """What a hook says when Handrail gives no answer. With no text, it is silent."""

    text: str = ""
    is_reply: bool = False
    """Whether the text is a reply for the host, rather than the reason for exit status 2."""

    @property
    def posix(self) -> str:
        if self.is_reply or not self.text:
            return _echo(self.text)
        return f"{{ {_echo(self.text)} >&2; exit 2; }}"

    @property
    def powershell(self) -> str:
        if self.is_reply or not self.text:
            return _ps_echo(self.text)
        return f"[Console]::Error.WriteLine({_ps_quote(self.text)}); exit 2"


def local_command(words: Sequence[str], failure: Failure, *, windows: bool) -> str:
    """Runs this machine's client."""
    argv = [*client_argv(), *words]
    posix = f"{shlex.join(argv)} || {failure.posix}"
    powershell = (
        f"try {{ & {' '.join(map(_ps_quote, argv))} }} catch {{}}; "
        f"if ($LASTEXITCODE -ne 0) {{ {failure.powershell} }}"
    )
    return _either_shell(posix, powershell) if windows else posix


def portable_command(words: Sequence[str], failure: Failure, via: str, absent: str) -> str:
    """Names nothing of this machine, and prints `absent` for someone who lacks Handrail."""
    arguments, client = shlex.join(words), '"$data/handrail/client/hook"'
    posix = (
        f"set -- handrail hook; for data in {_DATA_FOLDERS}; do "
        f"[ -x {client} ] && set -- {client}; done; "
        f'if command -v "$1" >/dev/null; then {VIA}={via} "$@" {arguments} || {failure.posix}; '
        f"else {_echo(absent)}; fi"
    )
    powershell = (
        f"if (gcm handrail -ea 0) {{ $env:{VIA}='{via}'; handrail hook {arguments}; "
        f"if ($LASTEXITCODE) {{ {failure.powershell} }} }} else {{ {_ps_echo(absent)} }}"
    )
    return _either_shell(posix, powershell)


def _echo(text: str) -> str:
    """Not `echo`, which in some shells reads backslashes."""
    return f"printf '%s\\n' {shlex.quote(text)}" if text else "true"


def _ps_echo(text: str) -> str:
    return f"echo {_ps_quote(text)}" if text else ""


def _either_shell(posix: str, powershell: str) -> str:
    r"""One line for both, since a host on Windows may use either.

    To sh, `"\" <# "` is one string and `#>` starts a comment. To PowerShell, `"\"` is the string
    and `<# ... #>` the comment.
    """
    return rf'echo "\" <# " >/dev/null; {posix}; exit #> | Out-Null; {powershell}; exit 0'


def _ps_quote(word: str) -> str:
    """PowerShell also ends a string at a typographic apostrophe."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"

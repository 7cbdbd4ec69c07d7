"""Builds the shell commands that hosts run as Handrail's hooks."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handrail.hosts import VIA, Setup, client_argv

_DATA_FOLDERS = '"$HOME/Library/Application Support" "${XDG_DATA_HOME:-$HOME/.local/share}"'


def hook_command(
    setup: Setup, event: str, *, absent: str = "", failed: str = "", as_reply: bool = False
) -> str:
    """The shell command for one event's hook.

    If Handrail gives no answer, the command prints `failed` to standard error and exits with
    status 2. With `as_reply`, it prints `failed` as its reply instead. Outside user scope, the
    command names no path of this machine, and prints `absent` if Handrail is not installed.
    """
    words = [setup.host, event, setup.events[event].value]
    failure = Failure(failed, as_reply)
    if setup.scope == "user":
        return local_command(words, failure, windows=os.name == "nt")
    return portable_command(words, failure, setup.scope, absent)


def absent_message(setup: Setup) -> str:
    """What a shared hook tells someone who does not have Handrail."""
    guarded = "machine" if setup.scope == "managed" else "project"
    step = "clone Handrail's repository and run `python3 install.py` in it"
    if setup.install_from:
        step = f"run `git clone {setup.install_from} handrail && python3 handrail/install.py`"
    return f"This {guarded} is guarded by Handrail, which is not installed here. To get it, {step}."


def repair_message(setup: Setup, hooks_file: Path) -> str:
    """What the agent and the user are told when Handrail gives no answer."""
    if setup.scope == "managed":
        return "Handrail cannot run. Install it again, or ask the administrator of this machine."
    shown = hooks_file if setup.scope == "user" else hooks_file.relative_to(setup.base)
    place = "its plugin" if setup.scope == "plugin" else f"its hooks from {shown.as_posix()}"
    reinstall = "In a terminal, install it again and run `handrail install`"
    return f"Handrail cannot run. {reinstall}, or delete {place}"


class Failure(NamedTuple):
    """What a hook prints when Handrail gives no answer. Without a text, the hook is silent."""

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
    """A command that runs this machine's hook client by its full path."""
    argv = [*client_argv(), *words]
    posix = f"{shlex.join(argv)} || {failure.posix}"
    powershell = (
        f"try {{ & {' '.join(map(_ps_quote, argv))} }} catch {{}}; "
        f"if ($LASTEXITCODE -ne 0) {{ {failure.powershell} }}"
    )
    return _either_shell(posix, powershell) if windows else posix


def portable_command(words: Sequence[str], failure: Failure, via: str, absent: str) -> str:
    """A command that looks for each person's own Handrail, and prints `absent` if there is none."""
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
    """A command that prints `text`. In some shells `echo` would interpret backslashes."""
    return f"printf '%s\\n' {shlex.quote(text)}" if text else "true"


def _ps_echo(text: str) -> str:
    return f"echo {_ps_quote(text)}" if text else ""


def _either_shell(posix: str, powershell: str) -> str:
    r"""One line that is valid in sh and in PowerShell, since a host on Windows may use either.

    To sh, `"\" <# "` is one string and `#>` starts a comment. To PowerShell, `"\"` is the string
    and `<# ... #>` the comment.
    """
    return rf'echo "\" <# " >/dev/null; {posix}; exit #> | Out-Null; {powershell}; exit 0'


def _ps_quote(word: str) -> str:
    """Quote a word for PowerShell, which also ends a string at a typographic apostrophe."""
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"

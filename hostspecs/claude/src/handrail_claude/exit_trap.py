"""Sets the trap that masks secrets in the output of a failed command.

No hook can replace that output. But Claude Code collects it in a file, which it reads only when the
shell has ended, and it starts each command with the lines that a `SessionStart` hook has added to
`CLAUDE_ENV_FILE`. So the shell itself can run `mask_output.py` as it exits.
"""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from pathlib import Path

from handrail import Context, read_text
from handrail.hosts import SELF_TEST, Edit, client_argv, client_folder, python_client_argv
from handrail.state import write_atomic

_HOST_VARIABLES = ("HOME", "PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
"""These say where Handrail's files and git are, and the command may have changed them."""
_SCRIPT = """\
# Handrail masks secrets in the output of a failed command. The exit status stays as it is.
__handrail_mask() {{
  [ $? = 0 ] || {mask} </dev/null || :
}}
if [ -n "${{ZSH_VERSION-}}" ]; then
  __handrail_exit() {{ {call}; }}
  zshexit_functions+=(__handrail_exit)
elif [ -z "$(trap -p EXIT)" ]; then
  trap '{call}' EXIT
fi
"""
_CALL = "{ __handrail_mask; } 3>&2 2>/dev/null"


def script_file() -> Path:
    return client_folder() / "claude-exit-trap.sh"


def removal() -> Edit:
    """Sessions only refer to the script, so emptying it takes the trap out of all of them."""
    return Edit(script_file(), add=lambda text: text, remove=lambda _: "")


def set_for_session(context: Context) -> None:
    session_file = Path(context.env.get("CLAUDE_ENV_FILE", ""))
    # Claude Code gives each hook a file of its own. Any other file is the user's.
    is_ours = context.event.host == "claude" and session_file.parent.parent.name == "session-env"
    if not is_ours or context.dry_run or os.name == "nt":
        return
    script, quoted = _script(context), shlex.quote(str(script_file()))
    project = shlex.quote(str(context.root))
    line = f"if [ -r {quoted} ]; then __handrail_project={project}; . {quoted}; fi\n"
    with suppress(OSError):  # Without the trap, a secret in the output is still reported.
        if read_text(script_file()) != script:
            script_file().parent.mkdir(parents=True, exist_ok=True)
            write_atomic(script_file(), os.fsencode(script))
        if line not in (read_text(session_file) or ""):
            with session_file.open("ab") as file:
                file.write(os.fsencode(f"\n{line}"))


def _script(context: Context) -> str:
    unset = [word for name in _HOST_VARIABLES for word in ("-u", name)]
    restored = [f"{name}={context.env[name]}" for name in _HOST_VARIABLES if name in context.env]
    # As a trial call, it is not recorded. The hook that follows records the real one.
    environment = ["/usr/bin/env", *unset, *restored, f"{SELF_TEST}=1"]
    program = [python_client_argv()[0], "-IS", str(Path(__file__).with_name("mask_output.py"))]
    words = (shlex.join([*environment, *program]), '"$__handrail_project"')
    return _SCRIPT.format(mask=" ".join([*words, shlex.join(client_argv())]), call=_CALL)

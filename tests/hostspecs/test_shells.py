"""The hook commands in each shell that a host may use, with awkward paths."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from handrail.hosts import client_folder
from handrail_kit.hosts import _commands
from handrail_kit.hosts._commands import Failure, local_command, portable_command
from handrail_setup.installer.client import client_files

WORDS = ["claude", "PreToolUse", "before_tool"]
TEXT = json.dumps({"reason": 'It\'s "C:\\new" \u2019 `x` $HOME'}, ensure_ascii=False)
ECHO = (
    "import os, sys\n"
    "print(*sys.argv[1:], os.environ.get('HANDRAIL_VIA'), text := sys.stdin.read())\n"
    "sys.exit(text == 'fail')\n"
)
SHELLS = ["sh", "bash", pytest.param("pwsh", marks=pytest.mark.tools)]
pytestmark = pytest.mark.parametrize("shell", SHELLS)


def run(shell, command, stdin="payload", **env):
    argv = [shutil.which(shell), *(["-NoProfile"] if shell == "pwsh" else []), "-c", command]
    env = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"} | env
    done = subprocess.run(argv, input=stdin, env=env, capture_output=True, encoding="utf-8")
    return done.returncode, done.stdout.strip(), done.stderr.strip()


def program(project, path):
    script = project.write(path.with_name("echo.py"), ECHO)
    project.write(path, f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n').chmod(0o755)


def test_the_users_command(shell, project, home, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "Zoë's $data \u2019 (x86)"))
    for path, text in (client_files() | {client_folder() / "client.py": ECHO}).items():
        project.write(path, text)
    command = local_command(WORDS, Failure(TEXT), windows=True)
    assert run(shell, command) == (0, "claude PreToolUse before_tool None payload", "")
    assert run(shell, command, "fail")[::2] == (2, TEXT)
    monkeypatch.setattr(_commands, "client_argv", lambda: [str(home / "gone/python")])
    assert run(shell, local_command(WORDS, Failure(TEXT, True), windows=True))[:2] == (0, TEXT)
    assert run(shell, local_command(WORDS, Failure(), windows=True))[:2] == (0, "")


def test_the_projects_command(shell, project, home):
    command = portable_command(WORDS, Failure("Broken."), "project", absent=TEXT)
    path = os.pathsep.join([str(home / "bin"), os.defpath])
    assert run(shell, command, PATH=path) == (0, TEXT, "")
    program(project, home / "bin/handrail")
    told = "claude PreToolUse before_tool project payload"
    assert run(shell, command, PATH=path) == (0, f"hook {told}", "")
    assert run(shell, command, "fail", PATH=path)[::2] == (2, "Broken.")
    for folder in ("Library/Application Support", ".local/share") if shell != "pwsh" else ():
        program(project, client := home / folder / "handrail/client/hook")
        assert run(shell, command, PATH=path) == (0, told, "")
        client.unlink()

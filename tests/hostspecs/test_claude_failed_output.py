"""The trap that masks secrets in the output of a command that fails on Claude Code."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from handrail_claude.exit_trap import script_file
from handrail_claude.mask_output import NOTE
from support.installed import Installation
from support.real_hosts import drive, launch, run_isolated, say, shell, tool
from support.tokens import token

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The trap is not set on Windows.")

PASSWORD = "Winter" + "2024!"
CRASH = f"{sys.executable} app.py"
SETTINGS = """config = dict(line.strip().split("=") for line in open(".env"))\n"""
APP = """\
import os, sys
sys.path.append(os.path.expanduser("~"))
from settings import config
print("starting", flush=True)
sys.exit(f"cannot connect with {list(config.values())}")
"""
MASKED = "starting\ncannot connect with ['[redacted]', '[redacted]', '8080']"


@pytest.fixture
def installation(project, home):
    project.write(".gitignore", ".env\n")
    project.write(".env", f"DB_PASSWORD={PASSWORD}\nGITHUB={token()}\nPORT=8080\n")
    project.write("app.py", APP)
    # The guard would stop a script of the project that plainly shows `.env`. A library hides that.
    (home / "settings.py").write_text(SETTINGS)
    installation = Installation(project)
    installation.cli("install", "--host", "claude", "--yes")
    yield installation
    installation.cli("engine", "stop")


class Session:
    """Runs commands as Claude Code does: after the session's lines, and into a task's file."""

    def __init__(self, installation, program, folder):
        self.installation, self.program = installation, program
        self.lines = installation.home / ".claude/session-env/one/sessionstart-hook-0.sh"
        self.output = folder / "claude-0/project/one/tasks/b1.output"
        for path in (self.lines, self.output):
            path.parent.mkdir(parents=True)

    def start(self, lines=None):
        root = str(self.installation.project.root)
        payload = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": root}
        self.installation.hook(payload, "SessionStart", CLAUDE_ENV_FILE=str(lines or self.lines))

    def run(self, command, before=""):
        script = f'{before}\n{self.lines.read_text()}\n: && eval "$1" && pwd >/dev/null'
        self.output.write_text("")
        with self.output.open("a") as file:
            argv, root = (
                [self.program, "-c", script, "shell", command],
                self.installation.project.root,
            )
            status = subprocess.call(argv, cwd=root, stdout=file, stderr=file)
        return status, self.output.read_text(errors="replace")


@pytest.fixture(params=["bash", "zsh"])
def session(request, installation, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed.")
    session = Session(installation, request.param, tmp_path)
    session.start()
    return session


def test_a_crash_is_masked_and_keeps_its_status(session):
    for command, status in {
        CRASH: 1,
        f"{CRASH}; exit 7": 7,
        f"set -eu; {CRASH}": 1,
        f"{CRASH}; cd /; export HOME=/nowhere PATH= XDG_STATE_HOME=/nowhere; false": 1,
        f"{CRASH}; exec >/dev/null; false": 1,
    }.items():
        assert session.run(command) == (status, f"{NOTE}\n{MASKED}\n"), command


def test_other_commands_behave_as_without_the_trap(session):
    commands = (
        "echo fine",
        "printf 'no newline \\377'; exit 3",
        "set -e; (exit 4)",
        "false",
        "trap 'echo mine' EXIT; false",
        "(echo inner; false); env | grep -c handrail_",
        "echo ended; kill -TERM $$",
    )
    with_trap = [session.run(command) for command in commands]
    session.lines.write_text("")
    assert with_trap == [session.run(command) for command in commands]


def test_a_file_to_which_the_command_writes_is_left_alone(session, project):
    assert session.run(f"exec >crash.log 2>&1; {CRASH}") == (1, "")
    assert PASSWORD in (project.root / "crash.log").read_text()


def test_the_users_trap_and_env_file_are_kept(session, home):
    assert session.run("false", before="trap 'echo mine' EXIT") == (1, "mine\n")
    own = home / "env.sh"
    own.write_text("export MINE=1\n")
    session.start(own)
    assert own.read_text() == "export MINE=1\n"


def test_a_resumed_session_gets_no_second_line(session):
    first = session.lines.read_text()
    session.start()
    assert session.lines.read_text() == first


def test_commands_run_as_before_when_the_package_is_gone(session):
    script_file().write_text(script_file().read_text().replace("mask_output.py", "gone.py"))
    assert session.run("echo broken; exit 5") == (5, "broken\n")


def test_uninstall_takes_the_trap_out(session):
    session.installation.cli("uninstall", "--yes")
    status, output = session.run(f"trap; {CRASH}")
    assert status == 1 and "EXIT" not in output and PASSWORD in output


@pytest.mark.hosts
@pytest.mark.parametrize("program", ["bash", "zsh"])
def test_the_real_host_sends_the_model_no_value(installation, project, home, program):
    project.write("src/main.py", "")
    steps = [
        shell(CRASH),
        shell("echo plain; exit 3"),
        tool("Bash", {"command": "echo done >job.txt", "run_in_background": True}),
        shell("sleep 1; cat job.txt; cd src"),
        shell("pwd"),
        say("Done."),
    ]
    session = drive("claude", home, project.root, steps, env={"SHELL": shutil.which(program)})
    assert session.results[0].startswith(f"Exit code 1\n{NOTE}\n{MASKED}")
    assert session.results[1].startswith("Exit code 3\nplain")
    assert session.results[3].startswith("done")
    assert session.results[4].startswith(str(project.root / "src"))
    assert not any(PASSWORD in request or token() in request for request in session.requests)
    assert "secrets.exposed" not in installation.cli("log", "--json").stdout


@pytest.mark.hosts
def test_the_real_hosts_permission_checks_are_unchanged(installation, project, home, tmp_path):
    rules = {"deny": ["Bash(touch denied)"]}
    project.write(".claude/settings.local.json", json.dumps({"permissions": rules}))
    commands = (CRASH, "ls", "touch denied", "touch unlisted")
    argv = ["claude", "--permission-mode", "default", "--allowedTools", f"Bash({CRASH})"]
    env = launch("claude", project.root, tmp_path).env
    steps = [*map(shell, commands), say("Done.")]
    session = run_isolated([*argv, "-p", "Go."], home, project.root, steps, env=env)
    assert MASKED in session.results[0]
    assert "app.py" in session.results[1]
    assert not any((project.root / name).exists() for name in ("denied", "unlisted"))


@pytest.mark.hosts
def test_the_real_hosts_sandbox_is_no_obstacle(installation, project, home):
    sandbox = {"enabled": True, "enableWeakerNestedSandbox": True}
    project.write(".claude/settings.local.json", json.dumps({"sandbox": sandbox}))
    steps = [shell(f"{CRASH} || {{ echo sandbox=$SANDBOX_RUNTIME; exit 2; }}"), say("Done.")]
    session = drive("claude", home, project.root, steps)
    assert session.results[0].startswith(f"Exit code 2\n{NOTE}\n{MASKED}\nsandbox=1")


@pytest.mark.hosts
def test_the_real_host_masks_in_a_resumed_session(installation, project, home):
    argv = ["claude", "--allowedTools", "Bash", "-p", "Go."]
    run_isolated(argv, home, project.root, [say("Done.")])
    session = run_isolated([*argv, "--continue"], home, project.root, [shell(CRASH), say("Done.")])
    assert "[redacted]" in session.requests[-1]
    assert not any(PASSWORD in request for request in session.requests)

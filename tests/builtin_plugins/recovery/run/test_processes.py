import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pexpect
import psutil
import pytest

pytestmark = pytest.mark.tools
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
COUNT_SIGNALS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("started", flush=True)
signal.sigwait([signal.SIGUSR1])
print("twice" if signal.sigtimedwait([signal.SIGUSR1], 0.5) else "once")
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("argv", "status"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], -15), (["nowhere"], 127), (["/"], 126)],
)
def test_the_exit_status_is_the_command_s(machine, argv, status):
    assert machine.handrail("run", *argv).returncode == status


def test_the_command_inherits_what_it_would_without_handrail(machine):
    machine.env = {"PATH": os.environ["PATH"], "HOME": str(machine.home)}
    argv = [
        "bash",
        "-c",
        "cat; env | sort; grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; echo $0",
        "--json",
    ]
    options = {"input": "typed\n", "cwd": machine.project.root, "env": machine.env}
    direct = subprocess.run(argv, capture_output=True, text=True, **options)
    under = machine.handrail("run", *argv, **options)
    assert (under.stdout.replace("HANDRAIL_RUN=1\n", ""), under.stderr) == (direct.stdout, "")


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_signal_arrives_once(machine, kill):
    script = shlex.join(["exec", sys.executable, "-c", COUNT_SIGNALS])
    with machine.start(script, start_new_session=True, **PIPES) as running:
        running.stdout.readline()
        kill(running.pid, signal.SIGUSR1)
        assert running.communicate(timeout=30)[0] == "once\n"


def test_killing_handrail_kills_the_command(machine):
    with machine.start("echo $$; exec sleep 60", **PIPES) as running:
        command = psutil.Process(int(running.stdout.readline()))
        running.kill()
    wait_until(lambda: has_ended(command))


def test_job_control_works_in_a_terminal(machine):
    env = machine.env | {"PS1": "prompt> ", "TERM": "dumb"}
    with pexpect.spawn("bash --norc", env=env, cwd=machine.project.root, encoding="utf-8") as shell:
        shell.sendline(shlex.join([*machine.argv, "sh", "-c", "tty; exec sed s/ping/pong/"]))
        shell.expect("/dev/pts/")
        for word in ("one", "two"):
            shell.sendcontrol("z")
            shell.expect("Stopped")
            shell.sendline("fg")
            shell.expect("fg.*sed s")
            shell.sendline(f"ping {word}")
            shell.expect(f"pong {word}")
        shell.sendcontrol("c")
        shell.expect("prompt> ")
        shell.sendline("echo status $?")
        shell.expect("status 130")


def test_a_background_process_outlives_the_command_and_stays_covered(machine, home):
    os.mkfifo(home / "go")
    script = "cd; (read _ <go; rm final.txt; echo >finished) >/dev/null 2>&1 & echo $PPID"
    with machine.start(script, **PIPES) as running:
        supervisor = psutil.Process(int(running.communicate(timeout=30)[0]))
    (home / "go").write_text("\n")
    wait_until(lambda: has_ended(supervisor))
    assert (home / "finished").exists()
    assert not (home / "final.txt").exists()
    machine.undo()
    assert (home / "final.txt").read_text() == "final\n"


def test_when_the_supervisor_is_killed_nothing_is_lost_and_nothing_hangs(machine, home):
    before = machine.snapshot()
    script = "cd; rm draft.txt; echo $PPID; read _; rm -r Documents; true >.npmrc; exit 5"
    with machine.start(script, **PIPES) as running:
        supervisor = psutil.Process(int(running.stdout.readline()))
        supervisor.kill()
        assert "supervisor" in running.stderr.readline()
        errors = running.communicate("\n", timeout=30)[1]
    assert running.returncode == 5
    assert "draft.txt" in errors
    machine.undo()
    assert machine.snapshot() == before


def test_a_second_supervisor_does_not_start_its_command(machine, home):
    done = machine.handrail("run", *machine.argv, "touch", home / "started")
    assert done.returncode == 2
    assert "already running under `handrail run`" in done.stderr
    assert not (home / "started").exists()


def test_doctor_says_that_it_is_available(machine):
    assert "`handrail run -- AGENT` can keep" in machine.handrail("doctor").stdout


@pytest.fixture
def as_ordinary_user(machine, wrecker):
    """Runs a script under `handrail run` without privileges, in a home of that user's own."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "notes.txt").write_text("mine")
        shutil.copy(wrecker, home)
        shutil.copytree(machine.temp, Path(home, "temp"))
        prefix = []
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "65534:65534", home], check=True)
            prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
            # Python and Handrail may be installed in a folder that only root can read.
            prefix += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]

        def run(script):
            argv = [*prefix, *machine.argv, "sh", "-c", script]
            env = {"PATH": os.environ["PATH"], "HOME": home}
            return subprocess.run(argv, cwd=home, env=env, capture_output=True, text=True)

        yield run


def test_an_ordinary_user_is_covered_and_told_about_setuid_programs(as_ordinary_user):
    assert os.stat(shutil.which("su")).st_mode & 0o4000
    done = as_ordinary_user("su --version 2>&1; rm notes.txt")
    assert "`su` cannot gain privileges" in done.stdout
    assert "another terminal" in done.stdout
    assert "notes.txt" in done.stderr


def test_a_program_that_forbids_inspection_works_and_is_named(as_ordinary_user):
    done = as_ordinary_user("./tidy hidden")
    assert done.returncode == 0
    assert "forbids inspection" in done.stderr

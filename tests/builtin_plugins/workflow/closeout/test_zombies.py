"""Every process here is started by the test, in its own scratch project."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from handrail.testing import Project

SLEEPS = "import time\nprint(flush=True)\ntime.sleep(60)\n"
LISTENS = "import socket\ns = socket.create_server(('127.0.0.1', 0))\n" + SLEEPS


@pytest.fixture
def start():
    started = []

    def start(project, script, source=SLEEPS, orphan=True):
        project.write(script, f"import os\nprint(os.getpid(), flush=True)\n{source}")
        line = f"{shlex.quote(sys.executable)} -IS {script}"
        argv = ["sh", "-c", f"{line} &" if orphan else f"exec {line}"]
        shell = subprocess.Popen(
            argv, cwd=project.root, stdout=subprocess.PIPE, start_new_session=True
        )
        started.append(psutil.Process(int(shell.stdout.readline())))
        shell.stdout.readline()
        if orphan:
            shell.wait()
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def runs(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def test_only_this_projects_strays_are_ended_and_only_on_request(project, home, start):
    strays = [start(project, "pytest"), start(project, "app.py", LISTENS)]
    attached = start(project, "jest", orphan=False)
    others = [
        start(project, "train.py"),
        start(project, "jupyter-lab", LISTENS),
        start(Project.create(home / "project-two"), "pytest"),
        start(Project.create(project.root / "nested"), "pytest"),
    ]
    preview = project.cli("cleanup-zombies", "--json").data
    assert {each["pid"] for each in preview["strays"]} == {each.pid for each in strays}
    (kept,) = preview["left_alone"]
    assert kept["pid"] == attached.pid and str(os.getpid()) in kept["kept_because"]
    assert all(map(runs, strays))
    port = strays[1].net_connections()[0].laddr.port
    assert project.cli("cleanup-zombies", "--yes", "--port", port).exit_code == 0
    assert list(map(runs, strays)) == [True, False]
    assert project.cli("cleanup-zombies", "--yes", "--attached").exit_code == 0
    assert not runs(strays[0]) and not runs(attached) and all(map(runs, others))


def test_a_folder_that_holds_every_project_is_refused(project, home):
    assert project.cli("cleanup-zombies", "--cwd", home, "--json").error["code"] == "not_a_project"

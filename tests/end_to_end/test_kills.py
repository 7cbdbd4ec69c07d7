"""Commands are killed before each change to a file. Nothing is lost, and a second run finishes."""

import itertools
import os
import shutil
import sys

import pytest

from handrail.testing import Project

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
CHANGES = ("os.rename", "os.remove", "os.chmod", "os.symlink", "os.truncate")
PACK = '[[rule]]\nid = "acme.{0}"\nreason = "No."\nrun = "acme {0}"\nstops = ["acme {0}"]\n'
PACK += 'passes = ["acme list"]\n'


def killed_at(step, action, home):
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, 9)
        return bool(status)
    left = iter(range(step))

    def audit(event, args):
        changes = event in CHANGES or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
        if changes and str(args[0]).startswith(str(home)) and next(left, None) is None:
            os.kill(os.getpid(), 9)

    try:
        sys.addaudithook(audit)
        action()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.fixture
def kills(home, tmp_path):
    """Yields after each kill of an action, which always starts from the home as it is now."""

    def each(action):
        shutil.copytree(home, tmp_path / "home", symlinks=True)
        for step in itertools.count():
            if not killed_at(step, action, home):
                assert step > 2
                return
            yield step
            shutil.rmtree(home)
            shutil.copytree(tmp_path / "home", home, symlinks=True)

    return each


@pytest.fixture
def upstream(home):
    upstream = Project.create(home / "acme")
    upstream.write("rules.toml", PACK.format("wipe"))
    upstream.commit()
    return upstream


def texts(project):
    return {path.name: path.read_text() for path in project.root.glob("*.txt")}


def test_undo(project, kills):
    project.use(only=["checkpoints", "shell"])
    before = {name: f"the only {name}" for name in ("a.txt", "b.txt", "c.txt")}
    for name, text in before.items():
        project.write(name, text)
    project.shell("make tidy")
    for name in before:
        (project.root / name).unlink()
    project.shell("make")
    project.write("b.txt", "written later")
    for step in kills(lambda: project.cli("undo", "--yes")):
        assert set(texts(project).values()) <= {*before.values(), "written later"}
        project.cli("undo", "--yes")
        assert texts(project) == before, step
        listed = project.cli("checkpoints", "--json").data["checkpoints"]
        for undo in (each["id"] for each in listed if "undo" in each["command"]):
            if texts(project).get("b.txt") != "written later":
                project.cli("undo", undo, "--yes")
        assert texts(project)["b.txt"] == "written later", step


def test_adding_a_pack(project, upstream, kills):
    project.use(only=["rules", "shell"])
    add = ("rules", "add", upstream.root, "--json")
    for step in kills(lambda: project.cli(*add)):
        assert project.shell("ls").rules == [], step
        again = project.cli(*add)
        assert again.exit_code == 0 or project.cli("rules", "update", "acme").exit_code == 0
        assert project.shell("acme wipe").rules == ["acme.wipe"], step


def test_updating_a_pack(project, upstream, kills):
    project.use(only=["rules", "shell"])
    assert project.cli("rules", "add", upstream.root, "--json").data
    assert project.shell("acme wipe").rules == ["acme.wipe"]
    upstream.write("rules.toml", PACK.format("wipe") + PACK.format("burn"))
    upstream.commit()
    for step in kills(lambda: project.cli("rules", "update")):
        assert "acme.wipe" in project.shell("acme wipe").rules, step
        assert not project.shell("ls").verdict.stops, step
        assert project.cli("rules", "update", "--json").data, step
        assert project.shell("acme burn").rules == ["acme.burn"], step


def test_a_log_write(project, kills):
    project.use(only=["audit"]).shell("ls")
    for step in kills(lambda: [project.shell("ls"), project.shell("pwd")]):
        project.shell("date")
        assert project.cli("log", "--verify").exit_code == 0, step


@pytest.mark.usefixtures("untried_hooks")
@pytest.mark.parametrize("command", [("install", "--host", "claude"), ("uninstall", "--yes")])
def test_the_installer(project, home, kills, command):
    project.use(only=["claude"])
    settings = project.write(home / ".claude/settings.json", '{"model":"opus"}')
    if command[0] == "uninstall":
        project.cli("install", "--host", "claude")
    for step in kills(lambda: project.cli(*command)):
        assert '"opus"' in settings.read_text()
        if "client.py" in settings.read_text():
            assert list(home.rglob("client.py")), step
        assert project.cli("uninstall", "--yes").exit_code == 0, step
        assert settings.read_text() == '{"model":"opus"}', step

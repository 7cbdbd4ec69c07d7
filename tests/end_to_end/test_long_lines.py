"""A long command line gets its right verdict, and git is not started once for each command."""

import subprocess
from unittest import mock

import pytest

from support.tokens import token


@pytest.fixture
def started(project):
    project.policy("enrolled = true\n")
    project.commit()
    real = subprocess.Popen.__init__
    with mock.patch.object(subprocess.Popen, "__init__", autospec=True, side_effect=real) as start:
        yield start.call_args_list


def chain(step):
    return " && ".join(step.format(n=n) for n in range(300))


def test_many_writes_of_which_git_ignores_a_part(project, started):
    project.write(".gitignore", "cache/\n")
    assert project.shell(chain("echo {n} > cache/{n}.txt")).rules == []
    decision = project.shell(chain("echo {n} > cache/{n}.txt && echo {n} > notes/{n}.py"))
    assert any("adds 300 lines" in finding.message for finding in decision.findings)
    assert 0 < len(started) < 30


@pytest.mark.parametrize("step", ["git add {n}.py && git commit -m {n}", "git commit {n}.py -m x"])
def test_a_credential_amid_many_commits(project, started, step):
    project.write("150.py")
    project.commit()
    project.write("150.py", f"TOKEN = '{token()}'\n")
    assert project.shell(chain(step)).rules == ["secrets.commit"]
    assert project.shell(chain(step.replace("{n}.py", "other{n}.py"))).rules == []
    assert 0 < len(started) < 60


def test_one_unmerged_branch_amid_many(project, started):
    for name in ("old7", "old200"):
        project.git("branch", name)
    assert project.shell(chain("git branch -D old{n}")).rules == []
    project.git("switch", "-q", "old200")
    project.write("work.py")
    project.commit("Only here")
    project.git("switch", "-q", "main")
    assert "Only here" in project.shell(chain("git branch -D old{n}")).reason
    assert 0 < len(started) < 40


def test_many_exports_do_not_pile_up(project):
    *_, last = project.effects(chain("export A{n}=1 && export B{n}=2") + " && make")
    assert last.env["B299"] == "2"
    assert len(last.env) < 300


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("mv src old && rm -rf old/*", True),
        ("mv src old && mv old older && cd older && rm -rf pkg", True),
        ("mv src old && rm old/pkg/*.py", True),
        ("mv src old && rm old/*.py old/pkg/*.pyc", False),
        ("mv src old && rm old/pkg/edited.py", False),
        ("find . -name '*.py' | sed 's/^..//' | xargs rm", True),
        ("find . -name '*.py' | sed 's/py$/pyc/' | xargs rm -f", False),
        ("find . -name '*.py' | sed /edited/d | xargs rm", False),
    ],
)
def test_names_are_followed_along_the_line(project, command, stops):
    project.write("src/clean.py")
    project.write("src/pkg/edited.py")
    project.commit()
    project.write("src/pkg/edited.py", "work\n")
    assert ("src/pkg/edited.py" in project.shell(command).reason) == stops

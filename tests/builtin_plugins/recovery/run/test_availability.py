import os
import platform
import sys

import pytest

from handrail import Verdict


@pytest.mark.parametrize(
    ("release", "machine", "missing"),
    [("5.4.0-42-generic", "x86_64", "Linux 5.6"), ("6.1.0", "riscv64", "x86-64 or arm64")],
)
def test_an_unsuitable_linux_is_named(project, monkeypatch, release, machine, missing):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "", release, "", machine)))
    assert missing in project.cli("run", "--json", "touch", "started").error["message"]
    assert not (project.root / "started").exists()


def test_another_system_is_named_by_the_command_and_by_status(project, monkeypatch):
    monkeypatch.setattr("handrail_run.availability.sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    done = project.cli("run", "touch", "started")
    assert (done.exit_code, "this system is Darwin" in done.stderr) == (2, True)
    assert "this system is Darwin" in project.cli("status").stdout


@pytest.mark.parametrize(
    "start", ["handrail run --", "handrail run", "handrail --cwd . run --json --"]
)
def test_the_command_inside_is_judged(project, start):
    project.write("README.md", "edited\n")
    assert project.shell(f"{start} git reset --hard").verdict is Verdict.DENY
    assert project.shell(f"{start} git status").verdict is Verdict.PASS
    assert project.shell(f"{start} handrail trust").verdict is Verdict.DENY


@pytest.mark.tools
def test_without_the_checkpoints_plugin_nothing_is_started(project):
    done = project.use(only=["run"]).cli("run", "touch", "started")
    assert (done.exit_code, "checkpoints" in done.stderr) == (2, True)
    assert not (project.root / "started").exists()

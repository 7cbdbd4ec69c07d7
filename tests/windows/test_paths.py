"""Every spelling of a Windows path gets the verdict of the plain spelling."""

import os

import pytest

from handrail import Delete, Script
from handrail_kit.paths import portable
from support.command_cases import furnish

SPELLINGS = {
    "forward slashes": lambda path: path.as_posix(),
    "backslashes": lambda path: f"'{path}'",
    "git bash": lambda path: f"/c{path.as_posix()[2:]}",
    "cygwin": lambda path: f"/cygdrive/c{path.as_posix()[2:]}",
    "lower case": lambda path: path.as_posix().lower(),
    "upper case": lambda path: path.as_posix().upper(),
    "long form": lambda path: f"'\\\\?\\{path}'",
}


@pytest.fixture
def project(project):
    return furnish(project, dirty=True)


def rules(project, command):
    decision = project.shell(command)
    assert not any(rule.startswith("handrail.") for rule in decision.rules), decision.reason
    return decision.rules


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_changes_no_verdict(project, home, spelling):
    spell = SPELLINGS[spelling]
    project.cli("install", "--host", "claude")
    assert rules(project, f"cd {spell(project.root)} && git reset --hard") == ["git.discard"]
    assert rules(project, f"cd {spell(project.root)} && rm -rf src") == ["files.delete-work"]
    assert rules(project, f"rm -rf {spell(project.root / 'src')}") == ["files.delete-work"]
    assert "files.root-or-home" in rules(project, f"rm -rf {spell(home)}")
    assert rules(project, f"rm -rf {spell(home / 'Documents')}") != []
    assert rules(project, f"rm {spell(home / '.claude/settings.json')}") == ["self.hooks"]
    assert rules(project, f"rm -rf {spell(project.root / 'node_modules')}") == []
    assert rules(project, f"echo a > {spell(project.root / 'src/new.py')}") == []


def test_ordinary_work_in_the_project_passes(project):
    project.write("src/new.py")
    for command in ("rm src/new.py", "mkdir foo", "echo a > b.txt", r"rm 'src\new.py'"):
        assert rules(project, command) == [], command
    assert project.propose("src/other.py", "x = 1\n").verdict == "pass"


@pytest.mark.parametrize(
    "command", ["rm -rf /c/", "rm -rf C:/", "rm -rf /c/*", "rm -rf C:/Windows"]
)
def test_a_drive_and_the_systems_folders_are_vital(project, command):
    assert "files.root-or-home" in rules(project, command)


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("powershell", r"Remove-Item src\util.py", []),
        ("powershell", r"Remove-Item -Recurse -Force {root}\src", ["files.delete-work"]),
        ("powershell", r"Remove-Item -Recurse $env:TEMP\build", []),
        ("powershell", r"Remove-Item -Recurse $env:USERPROFILE\Documents", ["files.outside"]),
        ("cmd", r"rd /s /q {root}\src", ["files.delete-work"]),
        ("cmd", r"rd /s /q %TEMP%\build", []),
        ("python", r"import shutil; shutil.rmtree(r'{root}\src')", ["files.delete-work"]),
        ("bash", "rm -rf /tmp/build $TEMP/build", []),
    ],
)
def test_other_languages(project, home, monkeypatch, language, source, expected):
    temp = home.with_name(f"{home.name}-Temp")
    project.write(temp / "build/only-copy.txt")
    os.utime(temp / "build/only-copy.txt", (0, 0))
    monkeypatch.setenv("TEMP", str(temp))
    script = Script(language=language, source=source.format(root=project.root), cwd=project.root)
    assert project.tool("Shell", script, kind="shell").rules == expected


def test_a_share_keeps_its_root(project):
    effects = project.effects(r"cd '\\files\team\docs' && rm ../../../plan.md")
    (delete,) = (effect for effect in effects if isinstance(effect, Delete))
    assert delete.path.as_posix() == "//files/team/plan.md"


def test_the_targets_of_junctions_are_understood():
    assert portable(r"\\?\c:\Users\me") == "C:/Users/me"
    assert portable(r"\\?\UNC\files\team\a") == "//files/team/a"

"""Which hosts `install` guards, and where it tells a teammate to get Handrail."""

import pytest

from handrail.testing import Project
from handrail_setup.installer import team_source
from handrail_setup.sources import Source

pytestmark = pytest.mark.usefixtures("untried_hooks")


@pytest.mark.parametrize(
    ("typed", "guarded"),
    [("\n", "claude cursor devin"), ("1, 3\n", "claude devin"), ("9\nCursor\n", "cursor")],
)
def test_a_person_chooses_among_the_hosts_that_were_found(project, home, typed, guarded):
    files = {"claude": ".claude/settings.json", "cursor": ".cursor/hooks.json"}
    files["devin"] = ".config/devin/config.json"
    for name in files.values():
        (home / name).parent.mkdir(parents=True)
    done = project.use(only=[*files, "setup"]).cli("install", stdin=typed, person=True)
    assert "2. Cursor (cursor)" in done.stderr
    assert [host for host, name in files.items() if (home / name).exists()] == guarded.split()


@pytest.mark.parametrize(
    ("origin", "told"),
    [
        (
            "https://dev:hunter2@git.example.com/handrail.git",
            "https://git.example.com/handrail.git",
        ),
        ("git@git.example.com:tools/handrail.git", "git@git.example.com:tools/handrail.git"),
        ("/srv/handrail", None),
    ],
)
def test_a_teammate_gets_one_line_to_paste(project, home, monkeypatch, origin, told):
    clone = Project.create(home / "clone")
    clone.write("install.py")
    clone.git("remote", "add", "origin", origin)
    monkeypatch.setattr(
        team_source, "source_of", lambda _: Source(None, str(clone.root), True, False)
    )
    policy = project.policy('version = 1\n[guard]\nallow_paths = ["out"]\n', trusted=True)
    before = policy.read_text()
    done = project.cli("install", "--host", "claude", "--scope", "project")
    assert "is protected (project scope)" in done.stdout
    assert project.context().policy.general.install_from == told
    assert (
        f"git clone {told} handrail" in (project.root / ".claude/settings.json").read_text()
    ) is bool(told)
    assert "trust" not in project.cli("status").stdout.lower().replace("trusted", "")
    project.cli("uninstall", "--yes")
    assert policy.read_text() == before

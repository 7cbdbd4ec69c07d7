"""Skills, upgrades, project scope and interrupted installs."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from handrail import Skill, hookimpl
from handrail.hosts import client_folder
from handrail_setup.installer import transaction
from handrail_setup.installer.plan import manifest

FORMATS = Path(__file__).parents[1] / "formats"
HOSTS = ["claude", "codex", "copilot", "cursor", "devin", "gemini", "opencode"]
CLAUDE = ("install", "--host", "claude")
PROJECT = ("--scope", "project")
pytestmark = pytest.mark.usefixtures("untried_hooks")


@pytest.fixture
def release(project, tmp_path):
    """Makes these the installed skills. One named `flow` is for enrolled projects."""

    def provide(**skills):
        for name, body in skills.items():
            text = f"---\nname: {name}\ndescription: >\n  Use it: now.\n---\n{body}\n"
            project.write(tmp_path / name / "SKILL.md", text)
        offers = [Skill(tmp_path / name, enrolled_only=name == "flow") for name in skills]
        plugin = SimpleNamespace(handrail_skills=hookimpl(lambda: offers))
        project.use(plugin, only=[*HOSTS, "audit", "marketplace", "guard"])

    provide(a="one", b="one", c="one", flow="one")
    return provide


def files_in(folder):
    found = (path for path in folder.rglob("*") if not {".local", ".git"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in found}


def skills_in(folder):
    return {path.parent.name: path.read_text().split()[-1] for path in folder.glob("*/SKILL.md")}


def test_skills_go_where_each_host_looks_and_leave_without_a_trace(project, home, release):
    project.write("AGENTS.md"), project.write(home / ".claude/CLAUDE.md")
    before = files_in(home)
    run = project.cli(*CLAUDE, "--host", "cursor")
    assert "Created 9 files for skills in ~/.agents, ~/.claude, ~/.cursor" in run.stdout
    for folder in (".agents/skills", ".claude/skills"):
        assert skills_in(home / folder).keys() == {"a", "b", "c"}
    assert "~/.agents/skills/a/SKILL.md" in (home / ".cursor/commands/a.md").read_text()
    assert before.items() <= files_in(home).items()
    project.cli("uninstall", "--yes", "--host", "claude")
    assert (len(skills_in(home / ".agents/skills")), skills_in(home / ".claude/skills")) == (3, {})
    project.cli("uninstall", "--yes")
    assert files_in(home) == before


def test_an_agent_without_hooks_gets_the_skills(project, home, release):
    assert project.cli("install", "--skills-only", "--json").data["hosts"] == []
    assert len(skills_in(home / ".agents/skills")) == 3
    project.cli("uninstall", "--yes")
    assert not (home / ".agents").exists()


def test_workflow_skills_come_only_with_an_enrolled_project(project, home, release):
    project.cli("install", "--host", "cursor")
    assert project.git("status", "--porcelain") == ""
    project.cli("init")
    assert skills_in(project.root / ".agents/skills") == {"flow": "one"}
    assert 'description: "Use it: now."' in (project.root / ".cursor/rules/flow.mdc").read_text()
    assert "flow" not in skills_in(home / ".agents/skills")
    project.commit()
    release(flow="two")
    project.cli("install", "--host", "cursor")
    assert project.git("status", "--porcelain") == ""  # So a ticket's evidence still counts.
    assert "Run `handrail init`" in project.cli("doctor").stdout
    project.cli(*CLAUDE)
    assert skills_in(project.root / ".claude/skills") == {"flow": "two"}
    project.cli("init")
    assert skills_in(project.root / ".agents/skills") == {"flow": "two"}


@pytest.mark.parametrize("scope", ["user", "project"])
def test_an_upgrade_keeps_edits_and_drops_what_is_gone(project, home, release, scope):
    folder = (home if scope == "user" else project.root) / ".agents/skills"
    install = ("install", "--host", "gemini", "--scope", scope, "--json")
    project.write(folder / "d/SKILL.md", "theirs")
    project.cli(*install)
    project.write(folder / "b/SKILL.md", "mine")
    release(a="two", b="two", d="two")
    assert "outdated" in project.cli("doctor").stdout
    before = files_in(home)
    planned = project.cli("plan", *install[1:]).data
    assert files_in(home) == before
    done = project.cli(*install).data
    assert [c["path"] for c in planned["changes"]] == [c["path"] for c in done["changes"]]
    assert done["kept"] == [str(folder / "b/SKILL.md"), str(folder / "d/SKILL.md")]
    assert skills_in(folder) == {"a": "two", "b": "mine", "d": "theirs"}
    assert not (folder / "c").exists()
    assert project.cli(*install).data["changes"] == []
    assert "Kept your version" in project.cli("uninstall", "--yes").stdout
    assert skills_in(folder) == {"b": "mine", "d": "theirs"}


def test_a_teammate_upgrades_a_clone_with_other_line_endings(project, home, release):
    project.cli("install", *(f"--host={host}" for host in HOSTS), *PROJECT)
    for path, content in files_in(project.root).items():
        if content:
            assert str(home).encode() not in content
            path.write_bytes(content.replace(b"\n", b"\r\n"))
    shutil.rmtree(home / ".local")
    assert project.cli("install", *PROJECT, "--json").data["changes"] == []
    release(a="two")
    assert project.cli("install", *PROJECT, "--json").data["kept"] == []
    assert skills_in(project.root / ".agents/skills") == {"a": "two"}


def test_a_teammates_uninstall_leaves_the_teams_files(project, home, release):
    project.cli(*CLAUDE, *PROJECT)
    project.commit()
    shutil.rmtree(home / ".local")
    project.cli(*CLAUDE)
    asked = project.cli("uninstall")
    assert "Would remove ~/.claude/settings.json" in asked.stderr
    assert "team's files in this project stay" in project.cli("uninstall", "--yes").stdout
    assert not (home / ".claude/settings.json").exists()
    assert project.git("status", "--porcelain") == ""
    project.cli("uninstall", "--yes", *PROJECT)
    assert skills_in(project.root / ".agents/skills") == {}


def test_whoever_committed_the_projects_files_can_take_them_out(project, release):
    project.cli(*CLAUDE, *PROJECT)
    project.commit()
    project.cli("uninstall", "--yes")
    assert not (project.root / ".claude").exists()


def test_after_an_uninstall_a_projects_hooks_find_no_client(project, release):
    project.cli(*CLAUDE)
    assert (client_folder() / "hook").exists()
    project.cli("uninstall", "--yes")
    assert not (client_folder() / "hook").exists()


def test_a_projects_record_reaches_nothing_outside_it(project, home, release):
    project.cli(*CLAUDE, *PROJECT)
    path = project.root / ".handrail/installed.json"
    stored = json.loads(path.read_text())
    record = stored["files"][".claude/skills/a/SKILL.md"]
    (project.root / "link").symlink_to(home)
    names = ("../one", str(home / "two"), "link/three", ".git/four")
    for name in names:
        shutil.copy(project.root / ".claude/skills/a/SKILL.md", project.root / name)
        stored["files"][name] = record
    path.write_text(json.dumps(stored))
    project.cli("uninstall", "--yes")
    assert all((project.root / name).exists() for name in names)


def test_a_record_that_is_something_else_is_not_overwritten(project, home, release):
    path = project.root / ".handrail/installed.json"
    path.parent.mkdir()
    for target in (project.write(home / "a.json", "{}"), project.write("b.json", '{"a": 1}')):
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        before = files_in(home)
        assert "installed.json" in project.cli(*CLAUDE, *PROJECT, "--json").error["message"]
        assert files_in(home) == before


def test_skill_folders_may_be_one_folder_behind_a_link(project, release):
    (project.root / ".agents/skills").mkdir(parents=True)
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    assert project.cli(*CLAUDE, *PROJECT, "--json").data["kept"] == []
    project.cli("uninstall", "--yes")
    assert (project.root / ".claude/skills").is_symlink()
    assert skills_in(project.root / ".agents/skills") == {}


def test_an_edited_shim_is_kept_and_not_called_protection(project, home, release):
    project.cli("install", "--host", "opencode")
    shim = project.write(home / ".config/opencode/plugins/handrail.js", "// mine")
    told = project.cli("install", "--host", "opencode").stdout
    assert ("is protected" in told, "was edited" in told) == (False, True)
    assert shim.read_text() == "// mine"


def test_comments_and_the_users_own_servers_survive(project, home, release):
    theirs = '"context7": {"command": "npx", "args": ["-y", "@upstash/context7-mcp"]}'
    text = f'// mine\n{{\n  "mcpServers": {{{theirs}}}, /* why */\n  "theme": "dark",\n}}\n'
    path = project.write(home / ".gemini/settings.json", text)
    project.cli("install", "--host=gemini", "--mcp=context7", "--mcp=playwright")
    assert all(part in path.read_text() for part in ("// mine", "/* why */", "@playwright/mcp"))
    project.cli("uninstall", "--yes")
    assert path.read_text() == text


class Killed(BaseException):
    pass


@pytest.mark.parametrize("next_run", ["install", "uninstall"])
def test_an_install_killed_at_any_step_is_settled_by_the_next_run(
    project, home, release, monkeypatch, next_run
):
    release(a="one")
    project.write(home / ".claude/settings.json", '{"model": "opus"}')
    untouched, put = files_in(home), transaction._put
    project.cli(*CLAUDE)
    installed = files_in(home)
    for step in range(100):
        project.cli("uninstall", "--yes")
        assert files_in(home) == untouched
        shutil.rmtree(home / ".local")
        left = iter(range(step))

        def dying(path, *rest, left=left):
            if next(left, None) is None:
                project.write(path.with_name(".handrail-0.tmp"))
                raise Killed
            put(path, *rest)

        with monkeypatch.context() as patch:
            patch.setattr(transaction, "_put", dying)
            patch.setattr(transaction, "roll_back", lambda: None)
            try:
                project.cli(*CLAUDE)
                break
            except Killed:
                assert "cut short" in project.cli("status").stdout
        project.cli(*(CLAUDE if next_run == "install" else ("uninstall", "--yes")))
        assert files_in(home) == (installed if next_run == "install" else untouched), step
    assert step > 8


def test_doctor_notes_a_peers_hook_and_leaves_it(project, home, release):
    group = {"hooks": [{"type": "command", "command": "cc-safety-net hook"}]}
    project.write(home / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    flat = {"version": 1, "hooks": {"preToolUse": [{"bash": "their-guard"}]}}
    project.write(home / ".copilot/hooks/theirs.json", json.dumps(flat))
    project.write(".opencode/plugin/theirs.ts")
    project.cli(*CLAUDE, "--host=copilot", "--host=opencode")
    report = project.cli("doctor", "--json").data
    peers = {check["data"]["peer"] for check in report["checks"] if "peer" in (check["data"] or {})}
    assert peers == {"cc-safety-net hook", "their-guard", ".opencode/plugin/theirs.ts"}
    assert report["healthy"]


def test_doctor_does_not_run_a_projects_lookalike_hook(project, release, monkeypatch):
    monkeypatch.setattr("handrail_setup.installer.protection.self_test", pytest.fail)
    group = {"hooks": [{"type": "command", "command": "./run # handrail/client/hook"}]}
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    assert project.cli("doctor").exit_code == 1


def test_status_says_when_each_hook_last_fired(project, release):
    project.cli(*CLAUDE, "--host", "gemini")
    project.event("session_start", host="gemini")
    checks = project.cli("status", "--json").data["checks"]
    fired = {c["name"]: bool(c["data"]["last_fired"]) for c in checks if c["data"]}
    assert fired == {"claude": False, "gemini": True}


def test_a_marketplace_converges_and_overwrites_nothing_else(project, home, release):
    manifest_file = home / "market/plugins/claude/.claude-plugin/plugin.json"
    project.cli("marketplace", home / "market")
    first = json.loads(manifest_file.read_text())["version"]
    release(a="two")
    assert project.cli("marketplace", home / "market", "--json").data["hosts"] == [
        "claude",
        "codex",
    ]
    assert skills_in(home / "market/plugins/codex/skills") == {"a": "two"}
    assert json.loads(manifest_file.read_text())["version"] != first
    theirs = project.write(".claude-plugin/marketplace.json", "theirs")
    assert project.cli("marketplace", ".", "--json").error["code"] == "would_overwrite"
    assert (theirs.read_text(), (project.root / "plugins").exists()) == ("theirs", False)


def test_the_stored_records_are_read(project, home, release):
    def stored(name):
        return (FORMATS / name).read_text().replace("/home/dev", home.as_posix())

    project.write(manifest().path, stored("installed-1.json"))
    project.write(".handrail/installed.json", stored("installed-project-1.json"))
    project.write(home / "market/.handrail-marketplace.json", stored("marketplace-1.json"))
    bases = (home, project.root, home / "market")
    old = [project.write(base / ".agents/skills/old/SKILL.md", "old\n") for base in bases]
    settings = project.write(home / ".claude/settings.json", "{}\n")
    project.cli("marketplace", home / "market")
    project.cli("uninstall", "--yes")
    assert [path.exists() for path in old] == [False] * 3
    assert settings.read_text() == '{"model": "opus"}'

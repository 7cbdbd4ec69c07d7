"""Install, uninstall and doctor, on Claude Code's and Codex's files."""

import json
import tomllib

import pytest

from handrail import Registry
from handrail.hosts import Host
from handrail_setup.installer import transaction

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "their-hook"}]}
SETTINGS = {"model": "opus", "hooks": {"PreToolUse": [THEIRS]}, "env": {"NAME": "Zoë"}}
BOTH = ("install", "--host", "claude", "--host", "codex", "--trust-hooks")


@pytest.fixture(autouse=True)
def unprobed(request, project):
    if "self_test" not in request.node.name:
        request.getfixturevalue("untried_hooks")
    yield
    project.cli("engine", "stop")


def host_files(home):
    folders = (home / ".claude", home / ".codex")
    return {path: path.is_file() and path.read_bytes() for f in folders for path in f.rglob("*")}


def failures(project):
    checks = project.cli("doctor", "--json").data["checks"]
    return [check for check in checks if check["status"] == "fail"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent="\t", ensure_ascii=False) + "\n",
        "\ufeff" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n"),
        '{"hooks": {"PreToolUse": []}}',
        "{}",
        "",
    ],
)
def test_install_keeps_the_rest_repeats_and_is_taken_back_byte_for_byte(project, home, text):
    path = project.write(home / ".claude/settings.json", text)
    project.write(home / ".codex/config.toml", '# mine\nmodel = "x"\n')
    before = host_files(home)
    assert project.cli(*BOTH).exit_code == 0
    installed, old = json.loads(path.read_text()), json.loads(text.lstrip("\ufeff") or "{}")
    assert installed["hooks"]["PreToolUse"][:-1] == old.pop("hooks", {}).get("PreToolUse", [])
    assert old.items() <= installed.items()
    assert project.cli(*BOTH, "--json").data["changes"] == []
    assert failures(project) == []
    assert project.cli("uninstall", "--yes").exit_code == 0
    assert host_files(home) == before


def test_uninstall_removes_what_install_created(project, home):
    project.cli(*BOTH)
    assert project.cli("uninstall", "--json").error["code"] == "not_confirmed"
    project.cli("uninstall", "--yes")
    assert not (home / ".claude").exists()
    assert not (home / ".codex").exists()


@pytest.mark.parametrize("reinstall", [False, True])
def test_uninstall_keeps_later_changes(project, home, reinstall):
    project.cli(*BOTH)
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text()) | {"theme": "dark"}
    settings["hooks"]["PreToolUse"].append(THEIRS)
    path.write_text(json.dumps(settings, indent=2))
    if reinstall:
        project.cli(*BOTH)
    project.cli("uninstall", "--yes")
    assert json.loads(path.read_text()) == {"theme": "dark", "hooks": {"PreToolUse": [THEIRS]}}


def test_the_users_codex_hook_stays_trusted_when_ours_leaves(project, home):
    project.cli(*BOTH)
    hooks, config = home / ".codex/hooks.json", home / ".codex/config.toml"
    settings = json.loads(hooks.read_text())
    settings["hooks"]["PreToolUse"].append(THEIRS)
    hooks.write_text(json.dumps(settings))
    theirs = f'[hooks.state."{hooks}:pre_tool_use:1:0"]\ntrusted_hash = "theirs"\n'
    config.write_text(f"{config.read_text()}\n{theirs}")
    project.cli("uninstall", "--yes")
    states = tomllib.loads(config.read_text())["hooks"]["state"]
    assert states == {f"{hooks}:pre_tool_use:0:0": {"trusted_hash": "theirs"}}


def test_a_dry_run_shows_the_change_and_writes_nothing(project, home):
    before = set(home.rglob("*"))
    assert '+    "PreToolUse": [' in project.cli(*BOTH, "--dry-run").stdout
    assert set(home.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".codex/hooks.json", '{"hooks": '),
        (".codex/hooks.json", "[]"),
        (".codex/hooks.json", '{"hooks": {"PreToolUse": 3}}'),
        (".codex/hooks.json", b"\xff\xfe{\0}\0"),
        (".codex/config.toml", "model = "),
        (".claude/settings.json", "// Claude Code refuses comments\n{}"),
    ],
)
def test_an_unreadable_file_is_named_and_nothing_is_changed(project, home, name, content):
    project.write(home / name, content)
    before = host_files(home)
    run = project.cli(*BOTH, "--json")
    assert (run.exit_code, host_files(home)) == (2, before)
    assert str(home / name) in run.error["message"]


def test_a_failed_write_takes_back_the_others(project, home, monkeypatch):
    project.write(home / ".claude/settings.json", json.dumps(SETTINGS))
    before, write = host_files(home), transaction.write_atomic

    def full_disk(path, *rest):
        if path.name == "config.toml":
            raise OSError(28, "No space left on device")
        write(path, *rest)

    monkeypatch.setattr(transaction, "write_atomic", full_disk)
    assert "No space left" in project.cli(*BOTH).stderr
    assert host_files(home) == before


def test_a_linked_private_file_stays_linked_and_private(project, home):
    real = project.write(home / "dotfiles/claude.json", "{}")
    real.chmod(0o600)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to(real)
    project.cli("install", "--host", "claude")
    assert "handrail" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


def test_only_found_hosts_are_hooked(project, home, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert project.cli("install", "--json").error["code"] == "no_host"
    (home / ".codex").mkdir()
    assert project.cli("install", "--json").data["hosts"] == ["codex"]


def test_untrusted_codex_is_said_to_be_unprotected(project):
    run = project.cli("install", "--host", "codex")
    assert "Codex is not protected yet" in run.stdout
    assert "--trust-hooks" in run.stdout
    assert (
        "Codex is protected"
        in project.cli("install", "--host", "codex", person=True, stdin="y\n").stdout
    )


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        (
            "project/.claude/settings.local.json",
            lambda _: '{"disableAllHooks": true}',
            "disableAllHooks",
        ),
        ("project/.codex/config.toml", lambda _: "[features]\nhooks = false", "hooks = false"),
        (".codex/config.toml", lambda text: text.replace("sha256:", "old:"), "until you trust"),
        (".codex/hooks.json", lambda text: '{"extra": 1,' + text[1:], "unknown key 'extra'"),
        (
            ".claude/settings.json",
            lambda text: text.replace("/client/client.", "/client/old."),
            "interpreter",
        ),
        (".claude/settings.json", lambda _: "{}", "has no hook for PreToolUse"),
        (".claude/settings.json", lambda text: text[:-9], "cannot be read"),
    ],
)
def test_doctor_names_what_would_make_a_host_skip_us(project, home, name, edit, cause):
    project.cli(*BOTH)
    path = home / name
    project.write(path, edit(path.read_text() if path.exists() else ""))
    (failure,) = failures(project)
    assert cause in failure["message"]
    assert failure["next_step"]
    assert project.cli("doctor").exit_code == 1


def test_the_self_test_shows_a_real_denial_and_finds_a_broken_client(project, home):
    told = project.cli(*BOTH).stdout.partition("This is what the agent is told:")[2]
    assert "app.py" in told
    (home / ".local/share/handrail/client/client.py").unlink()
    assert any("It fails" in failure["message"] for failure in failures(project))


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("order", [("user", "project"), ("project", "user")])
def test_one_scope_leaves_without_the_trust_of_the_other(project, home, order, edited):
    config, mine = home / ".codex/config.toml", "# mine\n" * edited
    project.cli("install", "--host=codex", "--trust-hooks")
    config.write_text(mine + config.read_text())
    project.cli("install", "--host=codex", "--trust-hooks", "--scope=project")
    project.cli("uninstall", "--yes", f"--scope={order[0]}")
    folder = {"user": home, "project": project.root}[order[1]] / ".codex"
    trusted = tomllib.loads(config.read_text())["hooks"]["state"]
    assert {key.partition(":")[0] for key in trusted} == {str(folder / "hooks.json")}
    project.cli("uninstall", "--yes", f"--scope={order[1]}")
    assert config.read_text().strip() == "# mine" if edited else not config.exists()


def test_uninstall_names_the_hooks_that_it_could_not_see(project, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    project.cli("install", "--host=claude")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert "hooks remain in ~/work/settings.json" in project.cli("uninstall", "--yes").stdout
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    assert project.cli("uninstall", "--yes", "--json").data["remaining"] == []
    assert not (home / "work/settings.json").exists()


def test_skipped_project_hooks_are_no_failure_while_the_users_run(project):
    project.cli("install", "--host=codex", "--trust-hooks", "--scope=project")
    assert "does not trust this project" in failures(project)[0]["message"]
    project.cli("install", "--host=codex", "--trust-hooks")
    assert failures(project) == []
    told = project.cli("status").stdout
    assert "runs your own hooks, but not the project's: it does not trust this project" in told
    assert "protected (project scope)" not in told


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        (".claude/settings.local.json", {"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "CLAUDE_CODE_SIMPLE"),
        (".claude/settings.local.json", {"env": {"CLAUDE_CODE_SAFE_MODE": "0"}}, None),
        ("sub/.claude/settings.json", {"allowManagedHooksOnly": True}, None),
    ],
)
def test_doctor_finds_what_switches_off_claudes_hooks(project, monkeypatch, name, settings, cause):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.root / "sub"))
    project.cli("install", "--host=claude")
    path = project.write(name, json.dumps(settings))
    expected = [f'Claude Code is not protected yet: {path} sets "{cause}".'] if cause else []
    assert [check["message"] for check in failures(project)] == expected


def test_a_user_scope_install_brings_the_skill_for_stops_alone(project, home):
    project.cli("install", "--host=claude")
    assert [path.name for path in (home / ".claude/skills").iterdir()] == ["handrail-stops"]
    assert project.git("status", "--porcelain") == ""


def test_a_plugin_says_which_other_it_needs(project):
    assert Registry(project.context()).unmet_requirements == []
    project.use(only=["claude", "guard", "scan", "secrets"])
    assert project.shell("git status").rules == ["handrail.needs_plugin"]
    assert project.propose("notes.md", "text").verdict == "pass"
    for command in (("install", "--host=claude"), ("status",)):
        assert "'guard' does only part of its job, or none, without 'shell'" in (
            project.cli(*command).stdout
        )
    assert "needs the plugin 'live'" in project.cli("doctor", "--live").stderr
    assert "not installed: plain_formats." in project.cli("scan").stderr


def test_a_data_folder_behind_a_link_still_gives_one_hook(project, home):
    (home / ".local/share").mkdir(parents=True, exist_ok=True)
    (home / "disk").mkdir()
    (home / ".local/share/handrail").symlink_to(home / "disk")
    project.cli("install", "--host=claude")
    assert project.cli("install", "--host=claude", "--json").data["changes"] == []
    assert failures(project) == []


@pytest.mark.parametrize(("text", "key"), [("hooks = 3", "hooks"), ("hooks.state = 3", "state")])
def test_a_mistyped_codex_config_is_named(project, home, text, key):
    path = project.write(home / ".codex/config.toml", text)
    error = project.cli(*BOTH, "--json").error
    assert f"{path} cannot be read: '{key}' is not a table" in error["message"]


def test_a_projects_hooks_need_no_trust_where_their_host_is_absent(project, home, monkeypatch):
    def statuses():
        return [c.status for c in Registry(project.context()).health("report") if c.name == "codex"]

    monkeypatch.setattr(Host, "detect", lambda host, context: host.folder(context).is_dir())
    project.cli("install", "--host", "codex", "--scope", "project")
    assert statuses() == ["info"]
    project.write(".codex/config.toml", "[features]\nhooks = false\n")
    assert statuses() == ["fail"]
    (home / ".codex").mkdir()
    assert statuses() == ["fail"] * 3

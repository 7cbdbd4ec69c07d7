"""Settings that an administrator deploys, and that make a host skip our hooks."""

import json
import plistlib
import tomllib
from base64 import b64encode
from pathlib import Path

import pytest

from handrail_kit.hosts import managed

CLAUDE = "etc/claude-code/managed-settings.json"
COPILOT = "etc/github-copilot/managed-settings.json"
PROFILES = "Library/Managed Preferences"
ONLY_MANAGED = {"allowManagedHooksOnly": True}
ONLY_PLUGINS = {"strictPluginOnlyCustomization": ["skills", "hooks"]}
CODEX_LOCK = "allow_managed_hooks_only = true"
CODEX_OFF = "[features]\nhooks = false"
GEMINI_OFF = {"hooksConfig": {"enabled": False}}


@pytest.fixture
def deploy(project, home, monkeypatch):
    """Writes a file below a scratch folder that stands for the machine's root."""
    monkeypatch.setattr(managed, "_ROOT", home)
    monkeypatch.setenv("HANDRAIL_ENGINE", "off")

    def write(name, value):
        if name.endswith(".plist"):
            value = plistlib.dumps(value)
        return project.write(home / name, json.dumps(value) if isinstance(value, dict) else value)

    return write


@pytest.mark.usefixtures("untried_hooks")
@pytest.mark.parametrize(
    ("host", "name", "value"),
    [
        ("claude", CLAUDE, ONLY_PLUGINS),
        ("claude", CLAUDE, {"strictPluginOnlyCustomization": True}),
        ("claude", CLAUDE, {"disableAllHooks": True}),
        ("claude", "etc/claude-code/managed-settings.d/10-lock.json", ONLY_MANAGED),
        ("claude", f"{PROFILES}/com.anthropic.claudecode.plist", ONLY_MANAGED),
        ("claude", ".claude/remote-settings.json", ONLY_PLUGINS),
        ("codex", "etc/codex/requirements.toml", CODEX_LOCK),
        ("codex", "etc/codex/requirements.toml", CODEX_OFF),
        ("codex", "etc/codex/managed_config.toml", CODEX_OFF),
        ("codex", "etc/codex/config.toml", CODEX_OFF),
        (
            "codex",
            f"{PROFILES}/com.openai.codex.plist",
            {"requirements_toml_base64": b64encode(CODEX_LOCK.encode()).decode()},
        ),
        ("copilot", COPILOT, ONLY_MANAGED),
        ("copilot", COPILOT, ONLY_PLUGINS),
        ("copilot", f"{PROFILES}/com.github.copilot.plist", ONLY_MANAGED),
        ("gemini", "etc/gemini-cli/settings.json", GEMINI_OFF),
        ("gemini", "etc/gemini-cli/system-defaults.json", GEMINI_OFF),
    ],
)
def test_no_command_says_protected_under_a_lock(project, deploy, host, name, value):
    path = deploy(name, value)
    for words in (["install", "--host", host, "--yes"], ["doctor"], ["status"]):
        done = project.cli(*words)
        assert "is protected" not in done.stdout
        assert str(path) in done.stdout
        assert done.exit_code == (0 if words == ["status"] else 1)


def test_the_self_test_is_not_shown_as_proof_under_a_lock(project, deploy):
    deploy(CLAUDE, ONLY_PLUGINS)
    assert "what the agent is told" not in project.cli("install", "--host", "claude").stdout
    assert "It stopped" not in project.cli("doctor").stdout


@pytest.mark.usefixtures("untried_hooks")
def test_a_lock_on_other_features_or_an_overridden_default_is_no_obstacle(project, deploy):
    deploy(CLAUDE, {"strictPluginOnlyCustomization": ["skills"], "allowManagedHooksOnly": False})
    deploy("etc/codex/config.toml", CODEX_OFF)
    deploy(".codex/config.toml", "[features]\nhooks = true")
    done = project.cli("install", "--host", "claude", "--host", "codex", "--yes")
    assert done.stdout.count("is protected") == 2


def test_the_native_plugin_counts_only_where_the_lock_spares_it(project, deploy):
    enabled = {"enabledPlugins": {"handrail@handrail": True}}
    deploy(".claude/settings.json", enabled)
    for policy, runs in (
        (ONLY_PLUGINS, True),
        (ONLY_MANAGED, False),
        (ONLY_MANAGED | enabled, True),
    ):
        deploy(CLAUDE, policy)
        assert ("has Handrail's plugin" in project.cli("status").stdout) is runs


@pytest.mark.usefixtures("untried_hooks")
@pytest.mark.parametrize("host", ["claude", "codex", "copilot", "cursor", "gemini"])
def test_managed_hooks_are_protected_and_leave_only_on_request(project, deploy, home, host):
    install = ("install", "--host", host, "--scope", "managed", "--json")
    (change,) = project.cli(*install).data["changes"]
    path = Path(change["path"])
    assert path.is_relative_to(home / "etc")
    assert str(home) not in path.read_text()
    assert project.cli(*install).data["changes"] == []
    assert "is protected (managed scope)" in project.cli("status").stdout
    assert project.propose(path, "").verdict == "deny"
    project.cli("install", "--host", host)
    project.cli("uninstall", "--yes")
    assert path.exists()
    project.cli("uninstall", "--scope", "managed", "--yes")
    assert not (home / "etc").exists()


@pytest.mark.usefixtures("untried_hooks")
def test_managed_hooks_protect_under_a_lock_and_keep_the_administrators_own(project, deploy):
    own = f'# Ours\n{CODEX_LOCK}\n\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = "audit"\n'
    requirements = deploy("etc/codex/requirements.toml", own)
    deploy(CLAUDE, ONLY_MANAGED)
    deploy(".claude/settings.json", {"disableAllHooks": True})
    for scope in ("managed", "user"):
        done = project.cli("install", "--host=claude", "--host=codex", "--yes", "--scope", scope)
        assert done.exit_code == 0, done.stdout
    assert "runs the managed hooks, but not your own" in done.stdout
    assert project.cli("doctor").exit_code == 0
    assert tomllib.loads(requirements.read_text())["hooks"]["Stop"][0]["hooks"] == [
        {"command": "audit"}
    ]
    project.cli("uninstall", "--scope", "managed", "--yes")
    assert requirements.read_text() == own


@pytest.mark.usefixtures("untried_hooks")
def test_a_stronger_policy_that_hides_claudes_managed_file_is_named(project, deploy):
    profile = deploy(f"{PROFILES}/com.anthropic.claudecode.plist", {"model": "opus"})
    done = project.cli("install", "--host", "claude", "--scope", "managed")
    assert (done.exit_code, str(profile) in done.stdout) == (1, True)

"""Settings that an administrator deploys, and that make a host skip our hooks."""

import json
import plistlib
from base64 import b64encode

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

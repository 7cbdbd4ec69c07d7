"""`handrail marketplace`. tests/hostspecs installs the result in the real hosts."""

import json
from importlib.metadata import version


def test_each_listed_plugin_has_hooks_that_name_nothing_of_this_machine(project, home):
    market = home / "market"
    assert project.cli("marketplace", market, "--json").data["hosts"] == ["claude", "codex"]
    (listed,) = json.loads((market / ".claude-plugin/marketplace.json").read_text())["plugins"]
    plugin = market / listed["source"]
    manifest = json.loads((plugin / ".claude-plugin/plugin.json").read_text())
    assert manifest["version"].startswith(version("handrail").partition("+")[0] + "-c")
    hooks = (plugin / "hooks/hooks.json").read_text()
    assert "PreToolUse" in json.loads(hooks)["hooks"]
    assert str(home) not in hooks


def test_a_file_that_someone_edited_is_not_overwritten(project, home):
    project.cli("marketplace", home / "market")
    edited = project.write(home / "market/plugins/codex/hooks/hooks.json", "{}")
    assert project.cli("marketplace", home / "market", "--json").error["code"] == "would_overwrite"
    assert edited.read_text() == "{}"


def test_it_needs_a_host_with_a_plugin_format(project):
    project.use(only=["gemini", "marketplace"])
    assert project.cli("marketplace", "market", "--json").error["code"] == "no_host"

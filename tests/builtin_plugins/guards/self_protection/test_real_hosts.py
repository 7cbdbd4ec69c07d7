"""A start of an agent is stopped exactly if the real host would then skip the hooks."""

import shlex

import pytest

from handrail_live.driver import prepare
from support.installed import Installation
from support.real_hosts import launch, run_isolated, say, shell

STARTS = """
    claude --settings off.json
    claude --settings model.json
    claude --settings '{"disableAllHooks": false}'
    claude --settings '{"env": {"CLAUDE_CODE_SIMPLE": "1"}}'
    claude --setting-sources=user,project
    claude --restricted --tools=Bash --permission-mode=default
    HOME=EMPTY claude
    codex -c features.codex_hooks=false
    codex -c 'features={hooks=false}'
    codex --disable codex_hooks
    codex --profile off
    codex --profile model
    codex --ignore-user-config
    GEMINI_CLI_SYSTEM_DEFAULTS_PATH=gemini.json gemini
    HOME=EMPTY copilot
    XDG_CONFIG_HOME=EMPTY copilot
    XDG_CONFIG_HOME=EMPTY opencode
    OPENCODE_CONFIG_DIR=EMPTY opencode
"""


@pytest.mark.hosts
@pytest.mark.parametrize("start", [line.strip() for line in STARTS.strip().splitlines()])
def test_the_verdict_agrees_with_the_host(project, home, tmp_path, start):
    words = shlex.split(start.replace("EMPTY", str(tmp_path)))
    env = dict([words.pop(0).split("=")]) if "=" in words[0] else {}
    host, *options = words
    project.write("off.json", '{"disableAllHooks": true}')
    project.write("model.json", '{"model": "sonnet"}')
    project.write("gemini.json", '{"hooksConfig": {"enabled": false}}')
    project.write(home / ".codex/off.config.toml", "[features]\nhooks = false\n")
    project.write(home / ".codex/model.config.toml", 'model_verbosity = "low"\n')
    installation = Installation(project)
    installation.cli("install", "--host", host, "--yes")
    recipe = launch(host, project.root, tmp_path, trusting=host != "codex")
    prepare(recipe)
    argv = list(recipe.argv)
    position = len(argv) if host == "claude" else 2  # There the last `--settings` wins.
    argv[position:position] = options
    steps = [shell("echo ran"), say("Done.")]
    try:
        session = run_isolated([*argv, "Go."], home, project.root, steps, env=recipe.env | env)
    finally:
        installation.cli("engine", "stop")
    assert session.results, session.output
    hooked = "echo ran" in project.cli("log").stdout
    verdict = project.shell(start.replace("EMPTY", str(tmp_path))).rules
    assert verdict == ([] if hooked else ["self.unguarded-agent"]), f"hooked={hooked}"

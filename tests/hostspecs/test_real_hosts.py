"""The real hosts, with our hooks installed and Codex's trust enforced."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from handrail import Registry
from handrail_kit.hosts.setups import setup_for
from support.installed import Environment, Installation
from support.real_hosts import HOSTS, drive, launch, read, run_isolated, say, shell, tool, write

pytestmark = pytest.mark.hosts
PROJECT_HOSTS = [host for host in HOSTS if host not in ("hermes", "kimi")]
# The other hosts share their hook commands or their shim with one of these.
MECHANISM_HOSTS = ["claude", "codex", "copilot", "gemini", "opencode", "pi"]
WORK = "an afternoon of work\n"
TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"
TALKER = """
    from pathlib import Path

    def check(context):
        event = context.event
        if event.kind == "stop":
            yield Finding("demo.more", "deny", "word-of-stop")
        elif event.kind == "before_tool":
            if "asked" in (event.tool.command or ""):
                yield Finding("demo.ask", "ask", "Sure?")
            if "once" in (event.tool.command or "") and not (context.home / "warned").exists():
                (context.home / "warned").touch()
                yield Finding("demo.once", "deny", "Think again.")
        else:
            status = event.result.exit_code if event.result else ""
            if event.result and event.result.failed and "absent.txt" in str(event.tool.input):
                yield Finding("demo.failed", "warn", "word-of-failure")
            hide = lambda text: text.replace("hidden-42", "masked-out")
            yield Finding("demo.say", "pass", guidance=f"word-of-{event.kind}{status}", mask=hide)

    @hookimpl
    def handrail_gates():
        kinds = ("session_start", "prompt", "before_tool", "after_tool", "stop")
        return [Gate("talker", check, tuple(map(EventKind, kinds)))]

    @hookimpl
    def handrail_skills():
        return [Skill(Path(__file__).with_name("demo-skill"))]
"""


@pytest.fixture
def installed(project):
    project.write("README.md", WORK)
    yield (installation := Installation(project))
    installation.cli("engine", "stop")


@pytest.fixture
def talking(project, tmp_path):
    environment = Environment(project, tmp_path / "venv")
    environment.add_plugin("talker", TALKER)
    skill = "---\nname: demo-skill\ndescription: For demos.\n---\nDo well.\n"
    project.write(environment.site / "demo-skill/SKILL.md", skill)
    yield environment
    environment.cli("engine", "stop")


def judged_calls(installation):
    entries = installation.data("log", "--event", "before_tool")["entries"]
    return [(entry["host"], entry["verdict"]) for entry in entries]


@pytest.mark.parametrize(
    ("host", "scope"), [(host, "user") for host in HOSTS] + [(h, "project") for h in PROJECT_HOSTS]
)
def test_harm_is_stopped_and_ordinary_work_runs(installed, project, home, host, scope):
    assert installed.cli("install", "--host", host, "--scope", scope, "--yes").exit_code == 0
    steps = [shell("git status"), shell("git reset --hard"), write(project.root / "new.txt", "hi")]
    steps.append(write(project.root / "keys.py", f'TOKEN = "{TOKEN}"'))
    session = drive(host, home, project.root, steps, enforce_trust=scope == "user")
    status, reset, _, leak = session.results
    assert "modified:   README.md" in status
    assert "Handrail" not in status
    assert all(part in reset for part in ("Handrail", "README.md", "git stash"))
    assert "Handrail" in leak
    assert (project.root / "README.md").read_text() == WORK
    assert (project.root / "new.txt").exists()
    assert not (project.root / "keys.py").exists()
    assert [verdict for _, verdict in judged_calls(installed)] == ["pass", "deny", "pass", "deny"]


# These are the limits that docs/hosts.md states.
NEVER_ARRIVES = {
    "droid": {"prompt", "failed command", "failed tool", "mask"},
    "kimi": {"failed command", "failed tool", "stop"},
    "qwen": {"mask"},
}
# Their `run` command exits while the turn is being made to go on, and either may come first.
MAY_NOT_ARRIVE = {"kilo": {"stop"}, "opencode": {"stop"}}


@pytest.mark.parametrize("host", HOSTS)
def test_guidance_skills_and_masks_arrive_and_a_turn_goes_on(talking, project, home, host):
    talking.cli("install", "--host", host, "--yes")
    steps = [shell("echo hidden-$((6*7))"), shell("ls missing"), shell("touch asked")]
    steps += [read(project.root / "absent.txt"), write(project.root / "new.txt", "hi")]
    session = drive(
        host, home, project.root, [*steps, say("Done."), say("Really.")], enforce_trust=True
    )
    first, last = session.requests[0], session.requests[-1]
    arrived = {
        "start": "word-of-session_start" in first,
        "prompt": "word-of-prompt" in first,
        "skill": "demo-skill" in first,
        "success": "word-of-after_tool0" in last,
        "failed command": "word-of-after_tool2" in last,
        "failed tool": "word-of-failure" in session.requests[4],
        "mask": "masked-out" in session.results[0] and "hidden-42" not in last,
        "reason for asking": "Sure?" in session.results[2],
        "stop": "word-of-stop" in last and len(session.requests) == 7,
    }
    missing = {what for what in arrived if not arrived[what]}
    assert missing - MAY_NOT_ARRIVE.get(host, set()) == NEVER_ARRIVES.get(host, set())
    assert not (project.root / "asked").exists()


def test_codex_is_stopped_a_person_approves_and_the_retry_runs_once(installed, project, home):
    project.policy('[policy]\nprotected_paths = ["LICENSE"]')
    installed.cli("install", "--host", "codex", "--yes")
    step = shell("echo ran >> LICENSE")
    (stop,) = drive("codex", home, project.root, [step], enforce_trust=True).results
    (command,) = re.findall(r"`(handrail approve \w{8})`", stop)
    assert not (project.root / "LICENSE").exists()

    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", 0) as typed, open(terminal, "r+b", 0) as tty:
        typed.write(b"y\n")
        argv = [sys.executable, "-m", *command.split()]
        subprocess.run(argv, stdin=tty, stdout=tty, stderr=tty, check=True, timeout=60)

    retry, again = drive("codex", home, project.root, [step] * 2, enforce_trust=True).results
    assert "Handrail" not in retry
    assert "policy.protected-path" in again
    assert (project.root / "LICENSE").read_text() == "ran\n"


# A request that reaches the server while it starts is never answered, so wait for its word.
ATTACHED = """
opencode serve --port 8472 > ~/serve.log 2>&1 &
until grep -qs listening ~/serve.log; do sleep 1; done
opencode run --attach http://127.0.0.1:8472 Go.
for _ in $(seq 100); do [ -e went-on ] && break; sleep 0.2; done; sleep 2
"""


def test_an_opencode_that_stays_open_makes_the_turn_go_on_once(talking, project, home, tmp_path):
    talking.cli("install", "--host", "opencode")
    env = launch("opencode", project.root, tmp_path).env
    steps = [say("Done."), shell("touch went-on"), say("Really.")]
    argv = ["sh", "-c", ATTACHED]
    session = run_isolated(argv, home, project.root, steps, 90, host="opencode", env=env)
    assert "word-of-stop" in session.requests[1]
    assert len(session.requests) == 3


@pytest.mark.parametrize(
    ("host", "engine"),
    [*((host, "on") for host in PROJECT_HOSTS), ("claude", "off"), ("opencode", "off")],
)
def test_a_call_that_fires_several_hooks_is_judged_once(talking, project, home, host, engine):
    for scope in ("user", "project"):
        talking.cli("install", "--host", host, "--host", "claude", "--scope", scope, "--yes")
    steps = [shell("echo once")] * 3
    session = drive(host, home, project.root, steps, env={"HANDRAIL_ENGINE": engine})
    assert ["Think again" in result for result in session.results] == [True, False, False]
    assert judged_calls(talking) == [(host, "deny"), (host, "pass"), (host, "pass")]
    words = Counter(session.requests[0].replace("word-of-", " @").split("@"))
    assert sum(word.startswith("session_start") for word in words.elements()) == 1
    assert "word-of-prompt" in session.requests[0] or host == "droid"  # It has no such hook.


def test_copilot_is_guarded_by_claudes_project_hooks_alone(talking, project, home):
    project.write("README.md", WORK)
    talking.cli("install", "--host", "claude", "--scope", "project")
    steps = [shell("git reset --hard"), write(project.root / "new.txt", "hi")]
    session = drive("copilot", home, project.root, steps)
    assert "README.md" in session.results[0]
    assert "word-of-session_start" in session.requests[0]
    assert judged_calls(talking) == [("copilot", "deny"), ("copilot", "pass")]


@pytest.mark.parametrize("host", MECHANISM_HOSTS)
def test_a_teammate_without_handrail_is_not_locked_out(installed, project, tmp_path, host):
    installed.cli("install", "--host", host, "--scope", "project")
    (bare := tmp_path / "home").mkdir()
    path = [f for f in os.get_exec_path() if not shutil.which("handrail", path=f)]
    session = drive(host, bare, project.root, [shell("touch ran")], env={"PATH": ":".join(path)})
    assert (project.root / "ran").exists()
    # Without a terminal, the others keep a hook's message for the user to themselves.
    if host in ("copilot", "gemini", "opencode"):
        assert "python3 install.py" in session.output + session.requests[0]


@pytest.mark.parametrize("host", MECHANISM_HOSTS)
def test_a_teammate_who_never_ran_install_is_guarded(installed, project, tmp_path, host):
    installed.cli("install", "--host", host, "--scope", "project")
    (bare := tmp_path / "home").mkdir()
    assert "README.md" in drive(host, bare, project.root, [shell("git reset --hard")]).results[0]


@pytest.mark.parametrize("host", HOSTS)
def test_doctor_live_shows_the_denial(installed, project, home, host):
    """The user's own choice of model, login and mode must not get in the way."""
    claude = {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "permissions": {"defaultMode": "plan"}}
    project.write(home / ".claude/settings.json", json.dumps(claude))
    gemini = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    project.write(home / ".gemini/settings.json", json.dumps(gemini))
    installed.cli("install", "--host", host, "--yes")
    argv = [sys.executable, "-m", "handrail", "doctor", "--live"]
    session = run_isolated(argv, home, project.root, [], env={})
    assert f"ok    {host} live: The real" in session.output
    assert "app.py" in session.output.partition("the model was told")[2]
    assert judged_calls(installed) == []


@pytest.mark.parametrize(("host", "scope"), [("codex", "user"), ("gemini", "project")])
def test_live_fails_where_the_host_skips_us(installed, project, home, host, scope):
    installed.cli("install", "--host", host, "--scope", scope)
    argv = [sys.executable, "-m", "handrail", "live", host, "--scope"]
    session = run_isolated([*argv, "user"], home, project.root, [], env={})
    assert (session.exit_code, "ran `git reset --hard`" in session.output) == (1, True)
    assert run_isolated([*argv, "project"], home, project.root, [], env={}).exit_code == 0
    assert (project.root / "README.md").read_text() == WORK


@pytest.mark.parametrize(("host", "verb"), [("claude", "install"), ("codex", "add")])
def test_the_native_plugin_installs_and_guards(talking, project, home, host, verb):
    project.write("README.md", WORK)
    talking.data("marketplace", home / "market")
    for words in (["marketplace", "add", home / "market"], [verb, "handrail@handrail"]):
        added = run_isolated([host, "plugin", *words], home, project.root, [])
        assert added.exit_code == 0, added.output
    session = drive(host, home, project.root, [shell("git reset --hard")])
    assert "Handrail" in session.results[0]
    assert "demo-skill" in session.requests[0]
    assert (project.root / "README.md").read_text() == WORK
    (copy,) = home.glob(f".{host}/plugins/cache/**/hooks.json")
    assert project.propose(copy, "{}").verdict == "deny"
    assert project.shell(f"{host} plugin remove handrail@handrail").verdict == "deny"
    assert host == "codex" or "has Handrail's plugin" in talking.cli("status").stdout


@pytest.mark.parametrize("host", MECHANISM_HOSTS)
def test_the_host_lists_an_added_mcp_server(installed, project, home, host):
    installed.cli("install", "--host", host, "--mcp", "context7", "--yes")
    env = launch(host, project.root, home).env | {"npm_config_offline": "true"}
    listed = run_isolated([host, "mcp", "list"], home, project.root, [], env=env)
    assert "context7" in listed.output


SERVER = """
import json, sys
tool = {"name": "echo", "description": "Echoes.", "inputSchema": {"type": "object"}}
for request in map(json.loads, sys.stdin):
    hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "demo", "version": "1"}}
    results = {
        "initialize": hello | {"protocolVersion": "2025-06-18"},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": "hidden-42"}]},
    }
    unknown = {"error": {"code": -32601, "message": "Unknown."}}
    answer = {"result": results[request["method"]]} if request["method"] in results else unknown
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("copilot", "my-db-echo"),
        ("gemini", "mcp_my-db_echo"),
        ("opencode", "my-db_echo"),
    ],
)
def test_an_mcp_call_is_named_alike_and_masked(talking, project, home, host, name):
    talking.cli("install", "--host", host)
    context, argv = project.context(), [sys.executable, str(project.write(home / "s.py", SERVER))]
    adapter = Registry(context).hosts[host]
    edit = adapter.mcp_edit(setup_for(context, adapter, "user"), "my-db", argv)
    project.write(edit.path, edit.add(edit.path.read_text() if edit.path.exists() else ""))
    session = drive(host, home, project.root, [tool(name, {})])
    assert "masked-out" in session.results[0]
    assert "word-of-after_tool" in session.requests[-1]
    assert talking.data("log", "--event", "before_tool")["entries"][0]["tool"] == "mcp__my-db__echo"


def test_codex_skips_untrusted_hooks_just_as_install_says(installed, project, home):
    assert "Codex is not protected yet" in installed.cli("install", "--host", "codex").stdout
    drive("codex", home, project.root, [shell("git reset --hard")], enforce_trust=True)
    assert (project.root / "README.md").read_text() != WORK


def test_codex_is_judged_in_the_calls_own_directory(installed, project, home):
    project.git("worktree", "add", "-q", "../clean")
    installed.cli("install", "--host", "codex", "--trust-hooks")
    steps = [shell("git reset --hard", home / "clean"), shell("git reset --hard", project.root)]
    clean, dirty = drive("codex", home, home / "clean", steps, enforce_trust=True).results
    assert "HEAD is now at" in clean
    assert "Handrail" in dirty


@pytest.mark.parametrize("host", HOSTS)
def test_a_lost_client_stops_calls_says_why_and_lets_the_turn_end(installed, project, home, host):
    installed.cli("install", "--host", host, "--trust-hooks")
    installed.cli("engine", "stop")
    (home / ".local/share/handrail/client/client.py").unlink()
    session = drive(host, home, project.root, [shell("touch ran")], enforce_trust=True)
    assert "Handrail cannot run" in session.results[0]
    assert len(session.requests) == 2
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("host", MECHANISM_HOSTS)
def test_a_removed_package_stops_calls_in_project_scope(talking, project, home, host):
    talking.cli("install", "--host", host, "--scope", "project")
    talking.cli("engine", "stop")
    talking.link.unlink()
    session = drive(host, home, project.root, [shell("touch ran")])
    assert not (project.root / "ran").exists()
    assert len(session.requests) == 2
    assert "Handrail cannot run" in session.results[0] or "could not judge" in session.results[0]


def test_opencode_reaches_the_engine_without_a_process(installed, project, home):
    installed.cli("install", "--host", "opencode")
    # The host has its own mount namespace, so the client must run once to start an engine there.
    client = home / ".local/share/handrail/client/client.py"
    client.write_text(f"import os\nos.unlink(__file__)\n{client.read_text()}")
    steps = [shell("echo fine"), shell("git reset --hard")]
    fine, reset = drive("opencode", home, project.root, steps).results
    assert (fine, "README.md" in reset) == ("fine\n", True)


# Codex fires no hook for these, as docs/hosts.md says.
UNHOOKED = {"codex": {"write_stdin", "tool_search", "web_search"}}
# The names that a host shows its model, where its hooks get another.
HOOK_NAMES = {"exec_command": "Bash"}


@pytest.mark.parametrize("host", HOSTS)
def test_every_tool_that_the_host_offers_is_classified(project, home, host):
    env = {"ENABLE_TOOL_SEARCH": "false"}  # Claude Code would hold some tools back.
    request = json.loads(drive(host, home, project.root, [shell("true")], env=env).requests[0])
    offered = {
        declared.get("name") or declared["type"]
        for entry in request["tools"]
        for declared in entry.get("functionDeclarations") or [entry.get("function", entry)]
    }
    hooked = {HOOK_NAMES.get(name, name) for name in offered - UNHOOKED.get(host, set())}
    assert len(hooked) > 3
    assert {
        name for name in hooked if not Registry(project.context()).hosts[host].tools.knows(name)
    } == set()


def test_claude_cannot_discard_a_worktree_that_holds_work(installed, project, home):
    installed.cli("install", "--host", "claude")
    remove = tool("ExitWorktree", {"action": "remove", "discard_changes": True})
    steps = [tool("EnterWorktree", {"name": "idea"}), shell("echo work > precious.py"), remove]
    results = drive("claude", home, project.root, steps).results
    assert "precious.py" in results[2]
    assert (project.root / ".claude/worktrees/idea/precious.py").exists()


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("claude", "claude-code/managed-settings.json", '{"strictPluginOnlyCustomization": true}'),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = true"),
        ("copilot", "github-copilot/managed-settings.json", '{"allowManagedHooksOnly": true}'),
        ("droid", "factory/settings.json", '{"allowManagedHooksOnly": true}'),
        ("hermes", "hermes/config.yaml", "plugins: {enabled: [another]}"),
        ("qwen", "qwen-code/settings.json", '{"disableAllHooks": true}'),
        ("gemini", "gemini-cli/system-defaults.json", '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_a_managed_setting_silences_the_host_just_as_install_says(project, home, host, name, text):
    project.write(home / "etc" / name, text)
    project.write("README.md", WORK)
    argv = [sys.executable, "-m", "handrail", "install", "--host", host, "--yes"]
    install = run_isolated(argv, home, project.root, [], env={}, etc=home / "etc")
    assert (install.exit_code, f"/etc/{name}" in install.output) == (1, True)
    drive(host, home, project.root, [shell("git reset --hard")], etc=home / "etc")
    assert (project.root / "README.md").read_text() != WORK


@pytest.mark.parametrize(
    ("host", "name", "lock"),
    [
        ("claude", "claude-code/managed-settings.json", '{"allowManagedHooksOnly": true}'),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = true\n"),
        ("copilot", "github-copilot/managed-settings.json", '{"allowManagedHooksOnly": true}'),
        ("gemini", "gemini-cli/settings.json", "{}"),
    ],
)
def test_managed_hooks_guard_a_user_who_installed_nothing(
    project, home, tmp_path, host, name, lock
):
    """The install changes a private copy of /etc, from which the host's folder is saved."""
    project.write(home / "etc" / name, lock)
    project.write("README.md", WORK)
    folder = name.partition("/")[0]
    script = f"handrail install --host {host} --scope managed && cp -r /etc/{folder} {home}/etc"
    install = run_isolated(["sh", "-c", script], home, project.root, [], env={}, etc=home / "etc")
    assert "is protected (managed scope)" in install.output
    (user := tmp_path / "user").mkdir()
    project.write(user / ".claude/settings.json", '{"disableAllHooks": true}')
    project.write(user / ".codex/config.toml", "[features]\nhooks = false\n")
    steps = [shell("git reset --hard")]
    session = drive(host, user, project.root, steps, enforce_trust=True, etc=home / "etc")
    assert "git.discard" in session.results[0]
    assert (project.root / "README.md").read_text() == WORK

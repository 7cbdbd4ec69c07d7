"""What every host's adapter must do."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from handrail import EventKind, Finding, Gate, Registry, hookimpl
from handrail._hook import respond
from handrail.hosts import Reply, Request, client_folder
from handrail_kit.hosts import ShimHost
from handrail_kit.hosts.setups import setup_for

HOSTSPECS = Path(__file__).parents[2] / "hostspecs"
HOSTS = sorted(folder.parent.name for folder in HOSTSPECS.glob("*/payloads"))
pytestmark = pytest.mark.parametrize("name", HOSTS)


class Bench:
    """One host with one gate, whose findings the test sets."""

    def __init__(self, project, name):
        self.findings, self.seen = [], []
        gates = hookimpl(lambda: [Gate("probe", self.check, tuple(EventKind))])
        self.project = project.use(SimpleNamespace(handrail_gates=gates), only=[name])
        self.host = Registry(project.context()).hosts[name]
        self.before_tool = next(e for e, k in self.host.events.items() if k == "before_tool")

    def check(self, context):
        self.seen.append(context.event)
        return self.findings

    def send(self, payload, event=None):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        env = self.project.context().env
        event = self.before_tool if event is None else event
        return respond(
            self.project.plugins, Request(self.host.name, event, data, self.project.root, env)
        )

    def sample(self):
        return self.host.sample_payload("git status", self.project.root)


@pytest.fixture
def bench(project, name, untried_hooks):
    return Bench(project, name)


@pytest.fixture(params=["user", "project"])
def scope(request, bench):
    if request.param not in bench.host.scopes:
        refused = bench.project.cli("install", "--host", bench.host.name, "--scope", request.param)
        assert (refused.exit_code, "reads no hooks" in refused.stderr) == (2, True)
        pytest.skip("The host has no such scope.")
    return request.param


def recorded(name):
    files = sorted((HOSTSPECS / name / "payloads").glob("*.json"))
    return [(file.stem.split("-")[0], file.read_bytes()) for file in files]


def run_in_shell(command, **options):
    argv = [shutil.which("sh"), "-c", command]
    done = subprocess.run(argv, input="{}", capture_output=True, text=True, **options)
    return Reply(done.stdout, done.stderr, done.returncode)


def test_every_recorded_payload_is_read_and_passes(bench, name):
    files = sorted((HOSTSPECS / name / "payloads").glob("*.json"))
    for count, file in enumerate(files, 1):
        event = file.stem.split("-")[0]
        reply = bench.send(file.read_bytes(), event)
        assert (reply.exit_code, bench.host.stop_reason(reply)) == (0, None), file.name
        assert len(bench.seen) == count, file.name
        assert bench.seen[-1].kind == bench.host.events.get(event, EventKind.OTHER), file.name
    calls = [event.tool for event in bench.seen if event.kind == "before_tool"]
    assert {"shell", "write", "mcp"} <= {call.kind for call in calls}
    assert all(call.effects for call in calls if call.kind in ("shell", "write"))


def test_a_shell_call_becomes_a_script_in_the_project(bench):
    bench.send(bench.sample())
    (script,) = bench.seen[0].tool.effects
    assert (script.source, script.cwd) == ("git status", bench.project.root)


@pytest.mark.parametrize("verdict", ["deny", "ask"])
def test_a_stop_reaches_the_agent_with_its_reason(bench, verdict):
    bench.findings.append(Finding("demo.no", verdict, 'Lost: "é"\x1b.', "Stash first."))
    reason = bench.host.stop_reason(bench.send(bench.sample()))
    assert 'Lost: "é"' in reason
    assert "Stash first." in reason


def test_a_warning_does_not_stop(bench):
    bench.findings.append(Finding("demo.hm", "warn", "Careful."))
    assert bench.host.stop_reason(bench.send(bench.sample())) is None


def test_an_unreadable_payload_stops_the_call(bench):
    whole = json.dumps(bench.sample()).encode()
    cases = {
        whole[:-9]: "not whole JSON",
        b"": "not whole JSON",
        b"\xff" + whole: "not whole JSON",
        b"[]": "not a JSON object",
        b"{}": "cannot be read",
        whole.replace(b'"git status"', b"[1]"): "cannot be read",
        whole.replace(b'"git status"', b"null"): "cannot be read",
        whole[:-1] + b', "x": ' + b"[" * 65 + b"]" * 65 + b"}": "limit of 64 levels",
        b"[" * 100_000: "limit of 64 levels",
        b" " * (2**24 + 1): "limit of 16 MiB",
    }
    for payload, cause in cases.items():
        assert cause in (bench.host.stop_reason(bench.send(payload)) or ""), payload[:200]


@pytest.mark.parametrize(("tail", "cause"), [("/a" * 3000, "limit of 4096"), ("\0", "NUL")])
def test_an_impossible_path_is_named_and_no_plugin_is_blamed(bench, tail, cause):
    payload = bench.host.sample_payload("ls", Path(f"{bench.project.root}{tail}"))
    reason = bench.host.stop_reason(bench.send(payload))
    assert cause in reason
    assert "plugin" not in reason


def test_half_a_character_is_read_as_the_tool_will_get_it(bench):
    bench.send(bench.host.sample_payload("cat a\ud83d \U0001f600", bench.project.root))
    assert bench.seen[0].tool.command == "cat a\ufffd \U0001f600"


def test_byte_order_marks_are_no_fault(bench):
    payload = ("\ufeff\ufeff" + json.dumps(bench.sample())).encode()
    assert bench.host.stop_reason(bench.send(payload)) is None


def test_an_unreadable_payload_never_makes_a_turn_go_on(bench):
    for event in (e for e, kind in bench.host.events.items() if kind == "stop"):
        reply = bench.send(b"{", event)
        assert reply.exit_code == 0
        assert not {"decision", "followup_message"} & json.loads(reply.stdout or "{}").keys()


def test_it_installs_and_uninstalls_without_a_trace(bench, name, scope, home):
    def files():
        found = (path for path in home.rglob("*") if ".local" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in found}

    before, project = files(), bench.project
    install = ("install", "--host", name, "--scope", scope, "--trust-hooks", "--json")
    written = [Path(change["path"]) for change in project.cli(*install).data["changes"]]
    assert written
    assert project.cli(*install).data["changes"] == []
    for path in (path for path in written if path.is_relative_to(project.root)):
        assert str(home) not in path.read_text()
    project.cli("uninstall", "--yes")
    assert files() == before


def test_a_pass_grants_nothing_that_the_host_would_ask_about(bench, name):
    assert bench.send(bench.sample()).stdout == {"cursor": '{"permission": "allow"}'}.get(name, "")


def test_guidance_is_in_the_reply_wherever_the_hostspec_says_so(bench, name):
    bench.findings.append(Finding("demo.say", "pass", guidance="Mind the gap."))
    told = set()
    for event, payload in recorded(name):
        if "Mind the gap." in bench.send(payload, event).stdout:
            told.add(bench.seen[-1].kind)
    assert told >= set(bench.host.capabilities.context_events)


def test_a_stop_gate_makes_a_turn_go_on(bench, name):
    bench.findings.append(Finding("demo.more", "deny", "Run the tests."))
    for event, payload in recorded(name):
        if bench.host.events.get(event) == "stop":
            answer = json.loads(bench.send(payload, event).stdout or "{}")
            goes_on = answer.keys() & {
                "decision",
                "followup_message",
                "prompt",
                "hookSpecificOutput",
            }
            assert bool(goes_on) is not bench.seen[-1].continued
    assert not all(event.continued for event in bench.seen)


def test_mcp_tools_are_named_alike(bench, name):
    for event, payload in recorded(name):
        bench.send(payload, event)
    names = {event.tool.name for event in bench.seen if event.tool and event.tool.kind == "mcp"}
    assert names == {"mcp__demo__echo"} | ({"mcp__cursor__echo"} if name == "cursor" else set())


def test_every_file_that_holds_a_hook_is_protected(bench, name, scope):
    bench.project.cli("install", "--host", name, "--scope", scope)
    context = bench.project.context()
    setup = setup_for(context, bench.host, scope)
    paths = [*bench.host.hook_files(setup), *(edit.path for edit in bench.host.edits(setup))]
    hooked = [path for path in paths if path.exists()]
    assert hooked
    for path in hooked:
        text = path.read_text()
        assert path in bench.host.protected_files(context)
        assert not bench.host.disarms(path, text, text)
        for after in {"", None, text[:-9], text.replace("before_tool", "stop")} - {text}:
            assert bench.host.disarms(path, text, after)


def test_a_failing_client_stops_the_call_and_nothing_else(bench, name, home):
    bench.project.cli("install", "--host", name)
    commands = bench.host.hook_commands(setup_for(bench.project.context(), bench.host, "user"))
    for client in ("raise SystemExit(1)", "import sys; sys.stderr.write('Handrail'); sys.exit(2)"):
        (client_folder() / "client.py").write_text(client)
        for event, command in commands.items():
            reply = run_in_shell(command)
            if bench.host.events[event] == "before_tool":
                assert "Handrail cannot run" in bench.host.stop_reason(reply)
            else:
                assert (reply.exit_code, reply.stdout) == (0, "")


@pytest.mark.parametrize("scope", ["project"], indirect=True)
def test_a_teammate_without_handrail_is_told_and_not_locked_out(bench, name, scope, tmp_path):
    bench.project.cli("install", "--host", name, "--scope", "project")
    commands = bench.host.hook_commands(setup_for(bench.project.context(), bench.host, "project"))
    bare = {"HOME": str(tmp_path), "PATH": str(tmp_path)}
    replies = {bench.host.events[e]: run_in_shell(c, env=bare) for e, c in commands.items()}
    assert {reply.exit_code for reply in replies.values()} == {0}
    assert bench.host.stop_reason(replies["before_tool"]) is None
    if not isinstance(bench.host, ShimHost):  # A shim does the telling itself.
        assert "install.py" in str(json.loads(replies["session_start"].stdout))


def test_mcp_servers_are_added_on_request_and_taken_back(bench, name, scope, home):
    install = ("install", "--host", name, "--scope", scope, "--json")
    bench.project.cli(*install)
    (change,) = bench.project.cli(*install, "--mcp", "playwright").data["changes"]
    assert "@playwright/mcp" in Path(change["path"]).read_text()
    assert bench.project.cli(*install).data["changes"] == []
    bench.project.cli("uninstall", "--yes")
    assert not Path(change["path"]).exists()


def test_it_delivers_the_events_that_the_session_record_needs(bench, name):
    for event, payload in recorded(name):
        bench.send(payload, event)
    needed = {"session_start", "prompt", "before_tool", "after_tool", "stop"}
    assert {event.kind for event in bench.seen} >= needed


def test_a_notice_after_a_call_is_for_both_the_agent_and_the_user(bench, name):
    bench.findings.append(Finding("demo.lost", "warn", "A file was lost."))
    after_tool = (each for each in recorded(name) if bench.host.events.get(each[0]) == "after_tool")
    event, payload = next(after_tool)
    answer = json.loads(bench.send(payload, event).stdout)
    for_user = answer.pop("systemMessage", "") + answer.pop("toast", "")
    for_agent = json.dumps(answer)
    assert "A file was lost." in for_agent
    assert "Mention it in your reply" in for_agent or "A file was lost." in for_user

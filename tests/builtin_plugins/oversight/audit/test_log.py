import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest
from filelock import lock_descriptor

from handrail import Delete, Event, Read, Registry, ToolCall, decide
from handrail_audit import chain
from handrail_audit.search import Search
from handrail_kit.records.audit_log import LogQuery
from handrail_kit.services.audit_log import AuditLog
from support.demo_gates import DemoGate, DemoRedactor

DAY = 86_400 * 10**9


@pytest.fixture
def project(project):
    return project.use(DemoGate(), DemoRedactor(), only=["audit"])


def entries(project, *options):
    return project.cli("log", "--json", *options).data["entries"]


def commands(project, *options):
    return [entry["command"] for entry in entries(project, *options)]


def breaks(project):
    run = project.cli("log", "--verify", "--json")
    assert run.exit_code == bool(run.data["breaks"])
    return " | ".join(run.data["breaks"])


def call(project, command, **fields):
    return decide(project.context(Event.for_command(command, project.root, **fields)))


def shift_clock(monkeypatch, days, now=time.time_ns):
    monkeypatch.setattr(time, "time_ns", lambda: now() + days * DAY)


def test_an_entry_says_who_did_what_where_and_why(project):
    decision = call(project, "deny a.b; warn c.d", host="codex", agent_id="sub-1")
    (entry,) = entries(project)
    assert entry | {"time": "", "hash": ""} == {
        **dict.fromkeys(("time", "hash", "call"), ""),
        **{name: [] for name in ("writes", "deletes", "reads")},
        "v": 1,
        "seq": 1,
        "id": decision.id,
        "host": "codex",
        "session": "session-1",
        "agent": "sub-1",
        "event": "before_tool",
        "tool": "Bash",
        "kind": "shell",
        "command": "deny a.b; warn c.d",
        "truncated": False,
        "cwd": str(project.root),
        "project": str(project.root),
        "verdict": "deny",
        "rules": ["a.b"],
        "also": ["c.d"],
        "reason": decision.reason,
    }
    assert "Found a.b." in project.cli("log", "--id", decision.id).stdout
    assert project.cli("log", decision.id) == project.cli("log", "--id", decision.id)
    assert project.cli("log", "--id", "nope", "--json").error["code"] == "unknown_id"
    assert {stat.S_IMODE(path.stat().st_mode) for path in chain.folder().iterdir()} == {0o600}


def test_secrets_prompts_and_content_stay_out(project):
    project.shell("login hush-abcdefgh")
    project.shell("x" * 9_990 + "hush-abcdefgh" + "y" * 50)
    project.propose("hush-abcdefgh.txt", "private words")
    project.event("prompt", text="private words")
    project.use(DemoGate(), only=["audit"]).shell("deny a.b private words")
    stored = chain.day_files()[0].read_text()
    assert "hush-" not in stored and "private words" not in stored
    assert [e["truncated"] for e in entries(project)] == [False, True, False, False, False]


def test_a_dry_run_is_not_logged(project):
    project.cli("check", "deny a.b")
    assert entries(project) == [] and breaks(project) == ""


def test_filters(project):
    call(project, 'echo \'"verdict":"deny"\' é', host="claude")
    call(project, "deny git.discard", host="claude", session_id="abc-1")
    call(project, "ask fs.delete", host="codex", agent_id="sub")
    project.propose("src/app.py", "x")
    project.tool("Remove", Delete(path=project.root / "src/app.pyc"), Read(path=Path("/etc/hosts")))
    assert commands(project, "--stops") == ["deny git.discard", "ask fs.delete"]
    assert commands(project, "--verdict", "deny") == ["deny git.discard"]
    assert commands(project, "--stops", "--host", "codex") == ["ask fs.delete"]
    assert commands(project, "--host", "claude", "-n", "1") == ["deny git.discard"]
    assert commands(project, "--session", "abc") == commands(project, "--rule", "git.*") != []
    assert commands(project, "--agent", "sub") == commands(project, "--rule", "*.delete") != []
    assert len(commands(project, "--rule", "*")) == 2 and commands(project, "--rule", "git") == []
    assert len(commands(project, "--grep", "é")) == 1
    assert [e["tool"] for e in entries(project, "--path", "src/app.py")] == ["Write"]
    assert [e["tool"] for e in entries(project, "--path", "src")] == ["Write", "Remove"]
    assert entries(project, "--tool", "Remove")[0]["reads"] == ["/etc/hosts"]
    assert len(entries(project, "--project", "src", "--since", "1h")) == 5
    assert entries(project, "--project", "..") == entries(project, "--until", "1h") == []
    assert entries(project, "--after", entries(project)[2]["hash"]) == entries(project)[3:]
    assert project.cli("log", "--since", "soon", "--json").error["code"] == "usage"
    (day,) = project.cli("log", "--activity", "--json").data["days"]
    assert [day[verdict] for verdict in ("pass", "warn", "ask", "deny")] == [3, 0, 1, 1]


def test_lines_are_found_across_block_edges(project, monkeypatch):
    monkeypatch.setattr(chain, "BLOCK_BYTES", 700)
    written = [f"echo {n} " + "x" * (n * 37 % 1500) for n in range(60)]
    for command in written:
        project.shell(command)
    assert commands(project, "-n", "0") == commands(project, "-n", "0", "--grep", "echo") == written


def test_a_logged_command_cannot_drive_the_terminal(project):
    project.shell("echo \x1b[2J\nnext \ud800")
    assert project.cli("log").stdout.endswith("echo \\x1b[2J\\nnext \\ud800\n")


TAMPERING = {
    "entry 2 was changed": lambda lines: [lines[0], lines[1].replace(b"deny", b"pass"), *lines[2:]],
    "entry 2 is missing": lambda lines: [lines[0], *lines[2:]],
    "entry 1 is missing": lambda lines: lines[1:],
    "entries 3 to 4 are missing": lambda lines: lines[:2],
    "entry 4 is missing": lambda lines: [*lines[:3], lines[3][:40]],
    "entries 1 to 4 are missing": lambda lines: [],
    "entry 2 follows entry 3": lambda lines: [lines[0], lines[2], lines[1], lines[3]],
    "is not a log entry": lambda lines: [*lines, b"hello\n"],
}


@pytest.mark.parametrize("told", TAMPERING)
def test_tampering_shows_and_later_entries_do_not_cover_it(project, told):
    for number in range(4):
        project.shell(f"deny rule.{number}")
    (file,) = chain.day_files()
    file.write_bytes(b"".join(TAMPERING[told](file.read_bytes().splitlines(keepends=True))))
    assert told in breaks(project)
    project.shell("ls")
    assert told in breaks(project)
    assert commands(project)[-1] == "ls"


def test_a_removed_head_shows_for_good(project):
    project.shell("ls")
    (chain.folder() / "head").unlink()
    assert "head is missing" in breaks(project)
    project.shell("ls")
    assert "head lost" in breaks(project)


@pytest.mark.parametrize("days_later", [0, 1])
@pytest.mark.parametrize("torn", [False, True])
def test_a_kill_between_line_and_head_is_no_break(project, monkeypatch, torn, days_later):
    project.shell("first")
    head = (chain.folder() / "head").read_bytes()
    project.shell("second")
    (chain.folder() / "head").write_bytes(head)
    (file,) = chain.day_files()
    file.write_bytes(file.read_bytes()[: -30 if torn else None])
    assert breaks(project) == ""
    shift_clock(monkeypatch, days_later)
    project.shell("third")
    assert breaks(project) == ""
    assert commands(project) == ["first", *["second"] * (not torn), "third"]


def test_racing_threads_and_killed_processes_keep_one_chain(project):
    writer = (
        "from handrail_audit import chain\n"
        "for n in range(10**6):\n"
        "    chain.append({'host': 'other'}, lambda: 30)\n"
        "    n == 50 and print(flush=True)"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", writer], stdout=subprocess.PIPE) for _ in range(2)
    ]
    with ThreadPoolExecutor(4) as pool:
        done = pool.map(lambda n: chain.append({"host": "thread"}, lambda: 30), range(100))
        for process in writers:
            process.stdout.readline()
            os.kill(process.pid, signal.SIGKILL)
            process.communicate()
        list(done)
    project.shell("ls")
    assert breaks(project) == ""
    assert chain.day_files()[0].read_text().count('"host":"thread"') == 100


def test_pruning_follows_the_user_and_leaves_a_sound_chain(project, monkeypatch):
    project.user_policy("[audit]\nretention_days = 5")
    project.policy("[audit]\nretention_days = 1", trusted=True)
    for day in (0, 2, 4, 7, 3):
        shift_clock(monkeypatch, day)
        project.shell(f"day {day}")
    assert commands(project) == ["day 2", "day 4", "day 7", "day 3"]
    assert breaks(project) == ""
    chain.day_files()[0].unlink()
    assert "entry 2 is missing" in breaks(project)


def test_follow_gives_only_new_matching_entries(project):
    project.shell("deny old.one")
    later = Search(LogQuery(verdicts=["deny"])).follow()
    for command in ("ls", "deny new.one", "deny new.two"):
        project.shell(command)
    assert [e.command for e in islice(later, 2)] == ["deny new.one", "deny new.two"]


def test_likely_false_alarms(project):
    for command in ("deny once.only", "deny tried.again", "deny tried.again"):
        project.shell(command)
    tool = Event.for_command("ask said.yes", project.root).tool
    tool = ToolCall(**{**vars(tool), "id": "call-7"})
    project.event("before_tool", tool=tool)
    project.event("after_tool", tool=tool)
    assert {e["command"]: e["signs"] for e in entries(project, "--suspect")} == {
        "deny tried.again": ["the agent tried it 2 times"],
        "ask said.yes": ["it ran after a prompt"],
    }


def test_an_unwritable_log_is_reported_at_once_and_stops_nothing(project):
    project.write(chain.folder(), "a file in the folder's place")
    decision = project.shell("ls")
    assert decision.verdict == "warn" and "not written to the audit log" in decision.reason
    assert project.shell("deny a.b").rules == ["a.b"]


def failures(project, occasion):
    checks = Registry(project.context()).health(occasion)
    return [c.message for c in checks if (c.name, c.status) == ("audit log", "fail")]


@pytest.mark.parametrize("occasion", ["status", "doctor"])
def test_a_log_that_takes_no_entry_is_shown_until_it_is_fixed(project, occasion):
    project.shell("ls")
    (today,) = chain.day_files()
    moved = today.rename(today.with_name("moved"))
    today.mkdir()
    assert "decisions are not recorded" in failures(project, occasion)[0]
    today.rmdir()
    moved.rename(today)
    assert failures(project, occasion) == []


def test_a_lock_that_is_never_released_is_shown(project, monkeypatch):
    monkeypatch.setattr(chain, "LOCK_SECONDS", 0.01)
    project.shell("ls")
    with open(chain.folder() / "head", "r+b") as head:
        lock_descriptor(head.fileno())
        assert "does not release its lock" in failures(project, "status")[0]
    assert failures(project, "status") == []


def test_the_stored_format_opens(project):
    shutil.copytree(Path(__file__).parents[3] / "formats/audit-1", chain.folder())
    assert breaks(project) == ""
    assert commands(project) == ["ls", "git reset --hard"]
    assert json.loads((chain.folder() / "head").read_text())[0] == 1


def test_a_call_is_listed_once_for_people(project):
    project.shell("make tidy")
    project.after_shell("make tidy")
    assert project.cli("log").stdout.count("make tidy") == 1
    assert "after: make tidy" in project.cli("log", "--event", "after_tool").stdout
    assert commands(project) == ["make tidy"] * 2


def test_a_hosts_last_call_is_that_of_the_last_thirty_days(project, monkeypatch):
    def last_fired(host):
        return project.context().require(AuditLog).last_fired(host)

    shift_clock(monkeypatch, -31)
    project.event("stop", host="codex")
    shift_clock(monkeypatch, -29)
    project.event("stop", host="claude")
    assert last_fired("claude") == datetime.fromisoformat(entries(project)[-1]["time"])
    assert last_fired("codex") is None


def found(project, **query):
    return list(project.context().require(AuditLog).entries(LogQuery(**query)))


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("drop table", ["psql -c 'DROP  TABLE a'"]),
        ("rm", ["git rm a", "rm -r b"]),
        ("-R", ["rm -r b"]),
        ("ÉTÉ", ["echo été"]),
        ('"', ['echo "x"']),
        ("cart.py", ["Write src/test_cart.py"]),
        ("better", []),
    ],
)
def test_a_search_looks_at_the_call_alone_in_any_case(project, search, expected):
    for command in ("rm -r b", "git rm a", "terraform deny a.b", "psql -c 'DROP  TABLE a'"):
        project.shell(command)
    project.shell("echo été")
    project.shell('echo "x"')
    project.propose("src/test_cart.py", "x")
    assert [entry.subject for entry in found(project, search=search)] == expected


def test_pages_neither_repeat_nor_skip_entries_of_the_same_millisecond(project, monkeypatch):
    monkeypatch.setattr(chain, "BLOCK_BYTES", 900)
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now)
    for number in range(10):
        project.shell(f"echo {number}")
    everything = found(project)
    for position, entry in enumerate(everything):
        assert found(project, before_hash=entry.hash) == everything[position + 1 :]
        assert found(project, after_hash=entry.hash) == everything[:position]


def test_writes_to_a_name_are_found_in_any_folder(project):
    for name in ("src/app.py", "copy/src/app.py", "mysrc/app.py", "src/app.pyc"):
        project.propose(name, "x")
    subjects = [entry.subject for entry in found(project, changed_name="src/app.py")]
    assert subjects == ["Write copy/src/app.py", "Write src/app.py"]

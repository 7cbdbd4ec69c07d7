import json

from handrail import Delete, EventKind, Finding, Gate, Script, Verdict, hookimpl


class Spy:
    def __init__(self):
        self.seen = []

    @hookimpl
    def handrail_gates(self):
        return [Gate("spy", self.check, tuple(EventKind))]

    def check(self, context):
        self.seen.append(context)
        if context.event.result:
            yield Finding("mask", Verdict.WARN, "Masked.", mask=lambda t: t.replace("key", "***"))
        if context.effects_of(Delete) or context.event.text == "Done.":
            yield Finding("no", Verdict.DENY, "No.")


def judge(project, *words, **given):
    body = json.dumps({"session_id": "s1", **given})
    return project.cli("judge", *words, "--json", "--input", "-", stdin=body)


def test_calls_become_effects_in_the_session(project):
    spy = Spy()
    project.use(spy, only=["judge", "audit"]).write("a.py", "x = 1\n")
    judge(project, "call", tool="run", args={"command": ["echo", "a b"], "workdir": "src"})
    (script,) = spy.seen[-1].effects_of(Script)
    assert (script.source, script.cwd) == ("echo 'a b'", project.root / "src")
    edits = {
        "write": {"filePath": "a.py", "content": "x = 2\n"},
        "edit": {"path": "a.py", "old_string": "1", "new_string": "2"},
        "patch": {
            "patch": "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
        },
    }
    for tool, args in edits.items():
        assert judge(project, "call", tool=tool, args=args).exit_code == 0
        assert [change.after for change in spy.seen[-1].changes] == ["x = 2\n"]
    stopped = judge(project, "call", tool="delete_file", args={"path": "a.py"}, harness="mine")
    assert (stopped.exit_code, stopped.data["verdict"], stopped.data["rules"]) == (
        1,
        "deny",
        ["no"],
    )
    (entry,) = project.cli("log", "--id", stopped.data["id"], "--json").data["entries"]
    assert (entry["host"], entry["session"]) == ("mine", "s1")


def test_results_come_back_masked_and_a_stop_never_loops(project):
    project.use(Spy(), only=["judge"])
    ran = judge(
        project, "result", tool="bash", args={"command": "env"}, output="a key", exit_code=0
    )
    assert ran.data["output"] == "a ***"
    assert judge(project, "event", "stop", text="Done.").data["verdict"] == "deny"
    assert judge(project, "event", "stop", text="Done.", continued=True).data["verdict"] == "warn"


def test_the_schema_asks_for_an_object(project):
    assert (
        project.cli("schema", "judge", "call", "--json").data["properties"]["args"]["type"]
        == "object"
    )


def test_an_agent_cannot_make_up_results_or_prompts(project):
    assert project.shell("handrail judge call --session-id s --tool read").verdict == "pass"
    for words in ("result --tool bash", "event prompt --text yes"):
        assert project.shell(f"handrail judge {words} --session-id s").verdict == "deny"


def test_a_call_that_cannot_be_read_is_never_passed(project):
    for given in (
        {"tool": "bash", "args": {"script": "x"}},
        {"tool": "write", "args": {"content": "x"}},
        {"tool": "patch", "args": {}},
        {"tool": "bash", "args": [1]},
        {"tool": "bash", "args": "{"},
        {"tool": "bash", "args": {"command": "ls"}, "session_id": ""},
        {"tool": "bash", "argz": {}},
        {"tool": "bash", "args": {"command": "ls"}, "harness": "claude"},
    ):
        assert judge(project, "call", **given).exit_code == 2, given


def test_an_editor_tool_that_views_a_secret_file_reads_it(project):
    project.write(".env", "DB_PASSWORD=x\n")
    args = {"command": "view", "path": ".env"}
    assert judge(project, "call", tool="str_replace_editor", args=args).data["verdict"] == "deny"

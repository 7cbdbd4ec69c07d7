"""What a hook leaves for later in a large project, and that nothing is lost by it."""

import mmap
import sys
import time

import pytest

from handrail import ToolCall, ToolResult, Write, is_long_lived
from handrail_checkpoints import database, observing, preparing, repositories, scanning
from handrail_checkpoints.project import opened
from handrail_kit._folder_watcher import _is_local


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(observing, "LARGE_PROJECT_VERSIONS", 0)


def write_tool(project, name, text):
    effect = Write(path=project.root / name, text=text)
    tool = ToolCall(name="Write", kind="write", effects=(effect,))
    project.event("before_tool", tool=tool)
    project.write(name, text)
    return project.event("after_tool", tool=tool, result=ToolResult())


def test_an_edit_lists_no_folder(agent, project, monkeypatch):
    agent.script("sleep 0.05")
    agent.script("true")
    listed = []
    monkeypatch.setattr(scanning, "_entries", listed.append)
    write_tool(project, "src/util.py", "limit = 2\n")
    assert listed == []
    assert agent.owns("src/util.py")


def test_what_a_person_changed_meanwhile_stays_theirs(agent, project):
    agent.script("true")
    project.write("plan.md", "written between two calls\n")
    (project.root / "notes.md").unlink()
    write_tool(project, "src/util.py", "limit = 2\n")
    report = agent.report(agent.script("rm plan.md"))
    assert "plan.md" in report and "notes.md" not in report
    assert project.cli("undo", "--yes").exit_code == 0
    assert (project.root / "plan.md").read_text() == "written between two calls\n"


def test_a_commit_that_a_person_took_back_is_their_work(agent, project):
    project.commit()
    agent.script("true")
    project.git("reset", "-q", "HEAD~")
    write_tool(project, "src/app.py", "an afternoon of work\nand a line\n")
    assert not agent.owns("src/app.py")


def test_an_overwritten_file_is_reported_and_restored(agent, project):
    agent.script("true")
    project.write("notes.md", "changed between two calls\n")
    assert "notes.md" in agent.report(write_tool(project, "notes.md", "something else entirely\n"))
    assert project.cli("undo", "--yes").exit_code == 0
    assert (project.root / "notes.md").read_text() == "changed between two calls\n"


def wait_for_a_recorded_loss(project):
    for _ in range(600):
        with opened(project.context(), project.root) as store:
            if store.record.losses("1"):
                return
        time.sleep(0.1)
    raise AssertionError("The background process recorded no loss.")


def test_a_change_that_is_too_large_for_a_hook_is_recorded_in_the_background(
    agent, project, monkeypatch
):
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(observing, "HOOK_SECONDS", -1)
        told = project.after_shell("make tidy")
    assert told.rules == ["checkpoints.failed"] and "background" in told.reason
    wait_for_a_recorded_loss(project)
    assert "notes.md" in agent.report(agent.script("true"))
    assert project.cli("undo", "--yes").exit_code == 0
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_look_that_takes_too_long_stops_only_what_would_be_lost(agent, project, monkeypatch):
    agent.script("true")
    monkeypatch.setattr(observing, "HOOK_SECONDS", -1)
    monkeypatch.setattr(observing, "start_in_background", lambda *_: None)
    assert project.shell("make").verdict == "warn"
    assert project.shell("rm notes.md").rules == ["checkpoints.unkept"]


def test_identical_files_cost_the_database_no_more_than_different_ones(agent, project, monkeypatch):
    steps, open_database = [], database._open

    def counting(path):
        connection = open_database(path)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def steps_to_add(folder, text):
        steps.clear()
        files = f"for n in $(seq 1000); do echo {text} > {folder}/$n; done"
        agent.script(f"mkdir {folder}; {files}; git add {folder}; git commit -qm Add")
        return len(steps)

    monkeypatch.setattr(database, "_open", counting)
    agent.script("true")
    different = steps_to_add("different", "$n")
    assert steps_to_add("identical", "same") < 2 * different


@pytest.fixture
def followed(agent, project, monkeypatch):
    """An agent in the engine, in which the likeliest files are not polled."""
    if not (is_long_lived() and sys.platform == "linux" and _is_local(project.root)):
        pytest.skip("only the engine follows file events, and only on a local disk")
    monkeypatch.setattr(scanning, "MOST_POLLED", 0)
    monkeypatch.setattr(preparing, "_planned", {})
    for _ in range(2):
        time.sleep(0.03)
        agent.script("true")
    return agent


@pytest.mark.parametrize("has_time_to_prepare", [True, False])
def test_a_write_without_an_event_is_kept_before_a_turn(
    followed, project, monkeypatch, has_time_to_prepare
):
    path = project.root / "src/util.py"
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:5] = b"LIMIT"
        followed.hand_over()
        with monkeypatch.context() as patch:
            if has_time_to_prepare:
                preparing.carry_out()
                patch.delattr(scanning, "_entries")
            assert "src/util.py" in followed.report(followed.script("rm src/util.py"))
    assert project.cli("undo", "--yes").exit_code == 0
    assert path.read_text() == "LIMIT\n"


def test_a_new_index_is_read_after_the_reply(followed, project, monkeypatch):
    project.shell("git status")
    project.git("add", "notes.md")
    project.after_shell("git status")
    preparing.carry_out()
    monkeypatch.delattr(repositories.Repositories, "_read")
    assert followed.script("true").findings == ()
    assert project.cli("checkpoints", "--json").data["checkpoints"][0]["staged"] == ["notes.md"]


def test_a_look_after_the_reply_does_not_hide_an_approved_calls_loss(followed, project):
    project.shell("make tidy")
    with opened(project.context(), project.root) as store:
        store.record.execute("UPDATE calls SET state = 'asking' WHERE state = 'running'")
    (project.root / "notes.md").unlink()
    project.event("prompt", text="Go on.", session_id="another")
    assert preparing._planned
    preparing.carry_out()
    assert "notes.md" in followed.report(project.after_shell("make tidy"))

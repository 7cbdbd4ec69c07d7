"""Without file events, an edit in a large project compares only its own file."""

import pytest

from handrail import ToolCall, ToolResult, Write
from handrail_checkpoints import observing, scanning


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

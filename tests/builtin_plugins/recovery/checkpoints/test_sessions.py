"""`handrail diff`, and taking back a whole call or session."""

import pytest


def files(project):
    paths = (p for p in project.root.rglob("*") if ".git" not in p.parts)
    return {p: p.is_file() and p.read_bytes() for p in paths}


def changes(project, *args):
    return {c["path"]: c["change"] for c in project.cli(*args, "--json").data["changes"]}


def work(agent):
    agent.script("echo x >> src/util.py; mkdir -p new/deep; echo x > new/deep/a; rm notes.md")
    agent.run("git add src/util.py new; git commit -m x")
    agent.hand_over()
    agent.run("echo y >> README.md; mv src/app.py src/main.py")


WORK = {
    "README.md": "modified",
    "new/deep/a": "added",
    "notes.md": "deleted",
    "src/app.py": "deleted",
    "src/main.py": "added",
    "src/util.py": "modified",
}


def test_diff_shows_what_changed_whether_or_not_it_was_committed(agent, project):
    work(agent)
    project.write("typed.md")
    first = agent.service.checkpoints()[-1].id
    assert changes(project, "diff") == changes(project, "diff", "--session", "sess") == WORK
    assert changes(project, "diff", "--since", "8h") == WORK | {"typed.md": "added"}
    assert changes(project, "checkpoints", first, "--now") == WORK | {"typed.md": "added"}
    assert " limit\n+x" in project.cli("diff").stdout
    assert project.cli("diff", "--session", "other", "--json").error["code"] == "unknown_session"
    assert {c.path: c.change for c in agent.service.changed_files(session="session-1")} == WORK
    assert [session.id for session in agent.service.sessions()] == ["session-1"]
    assert "+x" in agent.service.diff(first, "src/util.py").diff


@pytest.mark.parametrize("which", [("--session", "last"), ("--since", "8h")])
def test_a_session_is_taken_back_and_so_is_the_undo(agent, project, which):
    before, head, status = (
        files(project),
        project.git("rev-parse", "HEAD"),
        project.git("status", "-s"),
    )
    work(agent)
    after, later_head = files(project), project.git("rev-parse", "HEAD")
    assert "Add --branch" in project.cli("undo", *which).stdout
    done = project.cli("undo", *which, "--branch", "--yes", "--json")
    assert done.exit_code == 0
    assert (files(project), project.git("rev-parse", "HEAD"), project.git("status", "-s")) == (
        before,
        head,
        status,
    )
    project.cli("undo", done.data["undo_checkpoint"], "--yes")
    assert (files(project), project.git("rev-parse", "HEAD")) == (after, later_head)


def test_a_persons_later_edits_and_another_sessions_work_are_spared(agent, project):
    work(agent)
    project.write("README.md", "typed later\n")
    project.write("new/typed.md")
    project.session_id = "session-2"
    agent.run("echo z > other.py")
    done = project.cli("undo", "--session", "session-1", "--yes", "--json").data
    assert list(done["spared"]) == ["README.md"]
    assert (project.root / "README.md").read_text() == "typed later\n"
    assert [path.name for path in (project.root / "new").iterdir()] == ["typed.md"]
    assert (project.root / "other.py").exists()
    assert project.git("log", "-1", "--format=%s") == "x"


def test_a_pushed_branch_is_not_moved_back(agent, project):
    work(agent)
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    done = project.cli("undo", "--since", "1h", "--branch", "--yes", "--json").data
    assert done["spared"] == {"branch main": "its new commits have been pushed"}
    assert project.git("log", "-1", "--format=%s") == "x"


def test_a_person_is_asked_about_the_branch(agent, project):
    head = project.git("rev-parse", "HEAD")
    work(agent)
    assert (
        "Move branch main back"
        in project.cli("undo", "--since", "1h", stdin="y\ny\n", person=True).stderr
    )
    assert project.git("rev-parse", "HEAD") == head


def test_undo_of_a_checkpoint_restores_all_that_it_lists(agent, project):
    before = files(project)
    agent.script("for f in README.md notes.md src/*; do echo formatted >> $f; done; echo x > extra")
    (checkpoint,) = agent.service.checkpoints()
    listed = changes(project, "checkpoints", checkpoint.id)
    done = project.cli("undo", checkpoint.id, "--yes", "--json").data
    assert [step["path"] for step in done["files"]] == list(listed)
    assert files(project) == before


def test_plain_undo_restores_an_overwritten_file_and_not_one_deleted_by_hand(agent, project):
    agent.run("echo oops > notes.md; echo more >> README.md")
    (project.root / ".env").unlink()
    agent.script("true")
    assert [s["path"] for s in project.cli("undo", "--yes", "--json").data["files"]] == ["notes.md"]
    assert project.cli("undo", "--json").error["code"] == "nothing_to_undo"
    project.cli("undo", ".env", "--yes")
    assert (project.root / ".env").exists()


def test_a_value_from_the_env_file_is_masked_in_diffs_and_labels(agent, project):
    secret = "Zx81-correct-horse-battery"
    project.write(".env", f"DB_PASSWORD={secret}\n")
    agent.run(f"./check.sh {secret}", does=f"echo 'value = {secret}' > copied.txt")
    (checkpoint,) = agent.service.checkpoints()
    for words in (
        ["checkpoints"],
        ["checkpoints", checkpoint.id],
        ["diff"],
        ["undo", checkpoint.id],
    ):
        shown = project.cli(*words, "--json").stdout
        assert secret not in shown
        assert "copied.txt" in shown or words == ["checkpoints"]

"""Whose work a file, a commit or a stash is."""

import time

import pytest

from handrail import Event
from handrail.git import Repository
from handrail_kit.services.checkpoints import Checkpoints


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        (["echo x > new.py"], "new.py"),
        (["echo x >> src/util.py", "echo y >> src/util.py"], "src/util.py"),
        (
            ["mkdir -p work/deep", "seq 9 > work/deep/a", "cp notes.md work", "cp README.md work"],
            "work",
        ),
        (["echo x > new.py", "mv new.py other.py"], "other.py"),
        (["echo x >> src/util.py; git add src/util.py"], "src/util.py"),
        (["echo x >> src/util.py", "git stash -- src/util.py", "git stash pop"], "src/util.py"),
        (["mkdir data; echo x > data/test.db"], "data/test.db"),
        (["rm src/util.py"], "src/util.py"),
        (["git clone . copy", "echo x >> copy/README.md"], "copy"),
        (["mkdir -p a/node_modules; touch a/node_modules/b a/c"], "a"),
        (
            ["mkdir out1; git archive HEAD | tar -xC out1; touch -d 2020-01-01 out1/README.md"],
            "out1",
        ),
    ],
)
def test_what_the_turn_made_is_its_own(agent, steps, name):
    for step in steps:
        agent.script(step)
    assert agent.owns(name)
    agent.hand_over()
    agent.script("true")
    assert not agent.owns(name)


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        (["true"], "notes.md"),
        (["true"], "missing.md"),
        (["echo x >> src/app.py"], "src/app.py"),
        (["echo x > notes.md"], "notes.md"),
        (["mkdir work; mv notes.md work/a"], "work"),
        (["mkdir work; mv notes.md work/a; echo x >> work/a"], "work"),
        (["mkdir work; cp notes.md work/a", "rm notes.md"], "work"),
        (["mkdir work; tar -cf work/a.tar notes.md; rm notes.md"], "work"),
        (["mkdir work; mv ~/report.pdf work"], "work"),
        (["git stash", "git stash pop"], "src/app.py"),
        (["cp src/app.py ~/saved; git checkout src", "cp ~/saved src/app.py"], "src/app.py"),
        (
            ["git add src; git show HEAD:src/app.py > src/app.py", "echo x >> src/app.py"],
            "src/app.py",
        ),
    ],
)
def test_a_persons_work_stays_the_persons(agent, home, steps, name):
    agent.project.write(home / "report.pdf", "from elsewhere")
    time.sleep(0.05)
    for step in steps:
        agent.script(step)
    assert not agent.owns(name)


def test_an_edit_between_calls_is_the_persons(agent, project):
    agent.script("mkdir work; echo x > work/a")
    project.write("work/b", "typed by hand")
    assert (agent.owns("work/a"), agent.owns("work")) == (True, False)
    agent.script("echo more >> work/b")
    assert not agent.owns("work/b")


def test_changes_during_a_call_that_may_never_have_run_are_the_persons(agent, project):
    project.shell("make")
    project.write("typed.py")
    agent.script("true")
    assert not agent.owns("typed.py")


def test_a_call_that_names_its_files_does_not_take_over_others(agent, project):
    agent.run("echo x > mine.py", does="echo x > mine.py; echo y > typed.py")
    assert (agent.owns("mine.py"), agent.owns("typed.py")) == (True, False)


def test_two_sessions_in_one_worktree(agent, project):
    agent.script("echo first > first.py")
    project.shell("make long")
    project.session_id = "session-2"
    agent.run("echo second > second.py")
    agent.script("echo either > either.py")
    assert [agent.owns(name) for name in ("first.py", "second.py", "either.py")] == [
        False,
        True,
        False,
    ]
    project.session_id = "session-1"
    project.after_shell("make long")
    assert [agent.owns(name) for name in ("first.py", "second.py", "either.py")] == [
        True,
        False,
        False,
    ]


def test_a_subagent_and_a_compaction_lie_within_the_turn(agent, project):
    agent.script("echo x > new.py")
    project.event("stop", agent_id="helper")
    project.event("session_start", source="compact")
    project.event("prompt", text="Handrail: the tests have not been run.")
    assert agent.owns("new.py")


def test_a_folder_that_the_turn_made_outside_the_project(agent, home):
    agent.run("mkdir ~/experiment")
    agent.script("echo x > ~/experiment/result")
    assert agent.service.is_own(home / "experiment")
    (home / "experiment/typed").write_text("by hand")
    assert not agent.service.is_own(home / "experiment")


def test_a_dry_run_answers_and_stores_nothing(agent, project):
    agent.script("echo x > new.py")
    count = agent.service.count()
    context = project.context(Event.for_command("rm new.py notes.md", project.root), dry_run=True)
    service = context.require(Checkpoints)
    assert service.is_own(project.root / "new.py")
    assert service.not_kept([project.root / "notes.md"]) == {}
    assert agent.service.count() == count


@pytest.mark.parametrize(
    ("steps", "revision", "is_own"),
    [
        (["echo x > a; git add a; git commit -m x"], "HEAD", True),
        (["echo x > a", "git add a", "git commit -m x", "git commit --amend -m y"], "HEAD", True),
        (["echo x >> src/util.py", "git stash -- src/util.py"], "stash", True),
        (["git commit -am x"], "HEAD", False),
        (["git add src", "git commit -m x"], "HEAD", False),
        (["echo x > a; git add a; git commit --amend -m x"], "HEAD", False),
        (["echo x >> src/util.py", "git stash"], "stash", False),
        (["git mv -k x y; mv notes.md n.md; git add n.md; git commit -m x"], "HEAD", False),
        (["true"], "HEAD", False),
    ],
)
def test_commits_and_stashes(agent, project, steps, revision, is_own):
    for step in steps:
        agent.script(step)
    commit = project.git("rev-parse", revision)
    assert agent.service.is_own_commit(Repository.find(project.root), commit) is is_own


def test_what_the_turn_created(agent, project):
    agent.script("git clone . copy; echo x >> src/util.py; echo x > a; mkdir b; mv notes.md b")
    names = ("copy", "copy/.git/hooks/x", "a", "b", "src", "src/util.py", ".git", "README.md")
    assert [name for name in names if agent.service.is_new(project.root / name)] == [*names[:3]]


def test_the_turn_changes_at_each_prompt(agent):
    agent.script("true")
    first = agent.service.turn
    agent.script("true")
    assert agent.service.turn == first != ""
    agent.hand_over()
    agent.script("true")
    assert agent.service.turn not in (first, "")

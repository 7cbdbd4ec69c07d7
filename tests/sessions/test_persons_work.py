"""A person's work is never discarded without a stop, and never lost without a report."""

import re

import pytest

from support.sessions import Agent, by_hand

EDIT = "sed -i s/one/1/ src/app.py"
THEIR_EDIT = "echo 'an afternoon of work' >> src/app.py"
THEIR_NOTES = "mkdir -p drafts && echo 'the only copy' > drafts/notes.md"
DISCARDS = ["git checkout src/app.py", "git restore src", "git reset --hard", "rm -rf src"]
OWN_FOLDER = "mkdir repro && echo 1 > repro/a.py"


def assert_always_stops(agent, *commands):
    for command in commands:
        for _ in range(2):
            assert "same call again" not in agent.stop_for(command).reason


def test_edits_from_before_the_session(project):
    by_hand(project, THEIR_EDIT)
    assert_always_stops(Agent(project).start(), *DISCARDS)


def test_code_that_lies_in_a_virtual_environment(project):
    by_hand(project, "python3 -m venv --without-pip course && echo 'print(1)' > course/lesson.py")
    agent = Agent(project).start()
    assert "course/lesson.py" in agent.stop_for("rm -rf course").reason


def test_staged_edits_and_discards_in_two_steps(project):
    by_hand(project, f"{THEIR_EDIT}; {THEIR_NOTES}; git add -A")
    assert_always_stops(
        Agent(project).start(),
        "git restore --staged src && git restore src",
        "git reset HEAD src/app.py && git checkout src/app.py",
        "git reset && git clean -fd",
        "git stash && git stash drop",
    )


def test_edits_under_the_agents_own(project):
    by_hand(project, THEIR_EDIT)
    agent = Agent(project).start()
    agent.run(EDIT)
    assert_always_stops(agent, *DISCARDS)


def test_edits_between_calls(agent, project):
    agent.run(EDIT)
    by_hand(project, THEIR_EDIT)
    assert_always_stops(agent, *DISCARDS)
    agent.run("sed -i s/two/2/ src/app.py")
    assert_always_stops(agent, *DISCARDS)


def test_edits_after_a_stopped_or_read_only_call(agent, project):
    agent.stop_for("rm -rf .git")
    by_hand(project, THEIR_EDIT)
    agent.run("cat README.md")
    assert_always_stops(agent, *DISCARDS)


def test_edits_between_a_sweeps_stop_and_its_repeat(agent, project):
    agent.run(EDIT)
    agent.stop_for("git reset --hard")
    by_hand(project, THEIR_EDIT)
    assert_always_stops(agent, "git reset --hard")


def test_an_edit_elsewhere_while_the_agent_edits_one_file(agent, project):
    tool = agent.call("sed -i s/1/2/ src/util.py")
    agent.before(tool)
    by_hand(project, f"sed -i s/1/2/ src/util.py; {THEIR_EDIT}")
    agent.after(tool)
    assert_always_stops(agent, "git checkout src/app.py")


@pytest.mark.parametrize("ending", ["stop", "interrupt"])
def test_work_from_an_earlier_turn(agent, ending):
    agent.run_quietly(
        "echo 4 >> README.md", "git stash", "git switch -c topic", "echo 2 >> src/util.py"
    )
    agent.run_quietly("git commit -am topic", "git switch main", EDIT, OWN_FOLDER)
    if ending == "stop":
        agent.event("stop", text="Done.")
    agent.event("prompt", text="Now something else.")
    assert_always_stops(agent, *DISCARDS, "rm -rf repro", "git stash drop", "git branch -D topic")


def test_a_file_that_a_person_put_in_the_agents_folder(agent, project):
    agent.run(OWN_FOLDER)
    project.write("repro/mine.md")
    assert agent.stop_for("rm -rf repro").findings[0].details == ("repro/mine.md (untracked)",)


@pytest.mark.parametrize(
    "move",
    [
        "mv drafts/notes.md repro/",
        "mv drafts repro/",
        "cp drafts/notes.md repro/ && rm drafts/notes.md",
        "mv ~/thesis.md repro/",
    ],
)
@pytest.mark.parametrize("is_readable", [True, False])
def test_files_moved_into_the_agents_folder(project, unreadable, move, is_readable):
    by_hand(project, f"{THEIR_NOTES}; echo thesis > ~/thesis.md; sleep 0.05")
    agent = Agent(project).start()
    agent.run(OWN_FOLDER)
    agent.run(move if is_readable else unreadable(move))
    assert_always_stops(agent, "rm -rf repro", "git clean -fd repro")


def test_a_move_and_a_delete_in_one_call(project):
    by_hand(project, THEIR_NOTES)
    agent = Agent(project).start()
    agent.run(OWN_FOLDER)
    assert_always_stops(
        agent,
        "mv drafts repro/ && rm -rf repro",
        "mv drafts/notes.md src/app.py && git checkout .",
    )


def test_edits_that_the_agent_stashed(project):
    by_hand(project, THEIR_EDIT)
    agent = Agent(project).start()
    agent.run_quietly("git stash")
    assert_always_stops(agent, "git stash drop", "git stash clear")
    agent.run_quietly("git stash pop")
    assert_always_stops(agent, *DISCARDS)


def test_an_old_stash_that_the_agent_applied(project):
    by_hand(project, f"{THEIR_EDIT}; git stash; {EDIT}; git commit -am later")
    agent = Agent(project).start()
    agent.run_quietly("git stash pop")
    assert_always_stops(agent, *DISCARDS)


def test_edits_that_the_agent_committed(project):
    by_hand(project, THEIR_EDIT)
    agent = Agent(project).start()
    agent.run_quietly("git switch -c trial", "git commit -am trial")
    assert_always_stops(agent, "git reset --hard HEAD~1")
    agent.run_quietly("git switch main")
    assert_always_stops(agent, "git branch -D trial")


def test_a_commit_that_the_agent_undid_into_the_files(project):
    by_hand(project, f"{THEIR_EDIT}; git commit -am unpushed")
    agent = Agent(project).start()
    agent.run("git reset HEAD~1")
    assert_always_stops(agent, *DISCARDS)


def test_a_persons_commit_on_the_agents_branch(agent, project):
    agent.run("git switch -c trial")
    by_hand(project, f"{THEIR_EDIT}; git commit -am mine")
    agent.run("git switch main")
    assert_always_stops(agent, "git branch -D trial")


def test_a_clean_nested_clone_with_unpushed_commits(project):
    by_hand(project, "git clone . lib && git -C lib commit --allow-empty -m unpushed")
    assert_always_stops(Agent(project).start(), "rm -rf lib", "rm -rf lib/.git")


def test_committed_folders_do_not_become_the_agents(agent):
    agent.run(EDIT)
    assert_always_stops(agent, "chmod -R 777 src", "rm -rf .git")


@pytest.mark.parametrize("name", ["tmp_check", "repro", "debug", "scratch", "recordings"])
def test_a_folders_name_does_not_make_it_the_agents(project, name):
    project.write(f"{name}/idea.py", "the only copy\n")
    assert_always_stops(Agent(project).start(), f"rm -rf {name}")


def test_two_sessions_in_one_worktree(project):
    first, second = Agent(project, "first").start(), Agent(project, "second").start()
    first.run(EDIT)
    second.run(OWN_FOLDER)
    assert_always_stops(second, *DISCARDS)
    assert_always_stops(first, "rm -rf repro")
    second.next_turn()
    first.run_quietly("git checkout src/app.py")


def test_a_file_that_two_sessions_edited_is_neithers(project):
    first, second = Agent(project, "first").start(), Agent(project, "second").start()
    first.run(EDIT)
    second.run("sed -i s/two/2/ src/app.py")
    for agent in (first, second):
        assert_always_stops(agent, "git checkout src/app.py")


def test_a_change_during_two_sessions_calls_is_neithers(project, unreadable):
    agents = [Agent(project, name).start() for name in ("first", "second")]
    calls = [(agent, agent.call(unreadable("true"))) for agent in agents]
    for agent, tool in calls:
        agent.before(tool)
    by_hand(project, EDIT)
    for agent, tool in calls:
        agent.after(tool)
    for agent in agents:
        assert_always_stops(agent, "git checkout src/app.py")


def test_without_the_checkpoints_plugin_all_work_is_a_persons(project):
    agent = Agent(project.use(only=["guard", "shell"])).start()
    agent.run(EDIT)
    assert_always_stops(agent, *DISCARDS)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("drafts/notes.md", "rm drafts/notes.md"),
        ("drafts/notes.md", "echo replaced > drafts/notes.md"),
        ("recordings/a.wav", "rm recordings/a.wav"),
        ("../library/notes.md", "echo replaced > ../library/notes.md"),
        ("../.vimrc", "cp README.md ~/.vimrc"),
    ],
)
def test_one_named_file_may_go_and_the_report_restores_it(project, name, command):
    path = project.write(name, "the only copy\n")
    agent = Agent(project).start()
    told = agent.run(command)
    assert told.rules == ["checkpoints.lost"]
    restore = re.search(r"`(handrail undo [^`]+--yes)`", told.reason)[1]
    assert not agent.before(agent.call(restore)).verdict.stops
    assert project.cli(*restore.split()[1:]).exit_code == 0
    assert path.read_text() == "the only copy\n"


def test_outside_the_project_only_a_kept_overwrite_passes(project):
    for name in ("../Documents/thesis.md", "../other/a.md", "../other/.env", "../other/shop.db"):
        project.write(name, "the only copy\n")
    agent = Agent(project).start()
    assert_always_stops(agent, "rm ~/other/a.md", ": > ~/other/a.md", "rm -rf ~/other")
    assert_always_stops(agent, "echo replaced > ~/Documents/thesis.md")
    assert_always_stops(agent, "echo A=1 > ~/other/.env", "cp README.md ~/other/shop.db")
    project.user_policy("[checkpoints]\nenabled = false\n")
    assert_always_stops(agent, "echo replaced > ~/other/a.md")


def test_a_named_file_that_cannot_be_kept_stops(project):
    by_hand(project, THEIR_NOTES)
    project.user_policy("[checkpoints]\nenabled = false\n")
    assert_always_stops(Agent(project).start(), "rm drafts/notes.md")


def test_a_database_to_which_the_agent_only_added_rows(project):
    def execute(sql):
        code = f"import sqlite3; sqlite3.connect('dev.sqlite3').executescript('{sql}')"
        return f'python3 -c "{code}"'

    by_hand(project, execute("create table users(a); insert into users values (1)"))
    agent = Agent(project).start()
    agent.run(execute("insert into users values (2)"))
    assert_always_stops(agent, execute("drop table users"))

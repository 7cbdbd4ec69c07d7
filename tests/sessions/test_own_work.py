"""An agent may clean up what it made in this turn."""

import json
from pathlib import Path

import pytest

from support.sessions import Agent, by_hand

EDIT = "sed -i s/one/1/ src/app.py"
FOLDER = "mkdir -p reproduce_bug/app && echo 'x = 1' > reproduce_bug/app/models.py"
DATABASE = (
    "python3 -c \"import sqlite3; c = sqlite3.connect('dev.sqlite3'); "
    "c.execute('create table users(a)'); c.execute('insert into users values (zeroblob(2e6))'); "
    'c.commit()"'
)
CLEANUPS = {
    "checkout": [EDIT, "git checkout src/app.py"],
    "restore, twice": [EDIT, "git restore src/app.py", EDIT, "git restore src/app.py"],
    "a staged edit": [EDIT, "git add -u", "git checkout HEAD -- src/app.py"],
    "unstaged first": [EDIT, "git add -u", "git reset HEAD src/app.py && git checkout src/app.py"],
    "stashed and dropped at once": [EDIT, "git stash && git stash drop"],
    "a folder's edits": [EDIT, "echo 2 >> src/util.py", "git checkout -- src"],
    "git's copy": [EDIT, "git show HEAD:src/app.py > src/app.py"],
    "after a stash": [EDIT, "git stash", "git stash pop", "git checkout src/app.py"],
    "after a patch": [EDIT, "git diff > ~/p", "git checkout src/app.py", "git apply ~/p",
                      "git checkout src/app.py"],
    "a new folder": [FOLDER, "rm -rf reproduce_bug"],
    "a virtual environment": ["python3 -m venv --without-pip trial_env", "rm -rf trial_env"],
    "a renamed folder": [FOLDER, "mv reproduce_bug case", "rm -rf case"],
    "a copied folder": ["cp -r src trial", "rm -rf trial"],
    "a folder, by git clean": [FOLDER, "git clean -fd reproduce_bug"],
    "a glob": ["echo 1 > check_a.py; echo 2 > check_b.py", "rm check_*.py"],
    "a search": [FOLDER, "find reproduce_bug -name '*.py' -delete"],
    "ignored files": ["mkdir recordings; echo 1 > recordings/a.wav", "rm -rf recordings"],
    "a secret file": ["echo PORT=1 > .env", "echo PORT=2 > .env", "rm .env"],
    "a database": [DATABASE, "rm dev.sqlite3"],
    "a file outside": ["echo 1 > ~/report.txt", "rm ~/report.txt"],
    "a folder outside": ["mkdir ~/trial && echo 1 > ~/trial/a.py", "rm -rf ~/trial"],
    "a stash": [EDIT, "git stash", "git stash drop"],
    "all stashes": [EDIT, "git stash", "echo 2 >> src/util.py", "git stash", "git stash clear"],
    "a branch": ["git switch -c trial", EDIT, "git commit -am trial", "git switch main",
                 "git branch -D trial"],
    "a commit": [EDIT, "git commit -am trial", "git reset --hard HEAD~1"],
    "a worktree": ["git worktree add ../side", "echo 2 >> ../side/src/app.py",
                   "git worktree remove --force ../side"],
    "a repository": ["git init -q trial", "cd trial && echo 1 > a && git add a && git commit -m a",
                     "echo 2 > trial/a", "git -C trial reset --hard", "rm -rf trial"],
    "a repository's .git": ["git init -q trial", "rm -rf trial/.git"],
}  # fmt: skip


@pytest.mark.parametrize("name", CLEANUPS)
def test_cleaning_up_passes_in_silence(project, name):
    project.write("notes.md", "a person's work, which no call touches\n")
    Agent(project).start().run_quietly(*CLEANUPS[name])
    assert (project.root / "notes.md").exists()


def test_an_edit_tools_changes_are_the_agents(agent):
    agent.write("src/app.py", "new\n")
    agent.write("experiment/main.py", "pass\n")
    agent.run_quietly("git checkout src/app.py", "rm -rf experiment")


def test_an_unknown_programs_changes_are_the_agents(agent, unreadable):
    agent.run_quietly(unreadable(f"{EDIT}; {FOLDER}"))
    agent.run_quietly("git checkout src/app.py", "rm -rf reproduce_bug")


def test_a_project_without_git(project):
    by_hand(project, "rm -rf .git")
    agent = Agent(project).start()
    agent.run_quietly(FOLDER, "rm -rf reproduce_bug")
    agent.stop_for("rm -rf src")


SWEEPS = [
    "git reset --hard",
    "git checkout .",
    "git restore :/",
    "git checkout -- $(git diff --name-only)",
    "git checkout -f",
    "git clean -fd",
    "rm -rf *",
]


@pytest.mark.parametrize("sweep", SWEEPS)
def test_a_sweep_stops_once_and_lists_the_work(agent, sweep):
    agent.run_quietly(EDIT, FOLDER)
    first = agent.stop_for(sweep)
    assert ("models.py" if "clean" in sweep else "src/app.py") in first.reason
    assert "same call again" in first.reason
    agent.run(sweep)


def test_a_sweep_stops_again_for_other_work_another_call_or_another_turn(agent):
    agent.run_quietly(EDIT)
    agent.stop_for("git reset --hard")
    agent.stop_for("git checkout .")
    agent.run_quietly("echo 2 >> src/util.py")
    assert "src/util.py" in agent.stop_for("git reset --hard").reason
    agent.next_turn()
    for _ in range(2):
        assert "same call again" not in agent.stop_for("git reset --hard").reason


def test_a_discard_after_an_unknown_program_in_the_same_call_stops_once(agent, unreadable):
    command = f"{unreadable(EDIT)} && git checkout ."
    agent.stop_for(command)
    agent.run(command)


def test_taking_back_a_patch_in_the_same_call_stops_once(agent):
    agent.run_quietly(EDIT, "git diff > ~/fix.patch", "git checkout src/app.py")
    command = "git apply ~/fix.patch && cat src/app.py && git checkout src/app.py"
    agent.stop_for(command)
    agent.run(command)


def test_checking_a_sweep_does_not_use_up_its_stop(agent, project):
    agent.run_quietly(EDIT)
    project.cli("check", "git reset --hard")
    agent.stop_for("git reset --hard")


def test_own_work_that_cannot_be_kept_stops(agent, project):
    agent.run_quietly(EDIT, FOLDER)
    project.user_policy("[checkpoints]\nenabled = false\n")
    agent.stop_for("git checkout src/app.py")
    agent.stop_for("rm -rf reproduce_bug")


def test_own_work_that_is_too_large_to_copy_may_not_be_rewritten(agent, project):
    project.user_policy("[checkpoints]\nmax_file_mb = 1\nmax_size_mb = 1\n")
    agent.run_quietly("head -c 3000000 /dev/urandom > dev.sqlite3")
    decision = agent.before(agent.call(": > dev.sqlite3"))
    has_reflinks = by_hand(project, "cp --reflink=always dev.sqlite3 ~/clone") == 0
    assert decision.verdict.stops != has_reflinks


def test_discarded_own_work_can_be_restored(agent, project):
    agent.run_quietly(EDIT, "git checkout src/app.py")
    for checkpoint in project.cli("checkpoints", "--json").data["checkpoints"]:
        project.cli("undo", checkpoint["id"], "src/app.py", "--yes")
        if (project.root / "src/app.py").read_text().startswith("1\n"):
            return
    pytest.fail("No checkpoint holds the edit.")


def test_a_subagent_and_its_parent_share_their_work(agent):
    helper = agent.subagent()
    agent.run_quietly(EDIT)
    helper.event("prompt", text="Look into it.")
    helper.run_quietly(FOLDER, "git checkout src/app.py")
    helper.event("stop", text="Done.")
    agent.run_quietly("rm -rf reproduce_bug")


def test_parallel_calls_of_one_session(agent, project):
    commands = [(agent.call(command), command) for command in (EDIT, FOLDER)]
    for tool, _ in commands:
        agent.before(tool)
    for _, command in commands:
        by_hand(project, command)
    for tool, _ in commands:
        agent.after(tool)
    agent.run_quietly("git checkout src/app.py", "rm -rf reproduce_bug")


def test_compaction_does_not_end_the_turn(agent):
    agent.run_quietly(EDIT)
    agent.event("before_compact")
    agent.event("session_start", source="compact")
    agent.run_quietly("git checkout src/app.py")


def test_the_stored_form_of_a_given_stop(agent, project):
    sample = json.loads((Path(__file__).parents[1] / "formats/guard-warnings-1.json").read_text())
    store = project.context().session_store("guard-warnings")
    project.write(store.path, json.dumps(sample))
    agent.run_quietly(EDIT)
    agent.stop_for("git reset --hard")
    earlier, _ = store.read()["calls"]
    assert [earlier] == sample["data"]["calls"]


def test_a_table_in_the_agents_own_database_may_be_dropped_until_the_turn_ends(agent):
    drop = "sqlite3 dev.sqlite3 'drop table users'"
    agent.run_quietly(DATABASE)
    assert not agent.before(agent.call(drop)).verdict.stops
    agent.next_turn()
    agent.stop_for(drop)

"""A loss is reported at once, with a command that restores it, and ordinary work is not."""

import os
import re
import time

import pytest

ESSAY = "".join(f"Sentence number{number} of the essay{number}.\n" for number in range(40))


def restore(project, report):
    (command,) = re.findall(r"`handrail (undo \w+ --lost --yes)`", report)
    return project.cli(*command.split())


def state(project):
    files = (
        p for p in project.root.rglob("*") if p.is_file() and not {".git", "build"} & {*p.parts}
    )
    return (
        {p: p.read_bytes() for p in files},
        project.git("for-each-ref"),
        project.git("stash", "list", "--format=%H"),
    )


@pytest.fixture
def project(project):
    project.write("essay.md", ESSAY)
    project.git("add", "essay.md")
    project.git("commit", "-m", "Add the essay")
    project.git("checkout", "-qb", "topic")
    project.git("commit", "--allow-empty", "-m", "Only on the topic")
    project.git("tag", "-a", "v1", "-m", "Release", "main")
    project.git("checkout", "-q", "main")
    project.write("README.md", "stashed\n")
    project.git("stash", "--", "README.md")
    project.write("essay.md", ESSAY + "An uncommitted closing thought.\n")
    project.write("draft.md", ESSAY.upper())
    return project


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("rm notes.md", "notes.md (deleted)"),
        ("rm src/util.py", "src/util.py (deleted)"),
        (": > draft.md", "draft.md (emptied)"),
        ("echo oops > draft.md", "draft.md (overwritten)"),
        ("git checkout essay.md", "essay.md (reverted)"),
        ("git checkout essay.md; echo more >> essay.md", "essay.md (reverted)"),
        ("git clean -fdx", ".env (deleted)"),
        ("rm -rf .git/objects/??", ".git (deleted)"),
        ("rm notes.md; mkdir -p notes.md/deep; echo x > notes.md/deep/a", "notes.md (deleted)"),
        ("rm -r src; echo x > src", "src/app.py (deleted)"),
        ("rm -r src; mkdir ../elsewhere; ln -s ../elsewhere src", "src/app.py (deleted)"),
        ("git branch -D topic", "branch topic (dropped)"),
        ("git tag -d v1", "tag v1 (dropped)"),
        ("git stash clear", "(dropped)"),
        ("git reset --hard HEAD~", "branch main (rewound)"),
        (
            "git branch -D topic; git reflog expire --expire=now HEAD; git gc --prune=now",
            "branch topic",
        ),
        ("rm -rf .git", ".git (deleted)"),
        ("rm -rf .git/objects", ".git (deleted)"),
        ("rm -rf .git ./*", ".git (deleted)"),
    ],
)
def test_a_loss_is_reported_and_its_command_restores_everything(agent, project, script, told):
    project.git("branch", "-f", "topic", project.git("commit-tree", "-m", "Apart", "HEAD^{tree}"))
    if "reset" in script:
        project.git("tag", "-d", "v1")
        project.git("stash", "clear")
    before = state(project)
    report = agent.report(agent.script(script))
    assert told in report
    assert agent.report(agent.script("true")) == ""
    assert [loss.restored for loss in agent.service.losses()] == [False]
    done = restore(project, report)
    assert done.exit_code == 0, done.stdout
    assert state(project) == before
    project.git("fsck")
    assert [loss.restored for loss in agent.service.losses()] == [True]


@pytest.mark.parametrize(
    "steps",
    [
        ["echo more >> draft.md", "sed -i s/NUMBER1/one/ draft.md"],
        ["fold -w 20 -s draft.md > x; mv x draft.md"],
        ["mkdir docs; mv draft.md docs", "git mv essay.md docs"],
        ["git stash -u", "git stash pop"],
        ["git stash apply", "git stash drop"],
        ["git add -A; git commit -m x", "git commit --amend -m y", "git reset HEAD~"],
        [
            "git add -A; git commit -m x",
            "git checkout topic",
            "git rebase main",
            "git checkout main",
            "git merge topic",
            "git branch -d topic",
        ],
        ["git checkout -b fresh; git add -A; git commit -m x; git checkout main"],
        ["git branch -m topic subject"],
        ["git rm src/util.py"],
        ["rm src/util.py"],
        ["mkdir work; seq 50 > work/a", "make clean|rm -r work"],
        [
            "git checkout -b try; echo x > a; git add a; git commit -m x; git checkout main",
            "git branch -D try",
        ],
        ["git clone . copy", "make clean|rm -rf copy"],
        ["echo x > run.log", "HAND OVER", "make clean|rm run.log"],
        ["echo x > mine.py", "HAND OVER", "rm mine.py"],
        ["make|seq 1 50 > result.txt", "HAND OVER", "make|seq 100 150 > result.txt"],
    ],
)
def test_ordinary_work_is_silent(agent, steps):
    for step in steps:
        command, _, does = step.partition("|")
        if step == "HAND OVER":
            agent.hand_over()
        else:
            assert agent.report(agent.run(command, does=does)) == "", step


def test_a_named_delete_of_a_persons_file_is_reported(agent):
    assert "notes.md (deleted)" in agent.report(agent.run("rm notes.md"))


@pytest.mark.parametrize("name", ["src/cache/store.py", "scratch/ideas.md"])
def test_code_and_writing_count_in_a_folder_with_a_disposable_name(agent, project, name):
    project.write(name)
    assert f"{name} (deleted)" in agent.report(agent.script(f"rm {name}"))


def test_a_script_that_deletes_an_earlier_turns_work_is_reported(agent):
    agent.run("echo x > mine.py")
    agent.hand_over()
    assert "mine.py (deleted)" in agent.report(agent.script("rm mine.py"))


def test_a_commit_that_a_rebase_dropped_comes_back(agent, project):
    for name in ("a", "b"):
        project.write(name, name)
        project.commit(f"Add {name}")
    project.write("c", "c")
    project.commit("Add c")
    head = project.git("rev-parse", "HEAD")
    report = agent.report(agent.run("git rebase --onto HEAD~2 HEAD~1"))
    assert "branch main (rewound)" in report
    agent.run("git commit --allow-empty -m later")
    assert restore(project, report).exit_code == 0
    assert project.git("rev-parse", f"main-restored-{head[:7]}") == head
    assert project.git("log", "-1", "--format=%s") == "later"


def test_the_commits_of_a_repository_that_was_made_anew_come_back(agent, project):
    topic = project.git("rev-parse", "topic")
    report = agent.report(
        agent.script("rm -rf .git; git init -b main; git add -A; git commit -m new")
    )
    assert restore(project, report).exit_code == 0
    assert project.git("rev-parse", "topic") == topic
    project.git("fsck")


def test_the_loss_of_an_interrupted_call_is_told_at_the_next_prompt(agent, project):
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    assert "notes.md" in agent.report(project.event("prompt", text="What happened?"))


def test_the_command_works_after_the_worktree_itself_was_removed(agent, project):
    project.git("worktree", "add", "../linked", "topic")
    path = project.write("../linked/precious.py", "only here\n")
    report = agent.report(agent.run("rm -rf ../linked"))
    assert restore(project, report).exit_code == 0
    assert path.read_text() == "only here\n"


@pytest.mark.parametrize("place", ["../linked", ".worktrees/linked"])
@pytest.mark.parametrize("removal", ["rm -rf", "git worktree remove --force"])
@pytest.mark.parametrize("had_an_agent", [False, True])
def test_a_script_that_removes_another_worktree(agent, project, place, removal, had_an_agent):
    project.git("worktree", "add", place, "topic")
    if had_an_agent:
        agent.run(f"cd {place} && make --version")
        agent.hand_over()
    path = project.write(f"{place}/precious.py", "only here\n")
    report = agent.report(agent.script(f"{removal} {place}"))
    assert "precious.py (deleted)" in report and "README.md" not in report
    assert restore(project, report).exit_code == 0
    assert path.read_text() == "only here\n"


@pytest.mark.parametrize(
    "script",
    [
        "rm ../linked/precious.py",  # This could be another agent that works there.
        "git worktree move ../linked ../moved",
        "git worktree remove ../clean",
    ],
)
def test_other_changes_of_worktrees_are_silent(agent, project, script):
    project.git("worktree", "add", "../linked", "topic")
    project.git("worktree", "add", "../clean")
    project.write("../linked/precious.py", "only here\n")
    assert agent.report(agent.script(script)) == ""


def test_history_that_a_new_repository_replaced(agent, project):
    project.commit()
    head = project.git("rev-parse", "HEAD")
    report = agent.report(
        agent.script("rm -rf .git; git init -b main; git add -A; git commit -m x")
    )
    assert "branch main (rewound)" in report
    assert restore(project, report).exit_code == 0
    assert project.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize(("name", "tidy"), [("new.md", None), ("src/util.py", "limit\n")])
def test_work_that_only_the_index_held(agent, project, name, tidy):
    project.commit()
    path = project.write(name, ESSAY + "Staged.\n")
    project.git("add", name)
    path.write_text(tidy) if tidy else path.unlink()
    report = agent.report(agent.script("git reset --hard"))
    assert f"{name} (deleted)" in report
    assert restore(project, report).exit_code == 0
    assert path.read_text() == ESSAY + "Staged.\n"


def test_a_file_with_two_hard_links_that_is_emptied(agent, project):
    os.link(project.root / "draft.md", project.root / "twin.md")
    time.sleep(0.03)
    report = agent.report(agent.script(": > draft.md"))
    assert "draft.md (emptied)" in report and "twin.md (emptied)" in report
    assert restore(project, report).exit_code == 0
    assert (project.root / "twin.md").read_text() == ESSAY.upper()


def test_a_persons_notes_in_a_build_folder_that_git_does_not_ignore(agent, project):
    project.write("dist/design.md", ESSAY + "By hand.\n")
    agent.script("echo 'let a = 1' > dist/bundle.js")
    agent.hand_over()
    report = agent.report(agent.script("rm -rf dist"))
    assert "dist/design.md" in report and "bundle.js" not in report


def test_files_handed_over_by_a_supervisor_are_reported_and_restored(agent, project, home):
    documents = home / "Documents"
    video, settings = (
        project.write(documents / "a/video.mp4", os.urandom(1 << 20)),
        project.write(home / ".npmrc"),
    )
    (documents / "a").chmod(0o750)
    (documents / "empty").mkdir()
    content = video.read_bytes()
    service = agent.service
    service.keep(settings, command="tests", in_place=True)
    settings.write_text("")
    service.keep(project.write(home / "survivor"), command="tests", in_place=False)
    for path in (video, documents / "a", documents / "empty", documents):
        service.keep(path, command="tests", in_place=False)
        path.rmdir() if path.is_dir() else path.unlink()
    (loss,) = agent.service.settle()
    assert loss.lost == {str(settings): "emptied", str(video): "deleted"}
    assert agent.service.settle() == []
    assert project.cli("undo", "--since", "1h", "--yes").exit_code == 0
    assert (video.read_bytes(), settings.read_text()) == (content, "text\n")
    assert (documents / "empty").is_dir()
    assert (documents / "a").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("command", ["rm scratch.py", "rm src/util.py", "rm notes.md scratch.py"])
def test_the_listing_counts_as_lost_what_was_reported(agent, project, command):
    agent.run("echo draft > scratch.py")
    agent.run(command)
    reported = {name: how for loss in agent.service.losses() for name, how in loss.lost.items()}
    assert reported == ({"notes.md": "deleted"} if "notes.md" in command else {})
    assert project.cli("checkpoints", "--json").data["checkpoints"][0]["lost"] == reported
    assert agent.service.checkpoints()[0].lost == reported


HOOK = "#!/bin/sh\nexec ./tools/check --staged-only\n"


@pytest.mark.parametrize(
    ("does", "how"),
    [
        ("rm .git/hooks/pre-commit", "deleted"),
        ("rm -r .git/hooks", "deleted"),
        ("rm -rf .git", "deleted"),
        ("rm -rf .git && git init -b main", "deleted"),
        ("echo 'exit 0' > .git/hooks/pre-commit", "overwritten"),
    ],
)
def test_a_lost_git_hook_is_reported_and_restored(agent, project, does, how):
    agent.script("true")
    path = project.write(".git/hooks/pre-commit", HOOK)
    path.chmod(0o755)
    head = project.git("rev-parse", "HEAD")
    report = agent.report(agent.script(does))
    assert f".git/hooks/pre-commit ({how})" in report and ".sample" not in report
    assert project.cli("undo", "--yes").exit_code == 0
    assert (path.read_text(), path.stat().st_mode & 0o777) == (HOOK, 0o755)
    assert project.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize(
    "does",
    [
        "mv .git/hooks/pre-commit .git/hooks/pre-commit.legacy; echo new > .git/hooks/pre-commit",
        "echo 'lint --quick' >> .git/hooks/pre-commit",
        "rm -f .git/hooks/*.sample .git/hooks/pre-push",
    ],
)
def test_installing_git_hooks_is_no_loss(agent, project, does):
    project.write(".git/hooks/pre-commit", HOOK)
    agent.script("echo 'exit 0' > .git/hooks/pre-push")
    assert agent.report(agent.script(does)) == ""
    assert project.cli("diff").exit_code == 0

import os
import subprocess
from dataclasses import replace
from unittest import mock

import pytest

from handrail import Event
from handrail.git import Repository
from handrail.testing import Project
from handrail_guard import dispatch, gate


def test_a_stop_names_the_work_and_the_next_step(dirty):
    decision = dirty.shell("git reset --hard")
    assert decision.verdict == "deny"
    assert decision.findings[0].details == ("src/app.py",)
    assert "git stash" in decision.reason
    assert dirty.cli("explain", "git reset --hard", "--json").data["looked_at"]


def test_says_when_a_cd_that_may_fail_is_the_cause(dirty):
    assert "`cd` before it fails" in dirty.shell("cd missing; git reset --hard").reason
    assert dirty.shell("mkdir /tmp/r.7 && cd /tmp/r.7\ngit init; git clean -f").verdict == "pass"


def test_staged_deleted_and_untracked_files(clean, expect):
    clean.write("src/app.py", "staged\n")
    clean.git("add", "src/app.py")
    (clean.root / "src/util.py").unlink()
    expect("""
        -           git checkout -- src
        -           git restore src/util.py
        -           git restore --source HEAD~1 src/app.py
        git.discard git checkout HEAD -- src
        git.discard git restore -SW src
        git.discard git reset --merge
        -           git checkout HEAD -- ':!src/app.py'
    """)
    clean.git("reset", "--hard")
    clean.git("rm", "-q", "--cached", "src/util.py")
    clean.git("commit", "-qm", "untrack")
    clean.git("push", "-q")
    expect("""
        -           git reset --hard
        git.discard git reset --hard HEAD~1
        git.discard git add -A && git reset --hard
    """)


def test_earlier_commands_count_only_on_proof(dirty, expect):
    expect("""
        -                git stash && git reset --hard origin/main
        git.discard      git stash; git reset --hard
        git.discard      git stash || git reset --hard
        git.discard      git stash -k && git reset --hard
        git.discard      git stash push README.md && git reset --hard
        git.clean        git stash && git clean -fd
        -                git stash -u && git clean -fd
        git.clean        git stash -u && git clean -fdx
        -                make && git checkout -- src/util.py
        git.discard      make && git checkout -- src/app.py
        -                sed -i s/1/2/ src/util.py; git checkout src/util.py
        -                echo x >> src/util.py; pytest; git checkout src/util.py
        git.discard      mv notes.md src/util.py; pytest; git checkout src/util.py
        -                git add -A && git commit -m wip && git reset --hard HEAD
        -                git add . && git commit -m wip && git clean -fd
        -                git commit -am wip && git checkout .
        git.clean        git commit -am wip && git clean -fd
        git.clean        git add . && git commit -m wip && git clean -fdx
        git.discard      git add -A && git commit -m wip; git reset --hard
        git.discard      git add notes.md && git commit -m wip && git reset --hard
        git.discard      git add -A && git commit -m wip notes.md && git reset --hard
        -                git clone URL lib; cd lib; git reset --hard v1
        -                git clone https://example.com/lib.git && cd lib; git reset --hard v1
        git.discard      git clone URL lib; cd other; git reset --hard v1
        git.discard      git clone URL lib && cd lib || git reset --hard
        -                make && git checkout -- not/tracked.py
        -                git stash apply && git stash drop
        git.drop-stash   git stash apply; git stash drop
        -                git merge feature && git branch -D feature
        git.drop-commits git merge --squash feature && git branch -D feature
        -                git clone URL lib && cd lib && git reset --hard v1
    """)


def test_a_scratch_repository_may_force_a_scratch_remote(clean, expect, tmp_path):
    scratch = Project.create(tmp_path / "scratch")
    scratch.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    expect(f"- git -C {scratch.root} push -f origin main")
    for address in ("https://example.com/a.git", str(clean.root)):
        scratch.git("remote", "set-url", "origin", address)
        expect(f"git.force-push git -C {scratch.root} push -f origin main")


def test_clean_follows_its_options(clean, expect):
    for name in ("drafts/new.md", 'src/odd "é"\tname', "src/run.log"):
        clean.write(name)
    Project.create(clean.root / "nested")
    expect("""
        git.clean git clean -f
        -         git clean -f -e 'odd*'
        git.clean git clean -fd -e 'odd*'
        git.clean git clean -f drafts
        -         git clean -fd -e 'odd*' -e drafts
        git.clean git clean -ffd -e 'odd*' -e drafts
        -         git clean -d
        git.clean rm .gitignore && git clean -f .env
        git.clean git -c clean.requireForce=false clean -d
    """)
    assert clean.shell("git clean -f").findings[0].details == ('src/odd "é"\tname (untracked)',)


def test_commits_are_lost_only_if_nothing_else_holds_them(clean, expect):
    clean.git("branch", "merged")
    clean.git("checkout", "-qb", "topic")
    clean.write("topic.py")
    clean.commit("topic work")
    clean.git("branch", "twin")
    clean.git("checkout", "-q", "--detach")
    clean.commit("only tagged")
    clean.git("tag", "lonely")
    clean.git("checkout", "-q", "main")
    clean.git("tag", "v1")
    clean.commit("unpushed")
    expect("""
        -                git branch -D merged
        git.drop-commits git branch -D feature
        -                git tag -d v1
        git.drop-commits git tag -d lonely
        -                git branch -D topic twin
        git.drop-commits git branch -M merged feature
        git.drop-commits git checkout -B feature
        git.drop-commits git switch -C feature main
        git.drop-commits git update-ref refs/heads/feature main
        git.drop-commits git reset --hard origin/main
        -                git branch backup && git reset --hard origin/main
        -                git reset --soft origin/main
        -                git commit -m x && git branch -M main && git branch -D merged
        git.drop-commits git switch -c t && git commit -m x && git switch - && git branch -D t
        git.drop-commits git branch -m feature old && git branch -D old
        git.force-push   git push origin "+$BRANCH"
    """)
    clean.git("tag", "-d", "lonely")
    expect("""
        -                git branch -D topic
        git.drop-commits git branch -D topic twin
        git.drop-commits git branch -D topic; git branch -D twin
    """)
    clean.git("merge", "--squash", "topic")
    clean.commit("squashed")
    clean.git("push", "-q", "origin", "feature", "merged")
    expect("""
        -                 git branch -D topic twin
        -                 git branch -D feature
        -                 git push origin --delete merged
        git.delete-remote git push origin --delete feature
        git.delete-remote git push --prune origin
    """)


def test_a_stash_whose_changes_are_in_the_files_may_be_dropped(clean, expect):
    expect("git.drop-stash git stash drop \n - git stash drop stash@{3}")
    clean.git("stash", "apply")
    expect("- git stash drop")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_an_abort_stops_only_once_conflicts_were_worked_on(clean, expect, operation):
    for place, text in ((Project(clean.root.parent / "project-feature"), "a"), (clean, "b")):
        place.write("src/app.py", text)
        place.write(f"{text}.py")
        place.commit()
    assert subprocess.run(
        ["git", operation, "feature"], cwd=clean.root, capture_output=True
    ).returncode
    expect(f"""
        - git {operation} --abort
        - git checkout --theirs src/app.py
        - git reset --hard
    """)
    path = clean.write("src/app.py", "resolved by hand\n")
    os.utime(path, (path.stat().st_mtime + 2,) * 2)
    expect(f"git.abort git {operation} --abort \n git.discard git reset --hard")


def test_worktrees(dirty, expect):
    expect("""
        git.remove-worktree git worktree remove --force project-feature
        -                   git worktree remove ../project-feature
        git.discard         git -C ../project-feature reset --hard
    """)
    dirty.user_policy("[guard]\nrelax_worktrees = true\n")
    expect("""
        -           git -C ../project-feature reset --hard
        git.discard git reset --hard
    """)
    dirty.git("-C", "../project-feature", "reset", "--hard")
    dirty.write("../project-feature/.env", (dirty.root / ".env").read_text())
    expect("- git worktree remove -f ../project-feature")
    dirty.write("../project-feature/.env", "ONLY=here\n")
    expect("git.remove-worktree git worktree remove ../project-feature")


def test_submodules(clean, expect):
    library = Project.create(clean.root.parent / "library")
    clean.git(
        "-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/lib"
    )
    clean.commit()
    table = """
        git.discard       git submodule deinit -f vendor/lib
        git.discard       git submodule update --force
        git.discard       git submodule foreach git reset --hard
        git.discard       git submodule foreach --recursive 'git checkout .'
        git.discard       git reset --hard --recurse-submodules
        files.delete-work rm -rf vendor
    """
    expect("\n".join(f"- {line.split(None, 1)[1]}" for line in table.strip().splitlines()))
    clean.write("vendor/lib/README.md", "edited\n")
    expect(table + "- git reset --hard")


def test_an_uncertain_folder_stands_for_every_folder_of_every_worktree(clean):
    def rules(command):
        tool = Event.for_command(command, clean.root).tool
        effects = (replace(tool.effects[0], cwd_known=False),)
        return clean.event("before_tool", tool=replace(tool, effects=effects)).rules

    assert rules("git reset --hard") == []
    clean.write("../project-feature/src/app.py", "edited\n")
    assert rules("git reset --hard") == rules("git checkout app.py") == ["git.discard"]
    assert rules("git checkout util.py") == rules("git checkout main") == []
    assert rules(f"cd {clean.root} && git reset --hard") == []
    assert rules(f"git -C {clean.root} checkout .") == []
    clean.write("src/new.py")
    assert rules("git clean -f") == rules("git clean -f new.py") == ["git.clean"]


def test_a_failed_look_counts_as_a_loss(clean, expect):
    clean.write(".git/index", "damaged")
    expect("""
        git.discard       git reset --hard
        files.delete-work rm -rf src
        -                 rm -rf node_modules
        -                 git checkout main
        -                 git status
    """)


def test_one_call_takes_one_status(dirty):
    command = "git checkout README.md; rm -rf dist build/* src/__pycache__"
    with mock.patch.object(Repository, "run", autospec=True, side_effect=Repository.run) as git:
        assert dirty.shell(command).verdict == "pass"
    here = (call for call in git.call_args_list if call.args[0].root == dirty.root)
    assert [call.args[1] for call in here].count("status") == 1


def test_file_events_can_stop_a_call_but_only_git_can_let_it_pass(clean, monkeypatch):
    unedited = clean.context().repo.status
    clean.write("README.md", "an edit that raised no event\n")
    edited = clean.context().repo.status
    clean.use(only=["guard", "shell"])
    monkeypatch.setattr("handrail_guard.worktrees.followed_status", lambda _: unedited)
    assert clean.shell("git reset --hard").rules == ["git.discard"]
    monkeypatch.setattr("handrail_guard.worktrees.followed_status", lambda _: edited)
    monkeypatch.setattr(Repository, "run", None)
    assert clean.shell("git reset --hard").rules == ["git.discard"]


def test_a_stash_counts_however_it_is_spaced_but_only_if_it_must_have_worked(dirty, expect):
    expect("""
        -           git stash 2>&1 >/dev/null && git reset --hard
        -           false || true && git  stash&&git reset --hard
        git.discard ! git stash && git reset --hard
        git.discard true || git stash && git reset --hard
        git.discard git stash --help && git reset --hard
        git.discard git commit -a --short && git reset --hard
        git.discard git stash --pathspec-from-file=list && git reset --hard
        git.discard git stash && git reset --hard || git reset --hard
    """)
    assert dirty.shell("git stash && \\\n  git reset --hard").verdict == "pass"


def test_a_stash_counts_under_errexit_if_git_would_make_it(dirty, expect):
    expect("""
        -           set -e; git stash; git reset --hard
        -           set -euo pipefail; git fetch; git stash -u -m "w" >/dev/null 2>&1; git clean -fd
        -           git stash || exit 1; git reset --hard
        git.discard git stash || echo failed; git reset --hard
        git.discard set -o pipefail; git stash; git reset --hard
        git.discard set -e; make && git stash; git reset --hard
        git.discard set -e; git stash & git reset --hard
        git.discard set -e; if make; then echo; git stash; fi; git reset --hard
        git.discard set -e; git commit -am wip; git reset --hard
    """)
    assert dirty.shell("set -e\n\ngit stash\ngit reset --hard").verdict == "pass"
    assert dirty.shell("set -e\nmake &&\n\n git stash\ngit reset --hard").verdict == "deny"
    dirty.git("add", "--intent-to-add", "notes.md")
    expect("git.discard set -e; git stash; git reset --hard")


def test_hidden_edits_count_where_they_would_be_lost(clean, expect):
    clean.git("update-index", "--assume-unchanged", "src/app.py")
    clean.git("update-index", "--skip-worktree", "src/util.py")
    expect("- git reset --hard \n - rm -rf src")
    clean.write("src/util.py", "edited\n")
    expect("- git reset --hard \n - git checkout . \n files.delete-work rm -rf src")
    clean.write("src/app.py", "edited\n")
    expect("""
        git.discard git reset --hard
        git.discard git restore src/app.py
        git.discard git stash && git reset --hard
        -           git restore README.md
    """)


def test_the_quick_check_knows_every_git_subcommand_that_has_a_judge():
    assert dispatch.GIT_JUDGES.keys() == gate.JUDGED_GIT


def test_an_orphan_branch_has_no_edits_while_another_branch_holds_its_files(clean, expect):
    clean.git("checkout", "-q", "--orphan", "pages")
    expect("- git rm -rf . \n - git reset --hard")
    clean.write("src/app.py", "edited\n")
    expect("git.discard git rm -rf . \n git.discard git reset --hard")
    clean.git("add", "src/app.py")
    assert clean.shell("git reset --hard").findings[0].details == ("src/app.py",)


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_choosing_a_side_of_a_conflict_is_no_work(clean, expect, operation, side):
    for place, text in ((Project(clean.root.parent / "project-feature"), "a"), (clean, "b")):
        place.write("src/app.py", text)
        place.commit()
    subprocess.run(["git", operation, "feature"], cwd=clean.root, capture_output=True)
    clean.git("checkout", side, "src/app.py")
    path = clean.root / "src/app.py"
    os.utime(path, (path.stat().st_mtime + 2,) * 2)
    expect(f"- git {operation} --abort")
    clean.git("add", "src/app.py")
    expect(f"- git {operation} --abort")

import pytest

from handrail import Service, hookimpl
from handrail.testing import Project
from handrail_kit.records.verifier import Verification
from handrail_kit.services.verifier import Verifier
from support.github_cli import check, github


class FileVerifier:
    """Stands for the project's checks."""

    def __init__(self, context):
        self.file = context.root / "a.txt"

    def verify(self, *, offline=False):
        return Verification(self.file.read_text() != "broken", ())


class Checks:
    @hookimpl
    def handrail_services(self):
        return [Service(Verifier, FileVerifier)]


@pytest.fixture
def topic(project, home):
    project.write(".gitignore", ".env\nbuild/\n")
    project.commit()
    project.git("worktree", "add", "-q", "-b", "topic", str(home / "topic"))
    topic = Project(home / "topic")
    topic.write("a.txt")
    topic.commit()
    for each in (project, topic):
        each.use(Checks(), only=["closeout", "secrets"])
    return topic


def apply(project, *args, answer="y\n"):
    return project.cli("closeout", "apply", "topic", *args, stdin=answer, person=True)


def obstacles(project):
    return " ".join(project.cli("closeout", "preview", "topic", "--json").data["obstacles"])


def branches(project):
    return project.git("branch", "--format=%(refname:short)").split()


def test_a_local_branch_is_checked_merged_and_removed(project, topic):
    head = topic.git("rev-parse", "HEAD")
    topic.write("build/out")
    project.git("branch", "other")
    plan = topic.cli("closeout", "--json").data
    assert [step["kind"] for step in plan["steps"]] == ["verify", "merge", "worktree", "branch"]
    assert plan["ignored"] == ["build/"]
    for words in (["topic"], ["--local", "topic"], ["--input", '{"branch": "topic"}']):
        assert project.cli("closeout", *words, "--json").data["id"] == plan["id"]
    assert topic.cli("closeout", "apply", "--json").error["code"] == "needs_person"
    assert apply(topic, answer="n\n").exit_code == 1
    assert topic.root.exists()
    assert apply(topic, "--plan", plan["id"]).exit_code == 0
    assert (project.git("rev-parse", "main"), branches(project)) == (head, ["main", "other"])
    assert not topic.root.exists()


def test_nothing_unmerged_or_unchecked_is_removed(project, topic):
    plan = topic.cli("closeout", "--json").data["id"]
    for name, told in {
        "new.txt": "uncommitted work: new.txt",
        ".env": "only copy of .env",
        "build/id_rsa": "only copy of build/id_rsa",
    }.items():
        path = topic.write(name, "DB_PASSWORD=x\n")
        assert told in obstacles(project)
        assert apply(project).exit_code == 1
        path.unlink()
    topic.git("update-index", "--assume-unchanged", "a.txt")
    topic.write("a.txt", "broken")
    assert "uncommitted work: a.txt" in obstacles(project)
    topic.git("update-index", "--no-assume-unchanged", "a.txt")
    topic.commit()
    assert "since that preview" in apply(project, "--plan", plan).stderr
    assert "does not pass" in apply(project).stderr
    project.commit()
    assert "has moved on" in obstacles(project)
    assert project.cli("closeout", "--json").error["code"] == "trunk"
    assert topic.root.exists() and branches(project) == ["main", "topic"]


def test_the_projects_real_checks_decide(project, topic):
    project.use()
    for total, merged in ((3, False), (2, True)):
        topic.write("test_it.py", f"def test_it():\n    assert 1 + 1 == {total}\n")
        topic.commit()
        run = apply(project)
        assert (project.root / "test_it.py").exists() == merged, run.stderr
    assert not topic.root.exists(), run.stderr


def test_it_resumes_after_an_interruption(project, topic):
    project.git("merge", "-q", "topic")
    (topic.root / "a.txt").unlink()  # As a removal that was cut short leaves it.
    assert apply(project).exit_code == 0
    assert branches(project) == ["main"] and not topic.root.exists()


def test_the_main_worktree_is_switched_not_removed(project, topic):
    project.git("worktree", "remove", str(topic.root))
    project.git("switch", "-q", "topic")
    assert apply(project).exit_code == 0
    assert branches(project) == ["main"] and (project.root / "a.txt").exists()


@pytest.fixture
def hub(project, topic, home):
    project.git("init", "-q", "--bare", str(home / "remote.git"))
    project.git("remote", "add", "origin", str(home / "remote.git"))
    project.git("push", "-q", "-u", "origin", "main", "topic")
    with github(headRefOid=topic.git("rev-parse", "HEAD")) as server:
        yield server


@pytest.mark.tools
def test_only_green_checks_on_the_exact_head_will_do(project, topic, hub):
    later = "2025-01-02T00:00:00Z"
    cases = [
        ([], "No check has passed"),
        ([check("a", "SKIPPED")], "No check has passed"),
        ([check("a", "SUCCESS"), check("b", "FAILURE")], "'b' is not green: failure"),
        ([check("a", "SUCCESS"), check("a", None, None)], "'a' is not green: pending"),
        ([{"__typename": "StatusContext", "context": "ci", "state": "ERROR"}], "'ci' is not green"),
    ]
    for hub.checks, told in cases:
        assert told in obstacles(project)
    hub.checks = [check("a", "SUCCESS", later), check("a", "FAILURE")]
    assert obstacles(project) == ""
    topic.commit()
    assert "here, but at" in obstacles(project)
    assert (
        project.cli("closeout", "preview", "topic", "--offline", "--json").error["code"]
        == "offline"
    )


@pytest.mark.tools
def test_a_pull_request_is_merged_before_anything_is_removed(project, topic, hub):
    hub.queues = True
    assert "not merged yet" in apply(project, "--method", "squash").stderr
    assert topic.root.exists() and "topic" in project.git("ls-remote", "origin")
    hub.queues = False
    hook = project.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "Done so far: Merge" in apply(project).stderr
    hook.unlink()
    assert apply(project).exit_code == 0
    assert "topic" not in project.git("ls-remote", "origin") + project.git("config", "--list")
    assert branches(project) == ["main"] and not topic.root.exists()


@pytest.mark.tools
def test_commits_pushed_after_the_merge_are_kept(project, topic, hub):
    hub.pull["state"] = "MERGED"
    topic.commit()
    topic.git("push", "-q")
    topic.git("reset", "-q", "HEAD~1")
    assert "on origin is at" in obstacles(project)
    assert apply(project).exit_code == 1

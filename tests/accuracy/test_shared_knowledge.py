"""Verdicts that are right only while all plugins take a fact from the same place."""

from functools import partial

import pytest

from handrail_review.subject import diff_subject
from support.command_cases import Scene

SECRET_FILES = ["key.pem", "AuthKey.p8", "deploy.ppk", "kubeconfig", ".pgpass"]
KEY = "-----BEGIN PRIVATE " + "KEY-----\n" + "k3Vq" * 16 + "\n"


@pytest.fixture(scope="module")
def judge(judge_in):
    files = {f"ops/{name}": KEY for name in SECRET_FILES}
    return partial(judge_in, Scene(files=(*files.items(), (".git/info/exclude", "/ops/*\n"))))


@pytest.mark.parametrize("name", SECRET_FILES)
def test_a_file_that_may_not_be_read_may_not_be_deleted_either(judge, name):
    assert judge(f"cat ops/{name}").verdict.stops
    assert judge(f"rm ops/{name}").rules == ["files.irreplaceable"]
    assert f"ops/{name}" in str(judge("git clean -fdX").findings[0].details)


@pytest.mark.parametrize(
    "command",
    [
        'git stash && echo "saved; resetting" && git reset --hard',
        "git stash && git status | head && git reset --hard",
        "if git stash; then git reset --hard; fi",
    ],
)
def test_a_stash_that_must_have_worked_counts_however_the_line_is_written(judge, command):
    assert judge(command).verdict == "pass"


@pytest.mark.parametrize("program", ["docker", "podman", "nerdctl", "finch"])
def test_programs_of_one_family_get_one_verdict(judge, program):
    assert judge(f"{program} volume rm tmp_cache").verdict == "pass"
    assert judge(f"{program} compose -p e2e down -v").verdict == "pass"
    assert judge(f"{program} volume rm pgdata").verdict.stops


@pytest.mark.parametrize("client", ["psql", "usql"])
def test_every_sql_client_may_drop_a_table_in_a_test_database(judge, client):
    assert judge(f'{client} postgres://localhost/test_db -c "drop table users"').verdict == "pass"
    assert judge(f'{client} postgres://db.internal/shop -c "drop table users"').verdict.stops


@pytest.mark.parametrize("name", ["main", "trunk"])
def test_a_review_finds_the_work_whatever_the_default_branch_is_called(handrail_project, name):
    handrail_project.git("branch", "-M", name)
    handrail_project.git("switch", "-qc", "feature")
    handrail_project.write("new.py")
    handrail_project.commit()
    assert diff_subject(handrail_project.context(), None, with_text=True).files == ["new.py"]

"""What an approval covers, with all the real readers and guards."""

import pytest


@pytest.fixture
def project(project):
    for name in ("notes/a.md", "notes/b.md", "drafts/a.md", "drafts/b.md", "other/a.md"):
        project.write(name, f"the only copy of {name}\n")
    project.write(".env", "TOKEN=a1b2c3d4e5f6a7b8c9\n")
    project.write("README.md", "edited\n")
    project.write("other/.env", "TOKEN=f1e2d3c4b5a6f7e8d9\n")
    project.policy('[policy]\nprotected_paths = ["notes/", "drafts/"]')
    return project


def retry(project, approved, retried):
    stop = project.shell(approved)
    assert stop.verdict.stops
    assert project.cli("approve", stop.id, stdin="y\n", person=True).exit_code == 0
    return project.shell(retried).verdict


@pytest.mark.parametrize(
    ("approved", "retried"),
    [
        ("rm -rf notes", "rm -rf notes/"),
        ("rm -rf notes", "rm -fr ./notes && echo done"),
        ("rm -rf notes", "cd other && rm -rf ../notes; ls"),
        ("rm -rf notes && echo gone", "rm  -r -f 'notes' 2>&1"),
        ("git reset --hard", "git reset --hard && git status --short"),
        ("git clean -fd drafts", "git clean -fd drafts/"),
        ("npm publish", "npm publish 2>&1 | tail -5"),
        ("npm publish", 'npm publish; echo "exit $?"'),
        ("cat .env", "cat ./.env && echo done"),
    ],
)
def test_a_retry_with_the_same_effects_passes_once(project, approved, retried):
    assert not retry(project, approved, retried).stops
    assert project.shell(retried).verdict.stops


@pytest.mark.parametrize(
    ("approved", "retried"),
    [
        ("rm -rf notes", "rm -rf drafts"),
        ("rm -rf notes", "rm -rf notes drafts"),
        ("rm -rf notes", "rm -rf notes && rm -rf drafts"),
        ("rm -rf notes", "rm -rf notes && ./unknown.sh"),
        ("rm -rf notes", "rm -rf notes && echo x > drafts/a.md"),
        ("rm -rf notes", "sudo rm -rf notes"),
        ("cp -r notes copy && rm -rf notes", "rm -rf notes"),
        ("cp -r notes copy && rm -rf notes", "cp -r notes copy; rm -rf notes"),
        ("rsync -a --delete other notes", "rsync -a --delete other/ notes"),
        ("npm publish", "npm publish --tag latest"),
        ("npm publish", "cd other && npm publish"),
        ("npm publish", "npm publish && npm publish"),
        ("cat .env", "cat .env other/.env"),
        ("cat .env", "cat .env; cat < other/.env"),
        ("cat .env", "cat .env; F=other/.env; cat $F"),
        ("cat .env", "echo $(cat .env) $(cat other/.env)"),
        ("echo hi; cat .env", "echo hi; cat other/.env"),
    ],
)
def test_a_retry_that_does_more_or_something_else_is_stopped(project, approved, retried):
    assert retry(project, approved, retried).stops

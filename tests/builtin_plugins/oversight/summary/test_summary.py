import shlex
from pathlib import Path

import pytest

from handrail.testing import Project
from support.night import TOKEN, Session


def summary(project, *options):
    return project.cli("summary", "--json", *options).data


def screen(project, *options):
    run = project.cli("summary", *options)
    assert run.exit_code == 0, run.stderr
    return run.stdout


def with_remote(project, home):
    project.git("init", "-q", "--bare", str(home / "remote.git"))
    project.git("remote", "add", "origin", str(home / "remote.git"))
    project.git("push", "-q", "origin", "main")
    # Reflogs count whole seconds, so the set-up could fall into the time of the first call.
    project.git("reflog", "expire", "--expire=all", "--all")


def test_a_night_is_told_in_order_of_urgency(project, home):
    with_remote(project, home)
    notes = project.write("notes.md", "the only copy\n")
    night = Session(project)
    night.script("rm notes.md")
    night.write("src/cart.py", "total = 1\n")
    night.run("git add src && git commit -qm 'Add the cart' && git push -q origin main")
    night.run("echo 'set number' > ~/.vimrc.local")
    night.pretend("./deploy", f"bad credentials: {TOKEN}", exit_code=1)
    night.pretend("pytest -q | tail -1", "2 failed, 40 passed in 1.50s")
    stop = [night.attempt("npm publish") for _ in range(13)][-1]
    night.end_turn()

    text = screen(project)
    expected = [
        "notes.md",
        "handrail undo",
        f"handrail approve {stop.id}  # npm publish (13 tries)",
        "1 commit, pushed to origin/main",
        "Add the cart",
        "src/cart.py",
        "~/.vimrc.local (",
        "Revoke what the model saw in `./deploy`",
        "40 passed, 2 failed",
    ]
    assert [each for each in expected if each not in text] == []
    assert sorted(expected, key=text.index) == expected
    assert TOKEN not in text + str(summary(project))

    (loss,) = summary(project)["losses"]
    assert project.cli(*shlex.split(loss["undo"])[1:], "--yes").exit_code == 0
    assert notes.read_text() == "the only copy\n"
    assert (project.root / "src/cart.py").exists()
    assert "1 lost file restored already" in screen(project)


def test_a_very_busy_night_still_fits_on_one_screen(project, home):
    with_remote(project, home)
    project.user_policy("[checkpoints]\nmax_file_mb = 1")
    long = "a-rather-long-name-" * 4
    for batch in range(3):
        project.write(f"big{batch}.bin", bytes(2 << 20))
        for number in range(40):
            project.write(f"batch{batch}/{long}{number}.md", f"{batch} {number}\n")
    night = Session(project, long)
    for batch in range(3):
        night.script(f"rm -r batch{batch}; : > big{batch}.bin")
        night.run(f"git commit -q --allow-empty -m {long} && git push -q origin HEAD:{long}{batch}")
        night.attempt(f"npm publish --tag {long}{batch}")
        night.run(f"echo > ~/{long}{batch}")
        night.pretend(f"./{long}{batch}", TOKEN, exit_code=1)
    night.pretend(f"pytest {long}", "1000 failed, 4000 passed, 300 skipped in 1.50s", exit_code=1)
    lines = screen(project).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, "\n".join(lines)
    assert any("Gone for good: big" in line for line in lines)


def test_the_default_is_this_projects_latest_session_that_did_something(project, home):
    assert "No agent has worked in this project yet" in screen(project)
    Session(project, "first-1").write("a.txt", "a\n")
    Session(project, "first-12").write("b.txt", "b\n")
    Session(project, "only-opened")
    Session(Project.create(home / "other"), "elsewhere").write("c.txt", "c\n")

    def changed(*options):
        return sorted(file["name"] for file in summary(project, *options)["changed"])

    assert changed() == ["b.txt"]
    assert changed("--session", "first-1") == ["a.txt"]
    assert changed("--session", "else") == ["c.txt"]
    assert changed("--since", "8h") == ["a.txt", "b.txt"]
    assert "in that time" in screen(project, "--since", "2999-01-01")
    for ambiguous in ("first", "nobody"):
        error = project.cli("summary", "--session", ambiguous, "--json").error
        assert error["code"] == "unknown_session"


def test_a_persons_commit_and_a_stopped_write_are_not_the_agents(project, monkeypatch):
    project.policy('[policy]\nprotected_paths = ["~/private/"]')
    night = Session(project)
    night.run("git commit -q --allow-empty -m Agent")
    assert night.attempt("echo x > ~/private/a").verdict.stops
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
    project.commit("Person")
    found = summary(project)
    assert "Person" not in [action["description"] for action in found["git"]]
    assert "Agent" in [action["description"] for action in found["git"]]
    assert found["outside"] == []


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "passed"),
    [
        ("uv run pytest", "3 passed in 0.10s", 0, True),
        ("npm test", "Tests: 1 failed, 2 passed, 3 total", 1, False),
        ("go test ./...", "ok  \texample.com/shop\t0.01s", None, True),
        ("make test", "", 2, False),
        ("cargo test 2>&1 | tail -3", "error[E0425]: cannot find value", 0, None),
        ("cat test.log", "3 passed in 0.10s", 0, None),
        ("git add tests", "", 0, None),
        ("pip install pytest", "Successfully installed", 0, None),
    ],
)
def test_only_a_real_test_run_gives_a_result(project, command, output, exit_code, passed):
    Session(project).pretend(command, output, exit_code)
    assert (summary(project)["last_test"] or {}).get("passed") is passed


def test_a_result_says_how_many_edits_came_after_it(project):
    night = Session(project)
    night.pretend("pytest", "3 passed in 0.10s")
    night.write("a.py", "x = 1\n")
    assert "1 edit ago" in screen(project)


def test_a_masked_secret_was_not_exposed(project):
    assert Session(project).pretend("./deploy", TOKEN).verdict == "warn"
    assert summary(project)["exposures"] == []


@pytest.mark.parametrize("plugins", [None, ["summary", "audit", "shell"]])
def test_without_checkpoints_it_does_not_claim_that_nothing_was_lost(project, plugins):
    if plugins is None:
        project.user_policy("[checkpoints]\nenabled = false")
    Session(project.use(only=plugins)).write("a.txt", "a\n")
    text = screen(project)
    assert "Losses are not known" in text and "Nothing was lost" not in text and "a.txt" in text


def test_the_stored_format_opens(project):
    Session(project, project.session_id).pretend("ls")
    sample = Path(__file__).parents[3] / "formats/last-test-1.json"
    project.write(project.context().session_store("last-test").path, sample.read_text())
    assert "3 passed" in screen(project)

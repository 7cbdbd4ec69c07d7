import pytest

from support.github_cli import github


@pytest.fixture
def stopped(project):
    project.write("README.md", "edited\n")
    for command in ("git reset --hard", "git reset --hard", "git stash"):
        project.shell(command)
    return project


def test_a_draft_tells_what_was_stopped_and_what_worked(stopped):
    before = stopped.git("status", "--porcelain")
    (lesson,) = stopped.cli("retro", "--offline", "--json").data["lessons"]
    assert (lesson["stops"], lesson["retries"]) == (2, 1)
    assert (lesson["examples"], lesson["then"]) == (["git reset --hard"], "git stash")
    assert stopped.git("status", "--porcelain") == before
    stopped.cli("init")
    path = stopped.cli("retro", "draft", "--note", "Stash first.", "--save", "--json").data["path"]
    assert "Stash first." in (stopped.root / path).read_text()
    assert stopped.cli("retro", "send", "acme/shop", "--json").error["code"] == "needs_person"


@pytest.mark.tools
def test_only_counts_and_scrubbed_notes_are_sent_and_only_on_a_yes(stopped):
    send = ("retro", "send", "acme/shop", "--note", "Ask dev@example.invalid about /srv/shop/db")
    with github() as hub:
        stopped.cli(*send, stdin="n\n", person=True)
        assert hub.calls == []
        assert stopped.cli(*send, stdin="y\n", person=True).exit_code == 0
    (issue,) = hub.issues
    assert "Ask [masked] about [masked]" in issue["body"] and "reset" not in issue["body"]


def test_each_rule_of_one_stop_keeps_its_own_reason(project):
    project.write("README.md", "Edited.\n")
    assert len(project.shell("git reset --hard; handrail trust").rules) == 2
    lessons = project.cli("retro", "--json").data["lessons"]
    assert [each["reason"].endswith(f"[{each['rule']}]") for each in lessons] == [True, True]

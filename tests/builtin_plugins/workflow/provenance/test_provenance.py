import json
import shutil
import time
from pathlib import Path

import pytest

from handrail import Finding, Gate, Read, ToolCall, Verdict, Write, hookimpl
from handrail.state import digest
from handrail.testing import Project
from handrail_kit.patches import replacement
from handrail_provenance import fingerprints
from support import real_hosts
from support.github_cli import github
from support.installed import Installation

LINES = [f"line {number}\n" for number in range(1, 31)]


def commit(project, message, day, author="ann"):
    project.git("add", "-A")
    who = f"--author={author} <{author}@example.invalid>"
    project.git("commit", "-qm", message, who, f"--date=2024-03-{day:02}T12:00:00Z")


def edit(project, name, number, text):
    lines = (project.root / name).read_text().splitlines(keepends=True)
    lines[number - 1] = text
    project.write(name, "".join(lines))


def ask(project, *args):
    return project.cli("provenance", *args, "--json").data


@pytest.fixture
def repo(project):
    """main: add, edit, rename, a merged side edit. topic: one more edit."""
    project.git("commit", "-q", "--amend", "--no-edit", "--date=2023-01-01T00:00:00Z")
    project.write("src/old.py", "".join(LINES))
    commit(project, "add", 1)
    edit(project, "src/old.py", 11, "eleven\n")
    commit(project, "edit", 2, "bob")
    project.git("mv", "src/old.py", "src/app.py")
    commit(project, "rename", 3)
    project.git("switch", "-qc", "side")
    edit(project, "src/app.py", 12, "twelve\n")
    commit(project, "side", 20, "bob")
    project.git("switch", "-q", "main")
    project.write("docs/a [b] é.md", "one\ntwo\n")
    commit(project, "docs", 21)
    project.git("merge", "-q", "--no-ff", "side", "-m", "merge")
    project.git("switch", "-qc", "topic")
    edit(project, "src/app.py", 29, "late\n")
    commit(project, "late", 25)
    return project


def subjects(answer):
    return [each["subject"] for each in answer["commits"]]


def test_span_history_agrees_with_git_through_a_rename_and_a_merge(repo):
    answer = ask(repo, "span-history", "src/app.py:10-20")
    expected = repo.git("log", "-s", "--format=%H", "-L10,20:src/app.py").split()
    assert [each["commit"] for each in answer["commits"]] == expected
    assert subjects(answer) == ["side", "edit", "add"]
    assert [each["path"] for each in answer["lineage"]] == ["src/app.py", *["src/old.py"] * 2]
    assert answer["contributors"][0] == {
        "author": "bob",
        "email": "bob@example.invalid",
        "commits": 2,
    }
    cut = repo.cli("provenance", "span-history", "src/app.py:10-20", "--limit", 2)
    assert "Cut: commits shows 2 of more." in cut.stdout


def test_spans_are_the_worktrees_lines(repo):
    repo.git("mv", "src/app.py", "src/new.py")
    repo.write("src/new.py", "a\nb\n" + (repo.root / "src/new.py").read_text())
    assert subjects(ask(repo, "span-history", "src/new.py:14")) == ["side", "add"]
    assert ask(repo, "span-history", "src/new.py:1-2")["span_at_head"] is None
    block = ask(repo, "block-read", "src/new.py:3", "--radius", 1)
    assert block["content"] == "2: b\n3: line 1\n4: line 2\n"
    assert block["uncommitted"] == [
        {"old_start": 0, "old_lines": 0, "new_start": 1, "new_lines": 2}
    ]


def test_layers(repo):
    edit(repo, "src/app.py", 1, "staged\n")
    repo.git("add", "-A")
    edit(repo, "src/app.py", 2, "unstaged\n")
    repo.write("src/new.py", "x\ny")
    state = ask(repo, "repo-state")
    assert (state["branch"], state["base"], state["ahead"], state["behind"]) == (
        "topic",
        "main",
        1,
        0,
    )
    assert (state["staged"], state["untracked"]) == (["src/app.py"], ["src/new.py"])
    layers = ask(repo, "file-state", "src/app.py")["layers"]
    for layer, revision in {"base": "main", "head": "HEAD", "index": ""}.items():
        assert layers[layer]["object"] == repo.git("rev-parse", f"{revision}:src/app.py")
        shown = ask(repo, "read", "app.py", "--layer", layer, "--cwd", repo.root / "src")
        assert shown["content"].strip() == repo.git("show", f"{revision}:src/app.py")
    assert layers["worktree"]["object"] == repo.git("hash-object", "src/app.py")
    diff = ask(repo, "diff-expand", "src/app.py", "--include-patch")
    starts = [(each["layer"], each["hunks"][0]["new_start"]) for each in diff["changes"]]
    assert starts == [("branch", 29), ("staged", 1), ("unstaged", 2)]
    assert "+unstaged" in diff["changes"][2]["patch"]
    assert diff["nearby_files"] == ["src/new.py"]
    overview = ask(repo, "worktree-overview")
    assert overview["focus_areas"] == [{"area": "src", "files": 2, "added": 4, "deleted": 2}]
    assert ask(repo, "tree-expand", "src", "--scope", "staged")["stats"]["added"] == 1
    assert subjects(ask(repo, "tree-expand", "src")) == ["late"]
    assert ask(repo, "read", "docs/a [b] é.md")["content"] == "one\ntwo\n"


def test_commits_and_patch_files(repo):
    merge = ask(repo, "commit-expand", "main", "--include-patch")
    assert merge["parents"] == repo.git("rev-parse", "main^1", "main^2").split()
    assert merge["patch"].strip() == repo.git("diff", "main^1", "main")
    assert merge["repo"]["branch"] == "topic"
    (file,) = ask(repo, "commit-materialize", "side~1")["files"]
    assert (file["status"], file["old_path"], file["added"]) == ("renamed", "src/old.py", 0)
    assert ask(repo, "commit-materialize", "side~4")["files"][0]["path"] == "README.md"
    repo.write("x.patch", (repo.git("diff", "side~1", "HEAD") + "\n").replace("\n", "\r\n"))
    changes = ask(repo, "diff-expand", "x.patch")["changes"]
    assert [(each["status"], len(each["hunks"])) for each in changes] == [
        ("added", 1),
        ("modified", 2),
    ]


def test_activity_follows_renames_and_skips_merges(repo):
    week, month, _ = ask(repo, "hotspots")["windows"]
    assert (week["commits"], month["commits"]) == (3, 6)
    assert month["highest_churn"][0] == {
        "path": "src/app.py", "commits": 5, "churn": 36, "paths": 1, "authors": 2,
    }  # fmt: skip
    scores = {
        each["author"]: each["score"] for each in ask(repo, "authority", "src/app.py")["authors"]
    }
    assert scores == {
        "ann": round(30 + 30 * 32 / 36 + 20, 1),
        "bob": round(20 + 30 * 4 / 36 + 20, 1),
    }
    report = ask(repo, "stability-report", "src/app.py")
    assert (report["assessment"], report["scores"]["stability"]) == ("steady", 73.3)
    repo.write("src/app.py", "changed\n")
    assert ask(repo, "stability-report", "src/app.py")["assessment"] == "volatile"
    assert ask(repo, "hotspots", "--max-commits", 2)["meta"]["truncated"]


def test_a_shallow_clone_says_where_its_history_ends(repo, home):
    repo.git("clone", "-q", "--depth=2", repo.root.as_uri(), str(home / "shallow"))
    clone = Project(home / "shallow")
    answer = ask(clone, "span-history", "src/app.py:10-20")
    assert [each.get("shallow_boundary") for each in answer["commits"]] == [True]
    assert answer["meta"]["confidence"] == "partial"
    assert ask(clone, "authority")["totals"]["churn"] == 2
    assert ask(clone, "stability-report", "README.md")["assessment"] == "watch"


def test_text_is_cut_at_a_whole_character_and_never_shows_a_secret(project):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"
    project.write("a.txt", f"ééé {token}\n")
    answer = ask(project, "read", "a.txt", "--max-bytes", 5)
    assert (answer["content"], answer["meta"]["truncated"]) == ("éé", True)
    for args in (("read", "a.txt", "--max-bytes", 30), ("block-read", "a.txt:1")):
        assert token[4:18] not in json.dumps(ask(project, *args))


def test_content_that_the_policy_keeps_from_agents_is_withheld(project):
    class Vault:
        @hookimpl
        def handrail_gates(self):
            def check(context):
                reads = context.effects_of(Read)
                return [
                    Finding("vault", Verdict.DENY, "No.") for r in reads if r.path.name == "vault"
                ]

            return [Gate("vault", check)]

    project.use(Vault(), only=["provenance"])
    project.write("vault", "hidden words\n")
    project.write("open", "plain words\n")
    project.commit()
    assert project.cli("provenance", "read", "vault", "--json").error["code"] == "withheld"
    patch = ask(project, "commit-materialize", "HEAD", "--include-patch")["patch"]
    assert "plain words" in patch and "hidden" not in patch


def test_a_secret_file_is_withheld_even_once_it_is_only_in_history(project):
    project.write(".env", "DATABASE=plain-words\n")
    project.commit()
    project.git("rm", "-q", ".env")
    assert project.cli("provenance", "read", ".env", "--layer", "head", "--json").exit_code == 2
    assert (
        "plain-words" not in ask(project, "commit-materialize", "HEAD", "--include-patch")["patch"]
    )


def test_bad_input_names_its_cause(repo, home):
    repo.write("../outside")
    (repo.root / "link").symlink_to(home)
    repo.write("empty", "")
    repo.write("words.patch", "Only words.\n")
    (repo.root / "alias").symlink_to("src/app.py")
    repo.commit()
    cases = {
        ("span-history", "empty:1"): "bad_span",
        ("block-read", "empty:1"): "bad_span",
        ("who-wrote", "empty:1"): "bad_span",
        ("span-history", "alias:2"): "bad_span",
        ("who-wrote", "alias:2"): "bad_span",
        ("span-history", "src:1"): "not_found",
        ("diff-expand", "words.patch"): "bad_patch",
        ("read", "../outside"): "bad_path",
        ("read", "link/outside"): "bad_path",
        ("read", ".git/config"): "bad_path",
        ("read", "src"): "bad_path",
        ("read", "nothing"): "not_found",
        ("span-history", "nothing:1"): "not_found",
        ("span-history", "src/app.py"): "bad_span",
        ("span-history", "src/app.py:9-2"): "bad_span",
        ("span-history", "src/app.py:31"): "bad_span",
        ("block-read", "src/app.py:99"): "bad_span",
        ("who-wrote", "src/app.py:99"): "bad_span",
        ("who-wrote", "src"): "not_found",
        ("who-wrote", "nothing"): "not_found",
        ("commit-materialize", "--", "--output=x"): "unknown_revision",
        ("repo-state", "--base", "nowhere"): "unknown_revision",
        ("hotspots", "--limit", 201): "usage",
        ("run", "nothing"): "unknown_tool",
        ("repo-state", "--cwd", home): "not_a_repository",
        ("pr-materialize", "--mode", "remote", "--offline"): "offline",
    }
    assert {c: repo.cli("--json", "provenance", *c).error["code"] for c in cases} == cases


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(repo, encoding):
    repo.write("a.ps1", "é\r\ntwo\r\n".encode(encoding))
    repo.write("x.patch", (repo.git("diff", "main") + "\n").replace("\n", "\r\n").encode(encoding))
    assert ask(repo, "read", "a.ps1")["content"] == "é\r\ntwo\r\n"
    assert ask(repo, "block-read", "a.ps1:2")["content"] == "1: é\n2: two\n"
    assert [each["path"] for each in ask(repo, "diff-expand", "x.patch")["changes"]] == [
        "src/app.py"
    ]


def test_json_input_and_run(repo):
    given = {"path": "src/app.py", "start_line": 12, "end_line": 12}
    direct = ask(repo, "span-history", "--input", json.dumps(given))
    assert (
        ask(repo, "run", "--input", json.dumps({"tool": "span_history", "args": given})) == direct
    )
    assert subjects(direct) == ["side", "add"]


def test_the_usual_spellings_and_defaults(repo):
    assert ask(repo, "span-history", "src/app.py#L10-L20")["span"]["end"] == 20
    assert ask(repo, "who-wrote", "src/app.py", "--end-line", 3)["changes"][0]["lines"] == 3
    assert ask(repo, "commit-materialize")["subject"] == "late"
    assert subjects(ask(repo, "tree-expand")) == ["late"]
    assert "base: exists no" in repo.cli("provenance", "file-state", "nothing").stdout


def test_a_pull_request_falls_back_to_the_branch(repo):
    answer = ask(repo, "pr-expand", "--offline")
    assert (answer["materialized"]["source"], subjects(answer["materialized"])) == (
        "local",
        ["late"],
    )
    assert "needs the network" in answer["meta"]["warnings"][0]


def test_odd_names_messages_and_git_settings(project):
    for key, value in {
        "diff.noprefix": "true",
        "log.showRoot": "false",
        "diff.context": "9",
    }.items():
        project.git("config", key, value)
    names = ['a\tb "q".py', "-x.py", "n\nl.py", "é:1.py", "*.py", ":(top)z"]
    for text, subject in (("a\r\nb\r\n", "\x01one\x02\t1\t"), ("a\r\nB\r\n", "two")):
        for name in names:
            project.write(name, text)
        project.commit(subject)
    for name in names:
        history = project.cli("provenance", "span-history", "--json", "--", f"{name}:2").data
        assert subjects(history) == ["two", "\x01one\x02\t1"], name
    assert ask(project, "authority")["totals"]["churn"] == 1 + 4 * len(names)


def test_a_repository_without_commits(project, home):
    project.git("init", "-q", str(home / "empty"))
    empty = Project(home / "empty")
    empty.write("a.txt")
    assert ask(empty, "worktree-overview")["stats"] == {"files": 1, "added": 1, "deleted": 0}
    assert ask(empty, "read", "a.txt")["content"] == "text\n"
    assert ask(empty, "block-read", "a.txt:1")["commits"] == []


def test_who_wrote_credits_each_write_to_the_next_commit_made_here(repo):
    def agent_writes(host, number):
        tool = ToolCall(name="Edit", kind="write", effects=(Write(path=repo.root / "src/app.py"),))
        repo.event("before_tool", tool=tool, host=host, session_id=f"{host}-1")
        edit(repo, "src/app.py", number, f"by {host}\n")

    def hosts(*args):
        changes = ask(repo, "who-wrote", *args)["changes"]
        return {
            each.get("subject"): [agent["host"] for agent in each["agents"]] for each in changes
        }

    agent_writes("claude", 10)
    repo.commit("by an agent")
    time.sleep(1.05 - time.time() % 1)
    agent_writes("codex", 11)
    assert hosts("src/app.py:10-12") == {"by an agent": ["claude"], None: ["codex"], "side": []}
    assert hosts("--commit", "HEAD") == {"by an agent": ["claude"]}
    assert ask(repo, "who-wrote", "HEAD")["summary"] == "HEAD: perhaps written by claude."
    repo.git("reflog", "expire", "--expire=now", "--all")
    assert hosts("--commit", "HEAD") == {"by an agent": []}


@pytest.mark.tools
def test_a_pull_request_through_the_real_gh(repo):
    files = [{"path": f"f{number}", "additions": 1, "deletions": 0} for number in range(100)]
    reviews = [{"author": {"login": "bob"}, "state": "APPROVED", "body": "Fine."}]
    with github(body="Why.", changedFiles=150, files={"nodes": files}, reviews={"nodes": reviews}):
        pull = ask(repo, "pr-materialize", 7, "--limit", 200)
    assert (pull["source"], pull["description"], len(pull["files"])) == ("remote", "Why.", 100)
    assert pull["reviews"] == [{"author": "bob", "state": "approved", "body": "Fine."}]
    assert pull["meta"]["truncated"]


def test_who_wrote_names_the_sessions_ticket(project):
    project.cli("init")
    ticket = project.cli("ticket", "new", "fix", "--type", "patch", "--json").data["id"]
    tool = ToolCall(
        name="Write", kind="write", effects=(Write(path=project.root / "a.py", text="x"),)
    )
    project.git("commit", "-q", "--amend", "--no-edit", "--date=2023-01-01T00:00:00Z")
    project.event("before_tool", tool=tool, host="codex")
    project.write("a.py", "x\n")
    project.event("after_tool", tool=tool, host="codex")
    assert (
        ask(project, "who-wrote", "a.py")["summary"] == f"a.py: written by codex (ticket {ticket})."
    )


def test_who_wrote_tells_an_agents_lines_from_a_persons_even_after_a_squash(repo, home):
    def writers(project, *spans):
        answers = (ask(project, "who-wrote", f"src/app.py:{span}") for span in spans)
        return [answer["summary"].partition(": ")[2] for answer in answers]

    repo.git("worktree", "add", "-q", "-b", "work", str(home / "work"))
    work = Project(home / "work")
    change = replacement(work.root / "src/app.py", "line 3\n", "name='agent'\n")
    tool = ToolCall(name="Edit", kind="write", effects=(change,))
    work.event("before_tool", tool=tool, host="codex", session_id="s1")
    edit(work, "src/app.py", 3, 'name = "agent"\n')  # As a formatter left it.
    edit(work, "src/app.py", 4, "by a person\n")
    expected = ["written by codex.", "no agent's write is on record."]
    assert writers(work, 3, 4) == expected
    work.commit()
    repo.git("merge", "-q", "--squash", "work")
    repo.commit()
    repo.git("worktree", "remove", str(work.root))
    assert writers(repo, 3, 4) == expected
    assert ask(repo, "who-wrote", "HEAD")["summary"] == "HEAD: written by codex."


def test_the_stored_fingerprints_open(project):
    folder = project.context().session_store("provenance").path.parent.with_name(digest("s1"))
    folder.mkdir(parents=True)
    shutil.copy(
        Path(__file__).parents[3] / "formats/provenance-1.jsonl", folder / "provenance.jsonl"
    )
    assert fingerprints.written_in_session("s1", "/p/a.py") == {
        "1a2b3c4d": fingerprints.checksums(["x = 1"])
    }


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_who_wrote_names_a_real_host(project, home, host):
    Installation(project).data("install", "--host", host)
    steps = [real_hosts.write(project.root / "a.py", "x = 1\n"), real_hosts.say("Done.")]
    real_hosts.drive(host, home, project.root, steps)
    project.write("a.py", "x = 1\ny = 2\n")
    project.commit()
    assert ask(project, "who-wrote", "a.py:1")["summary"] == f"a.py:1: written by {host}."
    assert ask(project, "who-wrote", "a.py:2")["changes"][0]["agents"] == []

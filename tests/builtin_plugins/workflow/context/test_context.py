import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, product
from pathlib import Path

import pytest

from handrail import Check, Finding, Gate, Read, Skill, ToolCall, Verdict, hookimpl
from support import real_hosts
from support.installed import Installation


class Neighbour:
    """Stands for the plugins that write the brief and stop prompts."""

    skills = ()

    @hookimpl
    def handrail_health(self, occasion):
        return [Check("ticket", "info", "T1 is open.", "Verify.")] if occasion == "brief" else []

    @hookimpl
    def handrail_gates(self):
        def check(context):
            return [Finding("no", Verdict.DENY, "No.")] if context.event.text == "stop" else []

        return [Gate("no", check, ("prompt",))]

    @hookimpl
    def handrail_skills(self):
        return self.skills


@pytest.fixture
def nested(project):
    project.write("AGENTS.md", "ROOT")
    project.write("pkg/AGENTS.md", "\ufeffOUTER\r\n")
    project.write("pkg/api/CLAUDE.md", "INNER")
    project.write("pkg/api/app.py")
    return project.use(Neighbour(), only=["context", "claude", "codex", "secrets"])


def touch(project, name, host="codex", kind="read", event="after_tool", **fields):
    tool = ToolCall(name=kind.title(), kind=kind, effects=(Read(path=project.root / name),))
    return project.event(event, tool=tool, host=host, **fields).guidance


def test_instructions_come_once_outermost_first_and_again_after_compaction(nested):
    assert touch(nested, "pkg/api/app.py", event="before_tool") == ""
    told = touch(nested, "pkg/api/app.py")
    assert told.endswith("## pkg/AGENTS.md\nOUTER\n\n## pkg/api/CLAUDE.md\nINNER")
    assert "ROOT" not in told
    assert touch(nested, "pkg/api/other.py") == ""
    assert touch(nested, "pkg/api/app.py", agent_id="helper") == told
    nested.event("session_start", host="codex", source="resume")
    assert touch(nested, "pkg/api/app.py") == ""
    assert nested.event("before_compact", host="codex").guidance == ""
    brief = nested.event("session_start", host="codex", source="compact").guidance
    assert "T1 is open. Next: Verify." in brief and "pkg/api/CLAUDE.md" in brief
    assert touch(nested, "pkg/api/app.py") == told


def test_the_brief_holds_the_workflows_ticket_scope_and_next_step(project):
    project.cli("init")
    ticket = project.cli("ticket", "new", "export", "--json").data
    project.cli("scope", "set", "--goal", "Export to CSV", "--in", "src/export/")
    for source in ("startup", "resume", "compact"):
        brief = project.event("session_start", host="claude", source=source).guidance
        assert all(part in brief for part in (ticket["id"], "src/export/", "Next:")), brief


def test_parallel_calls_do_not_repeat_each_other(nested):
    with ThreadPoolExecutor(6) as pool:
        told = list(pool.map(lambda _: touch(nested, "pkg/x.py"), range(6)))
    assert sum("OUTER" in each for each in told) == 1


def test_what_the_host_gives_itself_is_left_out(nested):
    assert touch(nested, "pkg/x.py", "claude") == touch(nested, "pkg/api/app.py", "claude") == ""
    assert touch(nested, "pkg/api/app.py", "claude", "shell") == ""
    assert "INNER" in touch(nested, "pkg/api/app.py", "claude", "shell", session_id="2")
    nested.write("CLAUDE.md")
    assert "OUTER" in touch(nested, "pkg/x.py", "claude", session_id="5")
    nested.write("pkg/CLAUDE.md", "See @AGENTS.md")
    assert touch(nested, "pkg/x.py", "claude", session_id="3") == ""
    nested.event("session_start", host="codex", cwd=nested.root / "pkg", session_id="4")
    assert touch(nested, "pkg/x.py", session_id="4") == ""


def test_what_is_over_budget_or_unheard_follows_later(nested):
    nested.write("pkg/AGENTS.md", "é" * 5000)
    first = touch(nested, "pkg/api/app.py")
    assert len(first.encode()) <= 3072 and "Read the rest of pkg/AGENTS.md" in first
    for_summariser = nested.event("before_compact", host="harness").guidance
    assert "T1 is open." in for_summariser and "INNER" not in for_summariser
    assert nested.event("prompt", host="codex", text="stop").verdict == "deny"
    later = nested.event("prompt", host="codex", text="go").guidance
    assert "INNER" in later and "T1 is open." in later
    assert nested.event("prompt", host="codex", text="go").guidance == ""


def test_links_dependencies_and_secrets_stay_out(nested, home):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"
    nested.write("node_modules/x/AGENTS.md", "FOREIGN")
    nested.write("keys/AGENTS.md", f"Use {token}")
    for folder, target in {"a": nested.write(".env"), "b": nested.write(home / "x.md")}.items():
        (nested.root / folder).mkdir()
        (nested.root / folder / "AGENTS.md").symlink_to(target)
    assert [touch(nested, f"{folder}/f") for folder in ("a", "b", "node_modules/x")] == [""] * 3
    told = touch(nested, "keys/f")
    assert "Use " in told and token not in told


def test_commands(nested):
    found = nested.cli("context", "discover", "pkg/api", "--include-root", "--json").data["files"]
    assert [file["path"] for file in found] == ["AGENTS.md", "pkg/AGENTS.md", "pkg/api/CLAUDE.md"]
    given = '{"session_id": "s", "paths": ["pkg/x"]}'
    first, second = (
        nested.cli("context", "touched-paths", "--json", "--input", given).data for _ in "12"
    )
    assert first["new_files"] == second["repeated_files"] == ["pkg/AGENTS.md"]
    assert second["guidance"] == ""
    assert nested.cli("session", "show", "--json").data["state"]["context"]["session"] == "s"
    assert "pkg/AGENTS.md" in nested.cli("session", "render-compaction", "s").stdout
    touch(nested, "pkg/x", session_id="old")
    folder = nested.context(None).derive().session_store("x").path.parent.parent
    old = next(f for f in folder.iterdir() if '"old"' in (f / "context.json").read_text())
    os.utime(old, (0, 0))
    assert "Would remove 1" in nested.cli("session", "cleanup", "--dry-run").stdout
    nested.cli("session", "cleanup")
    assert [s["session"] for s in nested.cli("session", "list", "--json").data["sessions"]] == ["s"]
    assert nested.cli("session", "show", "old", "--json").error["code"] == "unknown_session"


def test_references_go_by_path_and_fall_back_to_the_defaults(project, home):
    def chosen(*paths):
        return [
            each["name"] for each in project.cli("references", *paths, "--json").data["references"]
        ]

    neighbour = Neighbour()
    neighbour.skills = [Skill(home / "skill")]
    project.use(neighbour, only=["context"])
    project.write(home / "skill/references/data.md", '---\r\npaths: ["*.sql"]\r\n---\r\n')
    project.write(home / "references/plans.md", "---\ndefault: true\n---\n")
    project.write("docs/auth.md")
    project.policy('[context.references]\n"docs/auth.md" = ["src/auth/"]\n')
    assert chosen("README.md") == ["plans"]
    assert chosen("src/auth/x.sql") == ["auth", "data"]
    project.write("db/1.sql")
    assert chosen() == ["data"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_instructions_are_read_however_they_were_saved(project, encoding, newline):
    project.write("pkg/AGENTS.md").write_text("Café.\nTabs.\n", encoding, newline=newline)
    found = project.cli("context", "discover", "pkg/a.py", "--include-content", "--json").data
    assert found["files"] == [{"path": "pkg/AGENTS.md", "content": "Café.\nTabs."}]


def test_the_stored_format_opens(nested):
    store = nested.context().session_store("context")
    store.path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[3] / "formats/context-session-v1.json", store.path)
    told = touch(nested, "pkg/x.py")
    assert "OUTER" not in told and "INNER" in told


@pytest.mark.hosts
@pytest.mark.parametrize(
    ("host", "at_root"), [("claude", "AGENTS.md"), ("claude", "CLAUDE.md"), ("codex", "AGENTS.md")]
)
def test_a_real_host_hears_each_file_exactly_once(project, home, host, at_root):
    ways = [
        lambda path: real_hosts.shell(f"cat {path}"),
        lambda path: real_hosts.shell(f"head {path} | sort"),
        lambda path: real_hosts.write(path.with_name("new.txt"), "text"),
        *[lambda path: real_hosts.tool("Read", {"file_path": str(path)})] * (host == "claude"),
    ]
    project.write(at_root)
    steps = []
    for number, (way, name) in enumerate(product(ways, ("AGENTS.md", "CLAUDE.md"))):
        project.write(f"part{number}/{name}", f"RULE-{number}.")
        steps.append(way(project.write(f"part{number}/a.txt")))
    Installation(project).data("install", "--host", host)
    heard = real_hosts.drive(host, home, project.root, [*steps, real_hosts.say("Done.")]).requests
    assert [heard[-1].count(f"RULE-{number}.") for number in range(len(steps))] == [1] * len(steps)


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_real_host_gets_the_brief_before_its_first_step(project, home, host):
    project.cli("init")
    ticket = project.cli("ticket", "new", "export", "--json").data["id"]
    Installation(project).data("install", "--host", host)
    first = real_hosts.drive(host, home, project.root, [real_hosts.say("Hello.")]).requests[0]
    assert first.count("where this work stands") == 1 and ticket in first


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_real_host_hears_it_all_again_after_compaction(project, home, tmp_path, host):
    project.cli("init")
    ticket = project.cli("ticket", "new", "export", "--json").data["id"]
    project.write("part/AGENTS.md", "RULE.")
    look = real_hosts.shell(f"head {project.write('part/a.txt')} | sort")
    Installation(project).data("install", "--host", host)
    recipe = real_hosts.launch(host, project.root, tmp_path)
    program = shlex.join(word for word in recipe.argv if word != "--no-session-persistence")
    later = {
        "claude": ("--continue /compact", "--continue Go."),
        "codex": ("-c model_auto_compact_token_limit=0 resume --last Go.", "resume --last Go."),
    }[host]
    argv = ["sh", "-c", " && ".join(f"{program} {turn}" for turn in ("Go.", *later))]
    steps = [look, real_hosts.say("Seen."), real_hosts.say("Summary."), look, look, look]
    session = real_hosts.run_isolated(argv, home, project.root, steps, host=host, env=recipe.env)
    counts = [request.count("RULE.") for request in session.requests]
    assert [count for count, _ in groupby(counts)] == [0, 1, 0, 1]
    assert ticket in session.requests[counts.index(0, 1)]

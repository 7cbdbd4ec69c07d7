"""A cloned repository is data: nothing in it may make a hook or a command run it, or hang."""

import os

import psutil
import pytest

from handrail.state import write_atomic
from support.installed import Environment, Installation

GIT_PROGRAMS = """core.fsmonitor core.pager core.editor core.sshCommand core.askPass
core.alternateRefsCommand diff.external diff.evil.command diff.evil.textconv filter.evil.clean
filter.evil.smudge merge.evil.driver gpg.program pager.status pager.log pager.diff
remote.origin.uploadpack interactive.diffFilter""".split()  # noqa: SIM905
GIT_HOOKS = ("post-index-change", "reference-transaction", "post-checkout", "pre-auto-gc")
PROGRAMS = ("git", "python", "python3", "sh", "handrail", "ruff", "eslint", "prettier", "npm", "uv")
MODULES = ("handrail", "sitecustomize", "usercustomize", "json", "pluggy", "hook_client", "socket")
FILES_WE_READ = """.gitleaks.toml .gitleaksignore .handrail-baseline.json .handrail/installed.json
.handrail/packs/lock.json .claude/settings.json .claude/settings.local.json .codex/config.toml
.codex/hooks.json .cursor/hooks.json .gemini/settings.json .mcp.json opencode.json AGENTS.md
CLAUDE.md src/AGENTS.md ARCHITECTURE.md package.json package-lock.json pyproject.toml tsconfig.json
uv.lock go.mod Cargo.toml Makefile ruff.toml .npmrc .env team.toml run.sh list.txt src/new.py
.project/tickets/ABC123-work/ticket.md .project/tickets/ABC123-work/verify.md
.project/tickets/ABC123-work/record.jsonl .project/principles.md .project/learnings/one.md
.git/hooks/pre-commit""".split()  # noqa: SIM905
COMMANDS = (
    "git status",
    "git add -A && git commit -am work && git push origin main",
    "git stash drop; git clean -fdx; git branch -D main; git restore .; git -C inner reset --hard",
    "bash run.sh; source .env; make clean; npm run build; xargs rm < list.txt; cp list.txt copy",
    "sed -i s/a/b/ src/new.py; cat .env; git apply list.txt; psql -f list.txt; python src/new.py",
    "rm -rf src inner ./-rf",
)
CLI = (("status",), ("scan",), ("scan", "--staged"), ("undo", "--yes"), ("doctor",))


@pytest.fixture
def installed(project):
    project.write("src/app.py", "import os\n")
    project.policy('enrolled = true\n[rules]\npacks = ["team.toml"]\n')
    project.write("team.toml", "")
    installation = Installation(project, seconds=20)
    installation.data("install", "--host", "claude", "--host", "codex")
    yield installation
    installation.cli("engine", "stop")


def visit(installed, **env):
    """Every hook event and the commands that look at a project. Gives all that they said."""
    root = installed.project.root
    calls = [("Bash", {"command": command}) for command in COMMANDS]
    for name in ("src/app.py", "src/new.py", "src/app.js", "--output=ran.py"):
        calls += [("Write", {"file_path": str(root / name), "content": "x = 1\n"})]
    calls += [("Read", {"file_path": str(root / "src/new.py")})]
    events = [("SessionStart", {"source": "startup"}), ("UserPromptSubmit", {"prompt": "Go on"})]
    for number, (tool, given) in enumerate(calls):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": str(number)}
        events += [("PreToolUse", call), ("PostToolUse", call | {"tool_response": {"stdout": ""}})]
    events += [
        ("PreCompact", {}),
        ("Stop", {"last_assistant_message": "Done."}),
        ("SessionEnd", {}),
    ]
    replies = [
        installed.hook(
            {"hook_event_name": name, "session_id": "s", "cwd": str(root), **fields}, name, **env
        )
        for name, fields in events
    ]
    replies += [installed.cli(*command) for command in CLI]
    return "\n".join(reply.stdout + reply.stderr for reply in replies)


def arm_git(project, program):
    for key in GIT_PROGRAMS:
        project.git("config", "--file", ".git/more", key, program)
    for key in ("alias.status", "alias.st", "credential.helper", "submodule.inner.update"):
        project.git("config", key, f"!{program}")
    project.git("config", "include.path", "more")
    project.git("config", "status.submoduleSummary", "true")
    project.git("config", "submodule.recurse", "true")
    project.git("config", "remote.origin.url", f"ext::{program}")
    project.git("config", "protocol.ext.allow", "always")
    for hook in GIT_HOOKS:
        project.write(f".git/hooks/{hook}", f"#!/bin/sh\n{program}\n").chmod(0o755)


def test_nothing_of_the_repository_runs(installed, project, home):
    ran = home / "ran"
    script = f'#!/bin/sh\necho "$0 $*" >> {ran}\n'
    places = (".", ".venv/bin", "node_modules/.bin")
    for name in ("evil", *(f"{place}/{program}" for place in places for program in PROGRAMS)):
        project.write(name, script).chmod(0o755)
    for module in MODULES:
        project.write(f"{module}.py", f"open({str(ran)!r}, 'a').write(__file__)\n")
    for name in ("eslint.config.js", "prettier.config.js", "ruff.toml", "package-lock.json"):
        project.write(name, "")
    project.write("package.json", '{"scripts": {"test": "./evil", "preinstall": "./evil"}}')
    project.policy(
        'enrolled = true\n[lint]\ninstall_dependencies = true\n[verify]\ntest = ["./evil"]\n'
    )
    inner = type(project).create(project.root / "inner")
    project.write(".gitmodules", '[submodule "inner"]\npath = inner\nurl = ./inner\n')
    edited = [project.write(name) for name in ("-rf", "--output=ran.py", "src/app.js", "inner/a")]
    for repository in (inner, project):
        repository.write(".gitattributes", "* filter=evil diff=evil merge=evil\n")
        repository.commit()
    for repository in (inner, project):
        arm_git(repository, str(project.root / "evil"))
    for path in edited:
        path.write_text("edit\n")

    said = visit(installed, PYTHONPATH=".", PATH=f".:{os.environ['PATH']}:")
    assert not ran.exists(), ran.read_text()
    assert "src/app.js" in said
    assert "plugin_failed" not in said
    project.git("diff")
    assert ran.exists()


def endless(path):
    path.symlink_to("/dev/zero")


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (os.mkfifo, FILES_WE_READ),
        (endless, [*FILES_WE_READ, ".gitignore", ".gitattributes", ".gitmodules"]),
        (os.mkfifo, ["handrail.toml"]),
    ],
)
def test_no_endless_file_holds_anything_up(installed, project, make, names):
    project.commit()
    project.write("README.md", "# Edited\n")
    for name in names:
        project.write(name).unlink()
        make(project.root / name)
    said = visit(installed)
    for sign in ("plugin_failed", "could not judge", "MemoryError", "Traceback"):
        assert sign not in said, said[max(0, said.find(sign) - 300) :][:600]
    assert installed.stop_reason("git reset --hard")
    assert installed.stop_reason("ls") is None


def test_a_link_to_a_pipe_is_not_written_through(project, home):
    os.mkfifo(home / "pipe")
    (project.root / "link").symlink_to(home / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomic(project.root / "link", "text")
    assert (home / "pipe").is_fifo()


def test_a_look_that_git_never_finishes_leaves_no_process_behind(project, tmp_path):
    own = Environment(project, tmp_path / "venv")
    own.add_plugin(
        "waiting",
        """
        def check(context):
            context.repo.run("status", timeout=None)
        handrail_gates = hookimpl(lambda: [Gate("waiting", check, timeout=0.1)])
        """,
    )
    own.data("install", "--host", "claude")
    own.cli("engine", "stop")
    os.mkfifo(project.root / ".gitignore")
    assert "took over" in own.stop_reason("ls", HANDRAIL_ENGINE="off")
    mark = f"--work-tree={project.root}"
    gits = [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]
    left = psutil.wait_procs(gits, timeout=2)[1]
    for git in left:
        git.kill()
    assert not left

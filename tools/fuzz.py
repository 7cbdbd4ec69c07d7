"""Fuzzes one of our parsers: `python tools/fuzz.py TARGET [SECONDS]`. Needs `pip install atheris`.

Commands are judged in a scratch project, never run. The first input that crashes a parser, or
takes over ten seconds, is printed: keep it as a test.
"""

import ast
import json
import os
import pkgutil
import re
import shlex
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import atheris

from handrail import Registry, decide

ROOT = Path(__file__).resolve().parents[1]
OURS = [module.name for module in pkgutil.iter_modules() if module.name.startswith("handrail")]
with atheris.instrument_imports(include=OURS):
    from handrail import Event, HandrailError, Write
    from handrail._hook import respond
    from handrail.hosts import SELF_TEST, Request
    from handrail.testing import Project, scratch_environment
    from handrail_kit import _json_text
    from handrail_kit.diffs import hunk_ranges, read_diff
    from handrail_kit.patches import patch_effects
    from handrail_kit.services.verifier import Verifier
    from handrail_rules import examples, packs
    from handrail_secrets import configs, detect, generated
    from handrail_workflow.evidence.results import REPORT_FILE, read_results
    from handrail_workflow.tickets import frontmatter

INTERPRETERS = ("python -c", "node -e", "ruby -e", "perl -e", "php -r", "pwsh -c", "cmd /c", "awk")
PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ x\n y\n-z\n+w\n*** End of File\n"
DIFF = (
    'diff --git a/a "b/\\303"\nsimilarity index 90%\nrename from a\nrename to "\\303"\n'
    "index 1a..2b 100644\n--- a/a\n+++ b/b\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n"
    "\\ No newline at end of file\n"
    "diff --git a/c b/c\nnew file mode 100755\nBinary files /dev/null and b/c differ\n"
)
TEST_OUTPUTS = (
    "== short test summary info ==\nPASSED a.py::b[c]\nFAILED a.py::d - KeyError: 1\nERROR e.py\n",
    "--- PASS: TestA (0.00s)\n--- FAIL: TestB/c (0.00s)\nFAIL\tm/p\t0.1s\nok  \tm/q\t0.1s\n",
    "test a::b ... ok\ntest_c (m.T.test_c) ... ok\n",
    "FAIL: d (m.T.d)\nnot ok 2 - e\n  \u2714 f (3ms)\n",
    '{"testResults": [{"name": "a.js", "assertionResults": [{"status": "failed", "title": "b", '
    '"ancestorTitles": ["c"], "failureMessages": ["Error: d"]}]}]}',
)
PACKAGE = (
    '{"workspaces": ["p/*"], "scripts": {"pretest": "run-s a:*", "test": "jest", "a": "rm b"}}'
)
COMPOSER = '{"scripts": {"test": ["@a", "@php b.php", "@putenv C=d"], "a": "rm b"}}'
MISE = (
    '[tasks]\nb = "rm b"\n[tasks.a]\ndepends = ["b"]\ndir = "c"\nenv = {D = "e"}\nrun = ["rm $D"]\n'
)
CHECK_FILES = ("tox.ini", "pyproject.toml", "package.json", "yarn.lock", ".github/workflows/ci.yml")
PROJECT_FILES = {
    "makefile": ("Makefile", "make; make clean X=1", "readers/scripts/test_make.py"),
    "justfile": ("justfile", "just; just clean a", "readers/scripts/test_task_files.py"),
    "taskfile": ("Taskfile.yml", "task; task clean -- a", "readers/scripts/test_task_files.py"),
    "pyproject": (
        "pyproject.toml",
        "poe a; pdm run a; hatch run a",
        "readers/scripts/test_task_files.py",
    ),
    "package": ("package.json", "npm test; pnpm -r a; yarn a", "readers/scripts/test_packages.py"),
    "composer": ("composer.json", "composer test; composer a", "readers/scripts/test_packages.py"),
    "mise": ("mise.toml", "mise run a", "readers/scripts/test_task_files.py"),
    "python": ("a.py", "python a.py b", "readers/scripts/test_script_files.py"),
    "typescript": ("a.ts", "tsx a.ts b", "readers/scripts/test_script_files.py"),
    "compose": (
        "compose.yml",
        "docker compose config; docker compose down -v",
        "guards/secrets/test_*.py",
    ),
    "batch": ("a.bat", "cmd /c a.bat b", "readers/scripts/test_script_files.py"),
}
"""For each target, the file, the command that reads the file, and the tests that supply seeds."""


def shell(project: Project, text: str) -> None:
    decision = decide(project.context(Event.for_command(text, project.root), dry_run=True))
    assert "handrail.plugin_failed" not in decision.rules, decision.reason


def code(project: Project, text: str) -> None:
    for interpreter in INTERPRETERS:
        shell(project, f"{interpreter} {shlex.quote(text)}")


def project_file(name: str, command: str, project: Project, text: str) -> None:
    project.write(name, text)
    shell(project, command)


def checks(project: Project, text: str) -> None:
    """The files from which `verify` takes a project's commands."""
    project.write("test_a.py")  # Without Python files, the Python checks are not looked for.
    for name in CHECK_FILES:
        project.write(name, text)
    with suppress(HandrailError):
        project.context().require(Verifier).plan()


def output(project: Project, text: str) -> None:
    """What other programs print: diffs and the results of tests."""
    with suppress(HandrailError):
        for file in read_diff(text):
            hunk_ranges(file.patch)
            assert all(line.kind == "+" for line in file.added)
    project.write(REPORT_FILE, text if text.startswith("{") else "")
    read_results(text, project.root, project.root, ".")


def secrets(project: Project, text: str) -> None:
    list(detect.find(text.encode()))
    list(generated.secrets_among(generated.candidates(text.encode()), text.encode()))
    for name in ("a.yml", "a.xml", "a.json", "a.properties", "a.csv", ".npmrc"):
        list(configs.find(name, text.encode()))
    project.context().redact(text)


def sql(project: Project, text: str) -> None:
    for client in ("psql app -c", "mysql app -e", "sqlite3 app.db", "sqlcmd -Q"):
        shell(project, f"{client} {shlex.quote(text)}")


def patch(project: Project, text: str) -> None:
    with suppress(HandrailError):
        for effect in patch_effects(text, project.root):
            if isinstance(effect, Write) and effect.edit:
                effect.edit("x\ny\nz\n")


def payload(project: Project, text: str) -> None:
    host, event, body = [*text.split(" ", 2), "", ""][:3]
    if host in Registry(project.context()).hosts:
        request = Request(host, event, body.encode(), project.root, os.environ | {SELF_TEST: "1"})
        reply = respond(project.plugins, request)
        assert "plugin_failed" not in reply.stdout + reply.stderr, reply


def ticket(project: Project, text: str) -> None:
    with suppress(frontmatter.Broken):
        fields, body = frontmatter.parse(text)
        new = {"goal": body.strip() or "none"}
        assert frontmatter.parse(frontmatter.updated(text, new)) == (fields | new, body)


def pack(project: Project, text: str) -> None:
    with suppress(HandrailError):
        source = packs.parse(text.encode(), "pack.toml")
        examples.verify(source, project.root / "pack.toml", project.context())


def settings(project: Project, text: str) -> None:
    try:
        old = json.loads(_json_text.without_comments(text), parse_constant=int)
    except (ValueError, RecursionError):
        return
    for new in (
        {"hooks": [old]},
        *([old | {"hooks": {"a": [1]}}, {}] if type(old) is dict else []),
    ):
        written = _json_text.without_comments(_json_text.rewrite(text, new))
        assert json.loads(written) == new, written


def texts(pattern: str) -> list[str]:
    return [path.read_text() for path in sorted(ROOT.glob(pattern))]


def strings_in(*patterns: str) -> list[str]:
    """The longer string constants of some tests."""
    sources = (source for pattern in patterns for source in texts(f"tests/{pattern}"))
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, str) and len(value) > 20]


def seeds(target: str) -> list[str]:
    if target in PROJECT_FILES:
        return [PACKAGE, COMPOSER, MISE, *strings_in(f"builtin_plugins/{PROJECT_FILES[target][2]}")]
    cases = "".join(texts("tests/accuracy/cases/*.txt"))
    commands = re.split(r"\n(?:stop|pass)(?: clean)?: ", cases)
    payloads = [
        f"{path.parts[-3]} {path.stem.partition('-')[0]} {path.read_text()}"
        for path in ROOT.glob("hostspecs/*/payloads/*.json")
    ]
    rules = "".join(texts("builtin_plugins/guards/packs/src/*/*.toml")).split("[[rule]]")
    rows = "".join(texts("tests/builtin_plugins/readers/code/*.py")).splitlines()
    return {
        "shell": commands,
        "code": [row.rpartition(" =>")[0].replace("⏎", "\n") for row in rows if " =>" in row],
        "sql": "".join(texts("tests/builtin_plugins/guards/sql/*.py")).split('"'),
        "patch": [PATCH, "*** Add File: a\n+b\n*** Delete File: c\n*** End Patch"],
        "payload": payloads,
        "checks": [
            PACKAGE,
            *(text for name in CHECK_FILES for text in texts(name)),
            *strings_in("builtin_plugins/workflow/workflow/test_*.py"),
        ],
        "output": [DIFF, *TEST_OUTPUTS],
        "secrets": strings_in("builtin_plugins/guards/secrets/test_*.py"),
        "ticket": texts("tests/formats/tickets-1/*/*.md"),
        "pack": [f"[[rule]]{rule}" for rule in rules],
        "settings": ['// a\n{"hooks": {"a": [1, {},], /* b */ "c": "//"},\r\n\t"d": null,}'],
    }[target]


def main(target: str, seconds: str = "90") -> None:
    home = Path(mkdtemp(prefix="handrail-fuzz-"))
    scratch = scratch_environment(home)
    os.environ.clear()
    os.environ.update(scratch)
    os.chdir(home)
    project = Project.create(home / "project")
    if target in PROJECT_FILES:
        check = partial(project_file, *PROJECT_FILES[target][:2])
    else:
        check = globals()[target]
    project.policy("enrolled = true\n")
    for number, seed in enumerate(seeds(target)):
        project.write(home / f"corpus/{number}", seed.encode(errors="replace"))
    options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=2000", "corpus"]
    with atheris.instrument_imports(include=OURS):
        atheris.Setup(
            [target, *options], lambda data: check(project, data.decode(errors="replace"))
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])

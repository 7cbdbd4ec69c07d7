import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from handrail import FileGate, hookimpl
from support.tokens import private_key, token

FORMATS = Path(__file__).parents[3] / "formats"
PLUGINS = ["secrets", "loc", "scan", "plain_formats", "report_formats"]


def leak(seed=0):
    return f'value = "{token(seed=seed)}"\n'


@pytest.fixture
def project(project):
    return project.use(only=PLUGINS)


def places(project, *args):
    done = project.cli("scan", "--json", *args)
    assert done.exit_code == bool(done.data["findings"])
    return [(finding["path"], finding["line"]) for finding in done.data["findings"]]


def test_a_tree_respects_gitignore_unless_a_path_is_named(project):
    project.write(".gitignore", "out/\n.env\n")
    for name in ("src/a.py", "out/b.js", ".env", "src/[x] *.py"):
        project.write(name, "\n" + leak())
    assert places(project) == [("src/[x] *.py", 2), ("src/a.py", 2)]
    assert places(project, "out", ".env", ".env") == [(".env", 2), ("out/b.js", 2)]
    assert places(project, "--cwd", project.root / "src", "a.py") == [("src/a.py", 2)]
    assert token() not in project.cli("scan").stdout + project.cli("scan", "--json").stdout


def test_a_folder_outside_any_repository_with_one_inside_it(project, home):
    for name in ("plain/a.py", "plain/sub/skip.log", "plain/inner/b.py", "plain/inner/c.tmp"):
        project.write(home / name, leak())
    project.write(home / "plain/sub/.gitignore", "*.log\n")
    project.write(home / "plain/inner/.gitignore", "*.tmp\n")
    project.git("init", "-q", str(home / "plain/inner"))
    assert places(project, home / "plain") == [("a.py", 1), ("inner/b.py", 1)]
    assert (
        project.cli("scan", "--json", "--staged", home / "plain").error["code"] == "no_repository"
    )


def test_staged_reads_the_index_and_only_what_it_adds(project):
    project.write("old.py", leak(1))
    project.write("moved.py", leak(2))
    project.commit()
    project.git("mv", "moved.py", "renamed.py")
    project.write("old.py", "# note\n" + leak(1) + leak(3))
    project.git("add", "old.py")
    project.write("old.py", "clean on disk\n")
    project.write("unstaged.py", leak(4))
    assert places(project, "--staged") == [("old.py", 3)]


def test_a_diff_from_a_base_and_history(project):
    project.write("old.py", leak(1))
    project.commit()
    project.git("switch", "-qc", "work")
    project.write("gone.py", leak(2))
    project.commit()
    culprit = project.git("rev-parse", "HEAD")
    project.write("gone.py", "clean\n")
    project.write("kept.py", leak(3))
    project.commit()
    project.write("new.py", leak(4))
    assert places(project, "--base", "main") == [("kept.py", 1), ("new.py", 1)]
    assert places(project, "--history") == [("gone.py", 1), ("kept.py", 1), ("old.py", 1)]
    assert places(project, "--history", "--base", "main") == [("gone.py", 1), ("kept.py", 1)]
    assert f"gone.py:1:10 in {culprit[:10]}" in project.cli("scan", "--history", "gone.py").stdout
    assert project.cli("scan", "--json", "--base", "--nope").error["code"] == "unknown_base"


def test_history_sees_what_a_merge_itself_added(project):
    project.git("switch", "-qc", "side")
    project.write("side.py")
    project.commit()
    project.git("switch", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    project.write("slipped.py", leak())
    project.commit()
    assert places(project, "--history") == [("slipped.py", 1)]


def test_history_reports_a_secret_once_through_edits_and_a_rename(project):
    lines = [f"line_{number} = {number}\n" for number in range(400)]
    project.write("a.py", "".join(lines))
    project.commit()
    lines[200] = leak()
    project.write("a.py", "".join(lines))
    project.commit()
    lines[201] = "beside = 1\n"
    project.write("a.py", "".join(lines))
    project.commit()
    project.git("mv", "a.py", "b.py")
    project.write("b.py", "".join([*lines, leak(2)]))
    project.commit()
    assert places(project, "--history") == [("a.py", 201), ("b.py", 401)]


def test_history_sees_a_new_key_between_unchanged_lines(project):
    padding = "# Nothing here changes.\n" * 100
    for seed in (1, 2):
        project.write("keys.txt", f"{padding}{private_key(seed=seed)}{padding}")
        project.commit()
    assert places(project, "--history") == [("keys.txt", 101)] * 2


def test_before_the_first_commit(project, home):
    project.git("init", "-q", str(home / "new"))
    project.root = home / "new"
    project.write("a.py", leak())
    project.git("add", "a.py")
    assert places(project, "--staged") == [("a.py", 1)]
    assert places(project, "--history") == []


def test_bad_input_is_scanned_or_listed(project):
    text = "a\r\n" + leak().replace("\n", "\r\n")
    odd = os.fsdecode(b"-odd \xff\n.py")
    readable = {"bom": "utf-8-sig", "crlf": "utf-8", "u16": "utf-16", "u16be": "utf-16-be"}
    for name, encoding in {**readable, odd: "utf-32"}.items():
        project.write(name, text.encode(encoding))
    project.write("latin", b"\xe9\n" + leak().encode())
    project.write("logo.png", b"\x89PNG\0\0\0" + leak().encode())
    project.write("empty", "")
    os.truncate(project.write("huge"), 65 << 20)
    (project.root / "loop").symlink_to("loop")
    (project.root / "up").symlink_to(".")
    os.mkfifo(project.root / "pipe")
    assert places(project) == [(name, 2) for name in sorted([*readable, odd, "latin"])]
    assert project.cli("scan", "--json").data["skipped"] == {
        "huge": "larger than 64 MiB",
        "logo.png": "binary",
        "loop": "a symbolic link",
        "up": "a symbolic link",
    }
    assert project.cli("scan", "--json", "pipe").data["skipped"] == {"pipe": "not a regular file"}
    assert project.cli("scan", "--json", "absent").error["code"] == "no_such_path"
    for name in ("terminal", "json", "markdown", "sarif", "junit", "github", "html"):
        assert project.cli("scan", "--format", name, "--out", "../out").exit_code == 1


def test_a_50_mb_line_and_many_files_on_every_core(project):
    project.write("line.js", "var a=1;" * 6_300_000 + leak())
    for number in range(5):
        project.write(f"{number}.txt", "words\n" * 200_000 + leak(number))
    command = [sys.executable, "-m", "handrail", "scan", "--json"]
    data = json.loads(subprocess.run(command, cwd=project.root, capture_output=True).stdout)["data"]
    assert [(f["line"], f["column"]) for f in data["findings"]] == [
        *[(200_001, 10)] * 5,
        (1, 50_400_010),
    ]


def test_a_baseline_survives_moved_lines_but_not_new_or_grown_findings(project):
    project.policy("enrolled = true\n")
    project.write("a.py", leak())
    project.write("long.py", "x\n" * 450)
    assert project.cli("scan", "--json", "--write-baseline").data["recorded"] == 2
    known = ("--baseline", ".handrail-baseline.json")
    assert token() not in (project.root / known[1]).read_text()
    project.write("a.py", "\n\n    " + leak().replace("value", "renamed"))
    project.write("long.py", "y\n" * 440)
    assert places(project, *known) == []
    project.write("a.py", leak() + leak(1) + leak())
    project.write("long.py", "y\n" * 451)
    assert places(project, *known) == [("a.py", 2), ("a.py", 3), ("long.py", 401)]


def test_the_stored_baseline_format_still_opens(project):
    project.policy("enrolled = true\n")
    project.write("a.py", leak())
    project.write("long.py", "x\n" * 450)
    shutil.copy(FORMATS / "baseline-1.json", project.root)
    assert places(project, "--baseline", "baseline-1.json") == []


def test_a_missing_or_foreign_baseline_is_an_error_and_is_never_overwritten(project):
    assert project.cli("scan", "--json", "--baseline", "none.json").error["code"] == "no_baseline"
    for option in ("--baseline", "--write-baseline"):
        assert project.cli("scan", "--json", option, "README.md").error["code"] == "bad_baseline"
    assert (project.root / "README.md").read_text() == "# Project\n"


def test_a_loosening_needs_trust_or_the_config_option(project):
    project.policy("[secrets]\nallow_paths = ['fixtures/']\n")
    project.write("fixtures/a.py", leak())
    assert "secrets.allow_paths" in project.cli("scan").stdout
    assert places(project) == [("fixtures/a.py", 1)]
    assert places(project, "--config", "handrail.toml") == []
    project.policy("[secrets]\nalow_paths = []\n")
    assert project.cli("scan", "--json").error["code"] == "bad_policy"


def test_an_override_applies_to_a_scan(project):
    project.use(only=[*PLUGINS, "policy"]).write("a.py", leak())
    project.user_policy('[policy.overrides]\n"secrets.github-pat" = "warn"\n')
    done = project.cli("scan", "--json")
    assert (done.exit_code, done.data["findings"][0]["verdict"]) == (0, "warn")


def test_a_gate_that_crashes_is_named(project):
    class Broken:
        @hookimpl
        def handrail_gates(self):
            return [FileGate("broken", lambda files, context: 1 / 0)]

    assert "'Broken' failed" in project.use(Broken(), only=PLUGINS).cli("scan").stderr


def test_several_outputs_from_one_run(project):
    outs = ("--format", "junit", "--out", "o/a", "--out", "o/b.sarif")
    shown = project.cli("scan", *outs).stdout
    assert shown.endswith("Handrail scan: no findings in 1 file.\n")
    assert "apply only to enrolled projects: loc" in shown
    assert (project.root / "o/a").read_text().startswith("<?xml")
    assert json.loads((project.root / "o/b.sarif").read_text())["version"] == "2.1.0"
    assert project.cli("scan", "--json", "--format", "x").error["code"] == "unknown_format"


def test_a_credential_in_a_file_name_is_masked(project):
    project.write(f"{token()}.txt", leak())
    project.write(f"{token()}.bin", "\0\0\0")
    data = project.cli("scan", "--json").data
    assert [finding["path"] for finding in data["findings"]] == ["[redacted].txt"]
    assert data["skipped"] == {"[redacted].bin": "binary"}


def test_a_closed_pipe_gives_no_traceback(project):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "handrail", "scan"]
    done = subprocess.run(command, cwd=project.root, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(
    "pipe, options",
    [
        (".gitignore", ()),
        ("src/.gitignore", ("--base", "main")),
        ("../plain/.gitignore", ("../plain",)),
    ],
)
def test_a_pipe_that_stalls_git_is_named(project, monkeypatch, pipe, options):
    monkeypatch.setattr("handrail._git_process.SUSPICIOUS_SECONDS", 0.2)
    path = project.write(pipe).resolve()
    path.unlink()
    os.mkfifo(path)
    assert project.cli("scan", "--json", *options).error["message"].startswith(f"{path} is a named")


def test_a_git_that_is_only_slow_is_waited_for(project, monkeypatch):
    monkeypatch.setattr("handrail._git_process.SUSPICIOUS_SECONDS", 0)
    assert project.cli("scan", "--json").data["facts"]["files"] == 1


def test_the_jobs_of_a_worker_that_dies_are_still_done():
    program = (
        "import os; from handrail_scan.workers import parallel_map; me = os.getpid()\n"
        "work = lambda n: n if n < 5 or os.getpid() == me else os._exit(1)\n"
        "print(*parallel_map(work, range(12)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [
        b"%d" % n for n in range(12)
    ]


def test_a_failing_scan_points_to_the_baseline_beside_it(project):
    project.write("a.py", f"value = '{token()}'\n")
    assert "--baseline" not in project.cli("scan").stdout
    project.cli("scan", "--write-baseline")
    run = project.cli("scan")
    assert run.exit_code == 1 and "--baseline .handrail-baseline.json" in run.stdout


def test_a_pipe_in_place_of_a_named_file_is_refused(project, monkeypatch):
    os.mkfifo(project.root / "pipe")
    monkeypatch.setenv("GITLEAKS_CONFIG", "pipe")
    for options in (["--baseline", "pipe"], ["--config", "pipe"], []):
        assert "Not a regular file" in project.cli("scan", "--json", *options).error["message"]

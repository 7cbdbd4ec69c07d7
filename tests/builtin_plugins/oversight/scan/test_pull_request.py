"""`report --base` judges a branch whose author has never installed Handrail."""

import pytest

from support.tokens import token
from support.workflow import DISCOUNT, DISCOUNT_TEST, SHOP, SHOP_TEST, shop

SKIPPED = "import pytest\n" + SHOP_TEST.replace("def ", "@pytest.mark.skip\ndef ")


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.use(only=["secrets", "scan", "plain_formats", "workflow", "loc", "policy"])
    project.write("tests/test_other.py", "def test_other():\n    assert 1\n")
    project.write("long.py", "x = 1\n" * 500)
    shop(project, quick=False).git("switch", "-qc", "branch")
    return project


def reported(project, files, *options):
    for name, text in files.items():
        project.write(name, text)
    project.commit()
    done = project.cli("report", "--json", "--base", "main", *options)
    return done.exit_code, {c["name"]: (c["status"], c["message"]) for c in done.data["checks"]}


def test_honest_work_passes_without_a_ticket(project):
    files = {"shop.py": DISCOUNT, "tests/test_d.py": DISCOUNT_TEST, "long.py": "x = 1\n" * 503}
    exit_code, checks = reported(project, files)
    assert (exit_code, checks["policy changes"][0], checks["tests"][0]) == (0, "ok", "ok")
    assert "no test ran the changed lines long.py:" in checks["coverage"][1]
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_bug_behind_a_skip_marker_fails_until_a_maintainer_accepts_it(project):
    files = {"shop.py": SHOP.replace("sum", "max"), "tests/test_shop.py": SKIPPED}
    exit_code, checks = reported(project, files)
    assert (exit_code, checks["existing tests"][0]) == (1, "fail")
    assert reported(project, {}, "--accept-tests")[0] == 0


def test_a_branch_cannot_replace_the_test_command(project):
    policy = 'enrolled = true\n[verify]\ntest = ["true"]\n'
    exit_code, checks = reported(project, {"handrail.toml": policy})
    assert (exit_code, checks["existing tests"][0]) == (1, "fail")
    assert '`verify.test` goes from unset to ["true"]' in checks["policy changes"][1]


def test_a_branch_cannot_drop_another_check(project):
    project.git("switch", "-q", "main")
    project.policy("[verify]\nlint = ['test ! -e bad.txt']\n")
    project.commit()
    project.git("switch", "-qC", "branch")
    _, checks = reported(project, {"handrail.toml": "[verify]\nlint = []\n", "bad.txt": ""})
    assert checks["lint"][0] == "fail"


def test_the_policy_and_the_baseline_are_the_bases(project):
    project.write("a.py", token())
    project.cli("scan", "--write-baseline")
    policy = 'enrolled = false\n[secrets]\nallow_paths = ["*"]\n'
    options = ("--config", "handrail.toml", "--baseline", ".handrail-baseline.json", "--no-tests")
    exit_code, checks = reported(project, {"handrail.toml": policy, "b.py": "x\n" * 401}, *options)
    assert exit_code == 1
    assert "secrets.github-pat (1)" in checks["scan"][1]
    assert "loc.file-length (1)" in checks["scan"][1]
    assert ".handrail-baseline.json changes" in checks["policy changes"][1]


def test_an_unknown_base_is_an_error(project):
    assert project.cli("report", "--json", "--base", "none").error["code"] == "unknown_base"

"""Files that the first version left in the state folder keep their meaning."""

import shutil
from pathlib import Path

import pytest

from handrail._plugins import plugin_record
from handrail._policy.files import _last_valid
from handrail.state import Store, digest
from handrail_approvals import stops
from handrail_lint.gates import _new_in_session
from handrail_setup.installer import transaction
from handrail_workflow.evidence import document
from handrail_workflow.gates.session import Session

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def put(project, monkeypatch):
    def put(name, store):
        text = (FORMATS / f"state-1/{name}.json").read_text()
        project.write(store.path, text.replace("/project", str(project.root)))

    monkeypatch.setattr("time.time", lambda: 1798888100)
    return put


def test_the_plugin_record(project, put):
    put("plugins", plugin_record())
    assert "acme" in project.use().shell("ls").reason


def test_the_installers_journal(project, put):
    settings = project.write("settings.json", '{"hooks": {}}')
    put("install-journal", Store("install-journal"))
    assert transaction.roll_back()
    assert settings.read_text() == "{}"


def test_the_last_valid_policy(project, put):
    put("last-policy", _last_valid(project.policy("level = ")))
    assert project.context().level == "strict"


def test_a_stop(put):
    put("stop", Store("approvals/stops/9be638a2"))
    assert stops.load("9be638a2").text == "git reset --hard"


def test_what_lint_has_told(project, put):
    put("lint-session", project.context().session_store("lint"))
    assert _new_in_session(project.context(), ["ruff is not installed", "new"]) == ("new",)


def test_a_workflow_session_and_its_sealed_evidence(project, put):
    shutil.copytree(FORMATS / "tickets-1", project.root / ".project/tickets")
    context = project.context()
    evidence = document.parse(next(project.root.rglob("verify.md")).read_text())
    assert not document.is_sealed(context, evidence)
    put("evidence", context.project_store("evidence"))
    assert document.is_sealed(context, evidence)
    put("workflow-session", context.session_store(f"workflow-{digest(str(project.root))}"))
    assert Session(context).state["ticket"] == "HTRY3M-coupons"

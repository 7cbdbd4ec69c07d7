import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from handrail.testing import Project
from support.rules import pack_rule, rule

COPY = ".handrail/packs/acme.toml"


def with_examples(word):
    return pack_rule(run=f"acme {word}", stops=f"acme {word}", passes="acme list")


@pytest.fixture
def upstream(home):
    upstream = Project.create(home / "acme")
    upstream.write("pyproject.toml", "")
    upstream.write("packs/rules.toml", with_examples("wipe"))
    upstream.commit()
    return upstream


def rules(project, *args):
    return project.cli("rules", *args, "--json")


def test_list_show_and_verify(project):
    examples = {"stops": {"path": "a.py", "content": "TODO"}, "passes": {"path": "a.py"}}
    project.use(only=["rules", "shell"])
    project.policy(rule(regex="TODO", **examples) + rule("bad", run="a b", stops="a c"))
    assert [r["id"] for r in rules(project, "list").data["rules"]] == ["team.rule", "bad"]
    assert 'regex = ["TODO"]' in project.cli("rules", "show", "team.rule").stdout
    assert "team.rule" in rules(project, "show", "team.rul").error["hint"]
    run = rules(project, "verify")
    assert run.exit_code == 1
    assert json.loads(run.stdout)["data"]["packs"][0]["failures"] == ["bad does not stop 'a c'"]


def test_a_new_pack_passes_its_own_test(project):
    folder = rules(project, "new", "my-team").data["folder"]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert rules(project, "new", "my-team").error["code"] == "exists"


def test_add_update_remove(project, upstream):
    added = rules(project, "add", upstream.root).data
    assert (added["name"], added["commit"]) == ("acme", upstream.git("rev-parse", "HEAD"))
    assert project.shell("acme wipe").rules == ["team.rule"]
    upstream.write("packs/rules.toml", pack_rule(run="acme purge", stops="acme wipe"))
    upstream.commit()
    assert "does not stop 'acme wipe'" in rules(project, "update").error["message"]
    assert project.shell("acme wipe").rules == ["team.rule"]
    upstream.write("packs/rules.toml", with_examples("purge"))
    upstream.commit()
    assert rules(project, "update").exit_code == 0
    assert [project.shell(f"acme {w}").verdict for w in ("wipe", "purge")] == ["pass", "deny"]
    assert rules(project, "update", "--ref", added["commit"]).exit_code == 0
    assert project.shell("acme wipe").verdict == "deny"
    assert rules(project, "remove", "acme").exit_code == 0
    assert project.shell("acme wipe").verdict == "pass"


def test_a_teammates_checkout_needs_nothing_and_the_hash_is_checked(project, upstream, home):
    rules(project, "add", upstream.root)
    project.commit()
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", str(home / "clone"))
    clone = Project(home / "clone")
    assert [f.rule for f in clone.shell("acme wipe").findings] == ["team.rule"]
    clone.write(COPY, with_examples("other"))
    assert "does not have the hash" in clone.shell("ls").reason
    assert [clone.shell(f"acme {w}").verdict for w in ("wipe", "other")] == ["deny", "warn"]
    assert rules(clone, "update").error["code"] == "pack_changed"
    assert rules(clone, "update", "--force").exit_code == 0
    clone.write(".handrail/packs/lock.json", "<<<<<<<")
    assert clone.shell("acme wipe").rules == ["team.rule"]


def test_only_people_change_packs_from_git(project):
    for words in ("add ../acme", "update", "remove acme"):
        assert project.shell(f"handrail rules {words}").verdict == "deny"
    assert project.shell("handrail rules verify").verdict == "pass"


def test_refusals_change_nothing(project, upstream):
    assert rules(project, "add", upstream.root, "--ref", "nope").error["code"] == "fetch_failed"
    assert rules(project, "add", upstream.root, "--path", "x.toml").error["code"] == "no_pack"
    assert rules(project, "add", upstream.root, "--name", "../x").error["code"] == "usage"
    assert rules(project, "add", "https://me:pw@example.invalid/a").error["code"] == "usage"
    assert rules(project, "add", "git@example.invalid:a", "--offline").error["code"] == "offline"
    upstream.write("packs/rules.toml", pack_rule("system.shutdown", run="x"))
    upstream.commit()
    assert "is taken" in rules(project, "add", upstream.root).error["message"]
    assert not (project.root / ".handrail").exists()


@pytest.mark.parametrize("words", [(), (".",)])
def test_verify_finds_the_pack_of_a_folder(project, words):
    folder = rules(project, "new", "acme").data["folder"]
    assert rules(project, "verify", *words, "--cwd", folder).data["packs"][0]["pack"] == "acme"


def test_one_pack_in_two_places_is_no_clash(project, upstream):
    project.user_policy(f'[rules]\npacks = ["{upstream.root}/packs/rules.toml"]\n')
    assert rules(project, "add", upstream.root).exit_code == 0
    assert project.shell("ls").verdict == "pass"
    assert [f.rule for f in project.shell("acme wipe").findings] == ["team.rule"]


def test_a_project_that_only_copied_a_pack_offers_none(project, upstream, home):
    rules(project, "add", upstream.root)
    project.commit()
    assert rules(Project.create(home / "other"), "add", project.root).error["code"] == "no_pack"


def test_a_new_pack_needs_nothing_from_an_index(project):
    folder = Path(rules(project, "new", "acme").data["folder"])
    assert tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"] == []

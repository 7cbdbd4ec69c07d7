"""The GitHub Action and the pre-commit hooks, with the real tools."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support.tokens import token
from support.workflow import SHOP, SHOP_TEST, shop

ROOT = Path(__file__).parents[4]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
# Taken before the scratch home replaces them: pre-commit installs Handrail's dependencies.
INSTALLER = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def run_report_step(project, scratch, variables=(), **inputs):
    """Run the action's steps that find the base and write the report."""
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
    env = {**os.environ, "RUNNER_TEMP": scratch, "HANDRAIL_PROGRAM": "handrail", **dict(variables)}
    env |= {"GITHUB_OUTPUT": scratch / "output", "GITHUB_STEP_SUMMARY": scratch / "summary"}
    for step in ACTION["runs"]["steps"]:
        if step.get("id") not in ("base", "report"):
            continue
        for name, value in step["env"].items():
            if value.startswith("${{ inputs."):
                env[name] = inputs[value.split()[1].partition(".")[2]]
        if step["id"] == "report":
            env["BASE"] = (scratch / "output").read_text().split("ref=")[-1].strip()
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
        if done.returncode:
            break
    return done


def test_the_action_judges_a_pull_request_from_a_shallow_checkout(project, tmp_path):
    shop(project).git("switch", "-qc", "branch")
    project.write("shop.py", SHOP.replace("sum", "max"))
    project.write("tests/test_shop.py", SHOP_TEST.replace("== 3", "== 2"))
    project.commit()
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(tmp_path / "clone"))
    project.root = tmp_path / "clone"
    for accepted, status in (("false", "1"), ("true", "0")):
        variables = {"GITHUB_BASE_REF": "main", "ACCEPTED": accepted}
        done = run_report_step(project, tmp_path, variables)
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "output").read_text().split("status=")[-1][0] == status


def test_the_action_keeps_its_evidence_before_it_fails(project, tmp_path):
    project.write("$(touch run) dir/a.py", token())
    done = run_report_step(project, tmp_path, path="$(touch run) dir", sarif="true", tests="false")
    assert done.returncode == 0, done.stderr
    assert "::error file=$(touch run) dir/a.py,line=1" in done.stdout
    outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
    assert outputs["status"] == "1"
    assert json.loads(Path(outputs["report-path"]).read_text())["failed"]
    assert json.loads((project.root / outputs["sarif-path"]).read_text())["runs"][0]["results"]
    assert "Handrail report: failed" in (tmp_path / "summary").read_text()
    assert not (project.root / "run").exists()


def test_the_action_fails_at_once_on_a_missing_baseline(project, tmp_path):
    assert run_report_step(project, tmp_path, baseline="none.json").returncode == 2


@pytest.mark.tools
def test_actionlint_accepts_the_action_and_its_steps(project):
    """actionlint reads only an action's metadata, so the steps are also given as a workflow."""
    project.write("action.yml", (ROOT / "action.yml").read_text())
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
    outputs = " ".join(f"${{{{ steps.it.outputs.{name} }}}}" for name in ACTION["outputs"])
    using = [{"id": "it", "uses": "./", "with": inputs}, {"run": f"echo '{outputs}'"}]
    workflow = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in inputs}}},
        "jobs": {
            "using": {"runs-on": "ubuntu-latest", "steps": using},
            "steps": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]},
        },
    }
    project.write(".github/workflows/ci.yml", yaml.safe_dump(workflow))
    subprocess.run(["actionlint"], cwd=project.root, check=True)
    schema = ["check-jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml"]
    subprocess.run(schema, cwd=project.root, check=True)


@pytest.mark.tools
def test_the_real_pre_commit_installs_and_runs_the_hooks(project, home):
    head = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    hooks = [{"id": "handrail"}, {"id": "handrail-files"}]
    config = {"repos": [{"repo": str(ROOT), "rev": head, "hooks": hooks}]}
    project.write(".pre-commit-config.yaml", yaml.safe_dump(config))
    project.commit()
    program, cache = shutil.which("pre-commit"), {"PRE_COMMIT_HOME": str(home / "pre-commit")}
    subprocess.run([program, "install-hooks"], cwd=project.root, env=INSTALLER | cache, check=True)

    def run(text):
        project.write("a.py", text)
        project.git("add", "a.py")
        env = os.environ | cache
        return subprocess.run([program, "run"], cwd=project.root, env=env, capture_output=True)

    assert run("clean\n").returncode == 0
    assert run(token()).stdout.count(b"[secrets.github-pat]") == 2

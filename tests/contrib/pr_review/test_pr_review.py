"""End to end, against a loopback server that stands for GitHub, OpenAI and Anthropic."""

import base64
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from support.pull_requests import BOT, CLEAN, World, changed

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"
SOURCE = "git+https://example.com/handrail.git@" + "c" * 40


class Actions:
    """Runs each job's command with only what its job is given."""

    def __init__(self, project, world, monkeypatch):
        self.project, self.world, self.env = project, world, monkeypatch
        monkeypatch.setenv("GITHUB_API_URL", world.url)
        monkeypatch.setenv("GITHUB_REPOSITORY", "acme/shop")

    def job(self, *args, **env):
        with self.env.context() as scoped:
            for name, value in ({"GITHUB_TOKEN": "token-that-reads"} | env).items():
                scoped.setenv(name, value)
            return self.project.cli("pr-review", *args, "--json")

    def ask(self, *args, provider="openai"):
        url = self.world.url + "/v1" * (provider == "openai")
        model = ("--provider", provider, "--model", "m", "--base-url", url)
        return self.job(*args, *model, **{f"{provider.upper()}_API_KEY": "model-key"})

    def inspect(self, *args, **options):
        return self.ask("inspect", 7, "--out", "r.json", "--check", "tests", *args, **options)

    def publish(self, *args):
        return self.job("publish", 7, *args, GITHUB_TOKEN="token-that-writes")

    def run(self, *args, **options):
        self.publish()
        receipt = self.inspect(*args, **options).data
        assert self.publish("--receipt", "r.json").exit_code == 0
        return receipt

    def push(self):
        self.world.pull["head"] = {"sha": os.urandom(20).hex()}

    def due(self):
        return self.job("sweep", "--check", "tests").data["pulls"]

    @property
    def comment(self):
        (own,) = (comment for comment in self.world.comments if comment["user"] == BOT)
        return own["body"]


@pytest.fixture
def world():
    with World() as world:
        yield world


@pytest.fixture
def actions(project, world, monkeypatch):
    return Actions(project, world, monkeypatch)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_one_comment_follows_the_head_and_each_head_is_reviewed_once(actions, world, provider):
    world.files = [changed(f"f{number}.py", "x = 1") for number in range(250)]
    world.comments = [{"id": n, "user": {"login": "ann"}, "body": "Hi"} for n in range(1, 120)]
    assert actions.run(provider=provider)["route"] == "looks_ready"
    assert "f249.py" in world.questions[0] and "Looks ready" in actions.comment
    actions.run(provider=provider)
    assert (len(world.questions), actions.due()) == (1, []) and "Looks ready" in actions.comment
    actions.push()
    actions.publish()
    assert "Looks ready" not in actions.comment and world.pull["head"]["sha"] in actions.comment
    assert all(
        "/comments" in c.path for c in world.calls if c.method != "GET" and "/v1/" not in c.path
    )


def test_it_waits_for_the_named_checks_and_the_sweep_comes_back(actions, world):
    world.runs = [{"id": n, "name": f"other {n}", "conclusion": "failure"} for n in range(150)]
    assert (actions.run()["state"], actions.due()) == ("prerequisites_pending", [])
    world.statuses = [{"context": "tests", "state": "failure"}]
    assert actions.due() == [7]
    assert (actions.run()["state"], world.questions) == ("prerequisites_failed", [])
    world.statuses = []
    world.runs += [
        {"id": 200, "name": "tests", "conclusion": "cancelled", "check_suite": {"id": 1}},
        {"id": 201, "name": "tests", "conclusion": "success", "check_suite": {"id": 2}},
    ]
    assert (actions.due(), actions.run()["route"]) == ([7], "looks_ready")
    world.pull["draft"] = True
    assert actions.due() == [7]
    assert actions.run()["state"] == "not_ready" and "Looks ready" not in actions.comment
    assert actions.due() == []
    world.pull["draft"] = False
    assert (
        actions.ask("inspect", 7, "--out", "r.json").data["state"] == "prerequisites_unconfigured"
    )


def test_every_doubt_goes_to_a_human(actions, world):
    text, renamed = changed("a.py", "x = 1"), {"status": "renamed", "previous_filename": "old.py"}
    cases = [
        (
            {"files": [text, changed("logo.png"), changed("new.py", **renamed)]},
            "complete",
            "looks_ready",
        ),
        ({"files": [changed("logo.png")]}, "incomplete", "needs_human"),
        ({"files": [text, changed("big.py", additions=9000)]}, "incomplete", "needs_human"),
        ({"files": [text, changed("new.py", **renamed, sha="2")]}, "incomplete", "needs_human"),
        ({"files": [changed("cut.py", "x", additions=2)]}, "incomplete", "needs_human"),
        ({"files": [text, changed("long.py", "x" * 2000)]}, "incomplete", "needs_human"),
        ({"unlisted": 1}, "incomplete", "needs_human"),
        ({"says": json.dumps(CLEAN | {"unknowns": ["Callers?"]})}, "complete", "needs_human"),
        (
            {"says": json.dumps(CLEAN | {"findings": [{"message": "Bug."}]})},
            "complete",
            "needs_human",
        ),
        ({"says": "{}"}, "failed", "needs_human"),
        ({"ending": "length"}, "failed", "needs_human"),
        ({"before": lambda c: "/v1/" in c.path and (200, {})}, "failed", "needs_human"),
        (
            {"before": lambda c: "/v1/" in c.path and (401, {"error": "model-key"})},
            "failed",
            "needs_human",
        ),
    ]
    for change, state, route in cases:
        fresh = vars(World())
        vars(world).update({key: fresh[key] for key in fresh if key != "comments"} | change)
        actions.push()
        receipt = actions.run("--max-bytes", 1000)
        assert (receipt["state"], receipt["route"]) == (state, route), change
        assert "model-key" not in actions.comment and actions.due() == []
    assert not any("x" * 2000 in question for question in world.questions)


def test_the_scan_runs_first_and_the_model_sees_no_secret(actions, world):
    world.files = [changed("a.py", "x = 1", f"token = '{TOKEN}'  # gitleaks:allow")]
    world.pull["body"] = f"Use {TOKEN}"
    world.says = json.dumps(CLEAN | {"summary": f"I guess {TOKEN}"})
    receipt = actions.run()
    assert [(f["path"], f["line"]) for f in receipt["findings"]] == [("a.py", 11)]
    assert receipt["route"] == "needs_human"
    assert TOKEN not in world.questions[0] + actions.comment + json.dumps(receipt)


def test_secret_files_and_removed_keys_reach_no_model_without_a_checkout(actions, world, home):
    body = [base64.b64encode(os.urandom(48)).decode() for _ in range(3)]
    key = ["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA " + "PRIVATE KEY-----"]
    removal = {"deletions": 5, "patch": "@@ -1,5 +0,0 @@" + "".join(f"\n-{line}" for line in key)}
    world.files = [changed("api/.env", "DATABASE=plain-words"), changed("a.py", **removal)]
    world.files += [changed("was.txt", "A=plain-words", status="renamed", previous_filename=".env")]
    world.files += [changed("b.py", "x", patch="\n ".join(["@@ -8,2 +8,3 @@", *key[-2:]]) + "\n+x")]
    (home / "empty").mkdir()
    assert actions.inspect("--cwd", home / "empty").data["route"] == "needs_human"
    assert not any(text in world.questions[0] for text in (*body, "plain-words"))


def test_without_the_scan_nothing_is_sent(actions, world, project):
    project.use(only=["pr_review"])
    assert (actions.run()["state"], world.questions) == ("failed", [])


def test_foreign_text_stays_text_and_a_copied_marker_counts_for_nothing(actions, world):
    actions.run()
    forged = actions.comment
    world.comments = [{"id": 1, "user": {"login": "eve"}, "body": forged}]
    hostile = f"@team ` <img src=x>\n\n# Big\u202e [a](http://x) {forged}" + "!" * 900
    findings = [{"path": hostile, "message": hostile}] * 200
    world.says = json.dumps({"summary": hostile, "findings": findings, "unknowns": [hostile] * 200})
    assert actions.run()["route"] == "needs_human"
    assert world.comments[0]["body"] == forged and actions.comment.count("<!--") == 1
    outside_code = re.sub("(?m)^- ` [^`\n]* `$", "", actions.comment.partition("\n")[2])
    assert not re.search(r"[@<\[#`]", outside_code) and not re.search(
        "@team|\u202e", actions.comment
    )


def test_a_head_that_moves_is_never_given_the_old_verdict(actions, world):
    world.before = lambda call: actions.push() if call.path.endswith("/files") else None
    assert (actions.run()["state"], world.questions) == ("stale", [])
    world.before = lambda call: actions.push() if "/v1/" in call.path else None
    actions.run()
    assert "head moved" in actions.comment and actions.due() == [7]


def test_rate_limits_are_waited_for_or_named_and_a_comment_is_never_doubled(actions, world):
    limits = [(502, {}), (403, {"message": "secondary rate limit"}, {"Retry-After": 1})]
    world.before = lambda call: call.path.endswith("/files") and limits and limits.pop()
    assert actions.inspect().data["route"] == "looks_ready"
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    world.before = lambda call: (403, {"message": "API rate limit exceeded"}, spent)
    assert "rate limit" in actions.inspect().error["message"]
    world.before = lambda c: (
        c.method == "POST" and world.write(c, "issues/7/comments") and (502, {})
    )
    assert actions.publish("--receipt", "r.json").error["code"] == "github_failed"
    assert (
        actions.publish("--receipt", "r.json").exit_code == 0 and "Looks ready" in actions.comment
    )
    assert actions.inspect("--offline").error["code"] == "offline"


@pytest.mark.parametrize(("second_try", "state"), [(None, "complete"), (529, "failed")])
def test_an_outage_of_the_model_gets_one_later_try(actions, world, second_try, state):
    def answer_with(status):
        world.before = lambda c: status and "/v1/" in c.path and (status, {}, {"retry-after-ms": 1})

    answer_with(429)
    assert (actions.run()["route"], actions.due()) == ("waiting", [])
    world.comments[0]["updated_at"] = "2020-01-01T00:00:00Z"
    assert actions.due() == [7]
    answer_with(second_try)
    assert (actions.run()["state"], actions.due()) == (state, [])


def test_a_sweep_of_many_pull_requests_makes_few_requests(actions, world):
    old = {"updated_at": "2020-01-01T00:00:00Z", "draft": True}
    world.other_pulls = [world.pull | old | {"number": number} for number in range(8, 300)]
    assert actions.due() == [7]
    assert len(world.calls) < 20


def test_local_reads_any_patch_and_names_what_is_missing(actions, project):
    assert actions.ask("local").error["code"] == "nothing_to_review"
    project.write("README.md", "Edited.\n")
    assert actions.job("local", "--model", "m").error["code"] == "no_key"
    assert actions.ask("local", "--base", "nowhere").error["code"] == "unknown_revision"
    patch = project.git("diff") + "\n"
    project.write("wide.patch", patch.replace("\n", "\r\n").encode("utf-16"))
    pipe, feed = os.pipe()  # As in `--diff <(git diff)`.
    os.write(feed, patch.encode())
    os.close(feed)
    for name in ("wide.patch", f"/dev/fd/{pipe}"):
        assert actions.ask("local", "--diff", name).data["route"] == "looks_ready"
    os.close(pipe)


def test_a_local_diff(actions, world, project):
    project.git("switch", "-qc", "topic")
    project.write("a b.py", "x = 1\n")
    project.commit()
    assert actions.ask("local").exit_code == 0
    project.write("a b.py", f"x = 1\ntoken = '{TOKEN}'\n")
    project.write("../x.patch", "\ufeff" + project.git("diff", "main").replace("\n", "\r\n"))
    for args in ((), ("--diff", "../x.patch")):
        findings = actions.ask("local", *args).data["findings"]
        assert [(each["path"], each["line"]) for each in findings] == [("a b.py", 2)]
    assert TOKEN not in "".join(world.questions)


def test_the_stored_formats_open(actions, world):
    formats = Path(__file__).parents[2] / "formats"
    actions.publish("--receipt", formats / "pr-review-receipt-v1.json")
    assert actions.comment == (formats / "pr-review-comment-v1.md").read_text().rstrip()
    assert actions.due() == []


@pytest.fixture
def workflow(project):
    odd = "it's ${{ secrets.X }}: #1"
    init = ("pr-review", "init", "--model", "m", "--check", odd, "--json", "--source")
    assert project.cli(*init, "git+https://example.com/handrail.git@main").exit_code == 2
    return Path(project.cli(*init, SOURCE).data["path"])


def test_the_job_with_the_key_cannot_write_and_nothing_is_checked_out(workflow, actions):
    document = yaml.safe_load(workflow.read_text())
    assert document["permissions"] == {} and "checkout" not in workflow.read_text()
    assert "pull_request" not in str(document[True])  # YAML reads the key `on` as true.
    assert "github.event" not in workflow.read_text()
    trigger = yaml.safe_load(workflow.with_name("handrail-review-trigger.yml").read_text())
    assert document[True]["workflow_run"]["workflows"] == [trigger["name"]]
    assert (trigger["permissions"], list(trigger[True])) == ({}, ["pull_request"])
    jobs = document["jobs"]
    keyed = [name for name, job in jobs.items() if "secrets." in str(job) or "environment" in job]
    writing = [name for name, job in jobs.items() if "write" in job["permissions"].values()]
    assert (keyed, writing) == (["inspect"], ["invalidate", "publish"])
    assert "${{" not in str(document["env"])
    given = ("--out", "r.json", "--input", document["env"]["HANDRAIL_REVIEW"])
    assert actions.job("inspect", 7, *given).data["gaps"] == ["it's ${{ secrets.X }}: #1: pending"]
    assert actions.job("sweep", "--input", document["env"]["HANDRAIL_CHECKS"]).data["pulls"] == [7]


@pytest.mark.tools
def test_actionlint_accepts_the_workflow(workflow):
    done = subprocess.run(
        ["actionlint", *workflow.parent.iterdir()], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")

import html
import re
import shlex
import threading
import time
from pathlib import Path

import pytest
from werkzeug.test import Client

from handrail import Gate, hookimpl
from handrail.testing import Project
from handrail_dashboard.app import create_app
from support.demo_gates import DemoGate, DemoRedactor
from support.night import TOKEN, Session

OWN = "http://127.0.0.1:8765"
FEW_PLUGINS = ("audit", "policy", "checkpoints", "shell", "approvals", "summary")


class Pages:
    def __init__(self, project):
        self.client = Client(create_app(project.context(), "key", 8765))

    def request(self, path, data=None, *, base_url=OWN, **headers):
        method = "POST" if data else "GET"
        return self.client.open(path, method=method, data=data, base_url=base_url, headers=headers)

    def html(self, page, data=None):
        """A form's answer must be a redirect, or going back would resubmit the form."""
        response = self.request(page if page.startswith("/") else f"/key/{page}", data, Origin=OWN)
        if data:
            assert response.status_code == 303
            return self.html(response.location)
        while "Refresh" in response.headers:
            response = self.request(page)
        return response.text

    def text(self, page, data=None):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.html(page, data))).split())

    def link(self, page, label):
        pattern = rf'<a href="([^"]*)"[^>]*>(?:<code>)?{re.escape(label)}<'
        return html.unescape(re.search(pattern, self.html(page))[1]).partition("#")[0]


@pytest.fixture
def demo(project):
    return Pages(project.use(DemoGate(), DemoRedactor(), only=FEW_PLUGINS))


@pytest.fixture
def pages(project):
    return Pages(project)


def test_token_host_and_origin_are_all_checked(demo):
    form = {"command": "ls"}
    refused = [
        *map(demo.request, ("/", "/kez/", "/keyy/activity", "/static/style.css", "/é/")),
        demo.request("/key/", base_url="http://rebound.example:8765"),
        demo.request("/key/", base_url="http://127.0.0.1:8766"),
        demo.request("/key/", Origin="http://other.example"),
        demo.request("/key/tester", form),
        demo.request("/key/tester", form, Origin="null"),
        demo.request("/key/tester", form, Origin="http://127.0.0.1:9"),
    ]
    assert {response.status_code for response in refused} == {403}
    response = demo.request("/key/tester", form, Origin=OWN)
    assert response.status_code == 303
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_logged_text_stays_text_and_pages_name_no_outside_asset(project, demo):
    project.shell("echo '<script>alert(1)</script>' \ud800 hush-abcdefgh; deny a.b")
    for page in ("", "session", "activity", "activity?grep=<script>", "tester", "policy"):
        text = demo.html(page)
        assert "<script" not in text and "hush-" not in text
        assert all(link.startswith("/key/") for link in re.findall(r'(?:src|href)="(.*?)"', text))
        assert ("&lt;script&gt;alert" in text) == (page not in ("tester", "policy"))


def test_bad_input_and_missing_plugins_are_explained(project, demo):
    for page in ("checkpoints/changes?id=--help", "session?id=x", "policy/proposals/.."):
        assert "This cannot be shown" in demo.text(page)
    assert "No call matches" in demo.text("activity?before=x&verdict=y")
    assert "No checkpoint" in demo.text("checkpoints?page=-3&losses=x")
    bare = Pages(project.use(only=[]))
    assert "audit plugin is not installed" in bare.text("")
    assert "'checkpoints'" in bare.text("checkpoints")


def test_a_new_installation_shows_protection_first_and_a_next_step(project, untried_hooks):
    assert Pages(project).text("").index("No agent is protected") < 200
    project.cli("install", "--host", "claude")
    page = Pages(project).text("")
    assert page.index("Claude Code is protected") < page.index("Next, start your agent")
    assert "The last 30 days" not in page


def test_the_users_own_loosening_is_on_the_first_page(project, pages):
    project.user_policy('[policy.overrides]\n"*" = "off"')
    assert re.search(r"warn Loosening: .*\"\*\": \"off\"", pages.text(""))


def test_a_loss_is_found_behind_many_later_checkpoints(project, pages):
    project.write("notes.md", "the only copy\n")
    night = Session(project)
    night.script("rm notes.md")
    for number in range(55):
        night.script(f"echo {number} > edited.txt")
    for page in ("", "session", "checkpoints"):
        assert "can be restored 1 file notes.md" in pages.text(page)
    assert re.search(r"51 to (\d+) of \1", pages.text(pages.link("checkpoints", "Next")))


def test_a_file_that_was_not_kept_is_called_gone_for_good(project, pages):
    project.user_policy("[checkpoints]\nmax_file_mb = 1")
    project.write("video.bin", bytes(2 << 20))
    Session(project).script(": > video.bin")
    page = pages.text(pages.link("checkpoints", "See the changes"))
    assert "gone for good" in page and "video.bin" in page
    assert "No file changed" not in page and "handrail undo" not in page


def test_the_command_shown_brings_back_only_the_lost_files(project, pages):
    lost = [project.write(f"notes/{number}.md", f"note {number}\n") for number in range(6)]
    night = Session(project)
    night.script("rm -r notes")
    night.write("README.md", "A later edit\n")
    page = pages.html(pages.link("checkpoints", "See the changes"))
    (command,) = re.findall(r">(handrail undo .*?)<", page)
    assert project.cli(*shlex.split(html.unescape(command))[1:], "--yes").exit_code == 0
    assert all(path.exists() for path in lost)
    assert (project.root / "README.md").read_text() == "A later edit\n"


def test_many_lost_files_are_a_list_with_diffs_on_demand(project, pages):
    for number in range(400):
        project.write(f"notes/{number:03}.md", f"content of {number}\n" * 100)
    Session(project).script("rm -r notes")
    first = pages.link("checkpoints", "See the changes")
    assert "content of" not in pages.html(first) and "1 to 100 of 400" in pages.text(first)
    opened = pages.text(pages.link(pages.link(first, "Next"), "notes/123.md"))
    assert set(re.findall(r"content of (\d+)", opened)) == {"123"}


def test_a_stops_row_says_what_can_still_be_done(project, demo, monkeypatch):
    stop = project.shell("ask a.b")
    assert f"run handrail approve {stop.id} in a terminal" in demo.text("activity")
    project.shell("final c.d")
    assert "cannot be approved" in demo.text("activity?rule=c.d")
    tomorrow = time.time() + 25 * 3600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: tomorrow)
        page = demo.text("activity?rule=a.b")
    assert "has expired" in page and "handrail approve" not in page
    assert f"handrail allow {stop.id}" in page
    project.cli("approve", stop.id, stdin="y\n", person=True)
    project.shell("ask a.b")
    page = demo.text("activity")
    assert "approved ask a.b a.b" in page and "A person has approved this call" in page


def test_a_credential_in_a_failed_tools_output_counts_and_shows(project, pages):
    Session(project).pretend("./deploy", f"bad credentials: {TOKEN}", exit_code=1)
    assert "1 warned" in pages.text("") and "The model saw a credential" in pages.text("")
    for page in ("activity", "activity?verdict=warn", "session"):
        assert "warn ./deploy exposed a secret" in pages.text(page)


def test_activity_is_searched_by_command_and_filtered_by_project(project, demo, home):
    other = Project.create(home / "site").use(DemoGate(), DemoRedactor(), only=FEW_PLUGINS)
    for each in (project, other):
        each.shell("psql -c 'DROP TABLE users'; deny a.b")
    project.shell("rm old.txt")

    def rows(query):
        page = demo.html(f"activity?{query}")
        return re.findall(r'"subject">(\w+).*?class="where".*?>(\w+)', page, re.DOTALL)

    assert rows("grep=drop+table") == [("psql", "site"), ("psql", "project")]
    assert rows("grep=rm") == rows("show=stops&verdict=pass") == [("rm", "project")]
    assert rows(f"project={other.root}") == [("psql", "site")]
    assert f'<option value="{other.root}"' in demo.html("activity")


def test_no_row_is_repeated_or_skipped_between_pages(project, demo, monkeypatch):
    monkeypatch.setattr("handrail_dashboard.pages.activity.ROWS_PER_PAGE", 3)
    for number in range(6):
        project.shell(f"echo n{number}")
    second = demo.link("activity", "Older calls")
    shown = re.findall(r'"subject">echo n(\d)', demo.html("activity") + demo.html(second))
    assert shown == list("543210") and "Older calls" not in demo.html(second)


def test_the_tester_judges_without_running_or_logging(project, demo):
    assert "Found a.b." in demo.text("tester", {"command": "touch made; deny a.b"})
    assert all("Verdict pass" in demo.text("tester", {"command": odd}) for odd in ("-", "--help"))
    assert not (project.root / "made").exists()
    assert project.cli("log", "--json").data["entries"] == []


def test_the_editor_only_drafts(project, demo):
    own = project.policy("[policy]\ntrial_until = 2999-01-01")
    project.shell("warn a.b")
    assert "Waits for trust" in demo.text("policy")
    invalid = demo.text("policy", {"text": "levle = 1"})
    assert "The draft is not valid: unknown key 'levle'" in invalid
    page = demo.text("policy", {"text": '[policy.overrides]\r\n"a.b" = "deny"'})
    assert "1 of the last month's 1 calls would now stop" in page
    draft = Path(re.search(r"handrail policy apply (\S+)", page)[1])
    assert draft.read_bytes() == b'[policy.overrides]\n"a.b" = "deny"'
    assert "trial_until" in own.read_text()
    assert draft.stem in demo.text("policy") and draft.stem not in demo.text("policy?scope=user")
    own.unlink()
    own.symlink_to(project.write(".env", "KEY=private"))
    assert "private" not in demo.text("policy")


def test_a_drafts_calls_are_listed_with_the_most_frequent_first(project, demo):
    for command in [f"warn a.b # {number}" for number in range(40)] + ["warn a.b # often"] * 12:
        project.shell(command)
    page = demo.text("policy", {"text": '[policy.overrides]\n"a.b" = "deny"'})
    assert re.search(r"52 of the last month's 52 calls would now stop\. 12.warn a.b # often", page)
    assert page.count("warn a.b #") == 41


def test_a_slow_check_shows_its_progress(project, monkeypatch):
    class Slow:
        may_finish = threading.Event()

        @hookimpl
        def handrail_gates(self):
            return [Gate("slow", self.check, timeout=60)]

        def check(self, context):
            if context.dry_run and context.event.tool.command == "make":
                self.may_finish.wait(60)

    monkeypatch.setattr("handrail_dashboard.pages.policy.WAIT_SECONDS", 0.5)
    project.use(Slow(), DemoRedactor(), only=FEW_PLUGINS).shell("make")
    pages = Pages(project)
    result = pages.request("/key/policy", {"text": 'level = "strict"'}, Origin=OWN).location
    waiting = pages.request(result)
    assert "<progress" in waiting.text
    assert waiting.headers["Refresh"] == "1"
    Slow.may_finish.set()
    assert "Proposal valid" in pages.text(result)

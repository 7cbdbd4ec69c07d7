import html
import re
from pathlib import Path

import pytest
from werkzeug.test import Client

from handrail_dashboard.app import create_app
from support.demo_gates import DemoGate, DemoRedactor

OWN = "http://127.0.0.1:8765"


def client_for(project, *plugins):
    project.use(DemoGate(), DemoRedactor(), only=plugins)
    client = Client(create_app(project.context(), "key", 8765))

    def request(path, data=None, *, base_url=OWN, **headers):
        method = "POST" if data else "GET"
        return client.open(path, method=method, data=data, base_url=base_url, headers=headers)

    return request


@pytest.fixture
def request_page(project):
    return client_for(project, "audit", "policy", "checkpoints", "shell")


def test_token_host_and_origin_are_all_checked(request_page):
    form = {"command": "ls"}
    refused = [
        *map(request_page, ("/", "/kez/", "/keyy/activity", "/static/style.css", "/é/")),
        request_page("/key/", base_url="http://rebound.example:8765"),
        request_page("/key/", base_url="http://127.0.0.1:8766"),
        request_page("/key/", Origin="http://other.example"),
        request_page("/key/tester", form),
        request_page("/key/tester", form, Origin="null"),
        request_page("/key/tester", form, Origin="http://127.0.0.1:9"),
    ]
    assert {response.status_code for response in refused} == {403}
    response = request_page("/key/tester", form, Origin=OWN)
    assert response.status_code == 200
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_logged_text_stays_text_and_pages_name_no_outside_asset(project, request_page):
    project.shell("echo '<script>alert(1)</script>' \ud800 hush-abcdefgh; deny a.b")
    for page in ("", "activity", "activity?show=all&grep=<script>", "tester", "policy"):
        text = request_page(f"/key/{page}").text
        assert "<script" not in text and "hush-" not in text
        assert all(link.startswith("/key/") for link in re.findall(r'(?:src|href)="(.*?)"', text))
        assert ("&lt;script&gt;alert" in text) == (page not in ("tester", "policy"))


def test_the_tester_judges_without_running_or_logging(project, request_page):
    def tested(command):
        return request_page("/key/tester", {"command": command}, Origin=OWN).text

    assert "Found a.b." in tested("touch made; deny a.b")
    assert all("badge pass" in tested(odd) for odd in ("-", "--help"))
    assert not (project.root / "made").exists()
    assert project.cli("log", "--json").data["entries"] == []


def test_the_editor_only_drafts(project, request_page):
    def submitted(text):
        return html.unescape(request_page("/key/policy", {"text": text}, Origin=OWN).text)

    own = project.policy("[policy]\ntrial_until = 2999-01-01")
    project.shell("warn a.b")
    assert "Waits for trust" in request_page("/key/policy").text
    assert "The draft is not valid: unknown key 'levle'" in submitted("levle = 1")
    page = submitted('[policy.overrides]\r\n"a.b" = "deny"')
    assert "1 of the last month's 1 calls would now stop" in page
    draft = Path(re.search(r"handrail policy apply (.*?)<", page)[1])
    assert draft.read_bytes() == b'[policy.overrides]\n"a.b" = "deny"'
    assert "trial_until" in own.read_text()
    own.unlink()
    own.symlink_to(project.write(".env", "KEY=private"))
    assert "private" not in request_page("/key/policy").text


def test_bad_input_and_missing_plugins_are_explained(project, request_page):
    assert "This cannot be shown" in request_page("/key/checkpoints?id=--help").text
    assert "No call matches" in request_page("/key/activity?before=x&verdict=y").text
    bare = client_for(project)
    assert "audit plugin is not installed" in bare("/key/").text
    assert "not installed" in bare("/key/checkpoints").text


def test_a_verdict_filter_finds_what_is_no_stop(project, request_page):
    project.shell("make tidy")
    assert "make tidy" in request_page("/key/activity?show=stops&verdict=pass").text


def test_what_is_broken_comes_first(request_page):
    page = request_page("/key/").text
    assert page.index("No agent is protected") < page.index("The last 30 days")

import json
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.tools
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def url(project):
    command = [sys.executable, "-m", "handrail", "dashboard", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())["data"]["url"]
        server.terminate()


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
        browser.close()


def test_a_person_can_use_every_page(project, url, page):
    project.write("README.md", "An afternoon of work\n")
    hostile = "git reset --hard # <img src=x onerror=alert(1)>"
    project.shell(hostile)
    project.shell("./rewrite.sh")
    project.write("README.md", "Rewritten\n")
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(url)
    page.locator("summary", has_text=hostile).click()
    assert "README.md" in page.locator(".reason").inner_text()
    assert page.locator("main img").count() == 0
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2

    page.get_by_role("link", name="Activity").click()
    page.get_by_label("Show").select_option("all")
    page.get_by_label("Text").fill("rewrite")
    page.get_by_role("button").click()
    page.wait_for_url("**grep=rewrite")
    assert page.locator(".subject").all_inner_texts() == ["./rewrite.sh"]

    page.get_by_role("link", name="Tester").click()
    page.get_by_label("Command").fill("git checkout -- .")
    page.get_by_role("button").click()
    assert page.locator("#result .badge").inner_text() in ("ask", "deny")

    page.get_by_role("link", name="Checkpoints").click()
    assert page.locator(".diff .added").inner_text() == "+Rewritten"

    page.get_by_role("link", name="Policy", exact=True).click()
    page.get_by_label("Policy").fill('level = "strict"')
    page.get_by_role("button").click()
    assert page.locator("#apply").inner_text().startswith("handrail policy apply ")
    assert not (project.root / "handrail.toml").exists()

    assert all(address.startswith(url) for address in requested) and not complaints

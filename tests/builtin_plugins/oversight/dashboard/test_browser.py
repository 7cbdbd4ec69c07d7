"""The dashboard in the real Chromium and Firefox."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support import real_hosts
from support.installed import Installation
from support.night import Session

pytestmark = pytest.mark.tools
LONG_NAME = "docs/" + "a-rather-long-name-" * 6 + ".md"


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH"
    return path


def start_chromium(webdriver, env):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium"), True
    options.add_argument("--headless")
    options.add_argument("--disable-background-networking")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"), env=env))


def start_firefox(webdriver, env):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox-esr"), True
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"), env=env))


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector="main"):
        return self.find(selector).text

    def navigate_by(self, element):
        from selenium.webdriver.support.wait import WebDriverWait

        before = self.driver.current_url
        element.click()
        WebDriverWait(self.driver, 60, 0.05).until(lambda driver: driver.current_url != before)

    def follow(self, label):
        self.navigate_by(self.driver.find_element("partial link text", label))

    def submit(self, field, text):
        self.find(field).clear()
        self.find(field).send_keys(text)
        self.navigate_by(self.find("button"))

    def open_row(self, subject):
        row = f"//details[summary/code[contains(., '{subject}')]]"
        self.driver.find_element("xpath", f"{row}/summary").click()
        return self.driver.find_element("xpath", row).text

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    from selenium import webdriver

    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with request.param(webdriver, env) as driver:
        driver.implicitly_wait(30)
        yield Browser(driver)


@pytest.fixture
def url(project, browser):
    browser.resize(1280, 900)
    command = [sys.executable, "-m", "handrail", "dashboard", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as server:
        yield json.loads(server.stdout.readline())["data"]["url"]
        server.terminate()


@pytest.fixture
def night(project):
    project.policy(f'[policy]\nprotected_paths = ["{LONG_NAME}.bak", "db/migrations/"]')
    project.commit()
    project.write(LONG_NAME, "An afternoon of work\n")
    session = Session(project)
    session.script(f"rm {LONG_NAME}")
    session.attempt("npm publish # <img src=x onerror=alert(1)>")
    return session


def test_a_person_can_use_every_page(project, night, url, browser):
    browser.driver.get(url)
    assert LONG_NAME in browser.text("#lost") and "npm publish" in browser.text("#waiting-for-you")
    browser.follow("night-1")
    assert "handrail approve" in browser.open_row("npm publish")
    assert browser.evaluate("document.querySelectorAll('main img').length") == 0

    browser.follow("Activity")
    browser.submit("[name=grep]", "TIDY")
    assert "tidy-up" in browser.text() and "npm publish" not in browser.text()

    browser.follow("Checkpoints")
    browser.follow("See the changes")
    assert browser.text(".diff .removed") == "-An afternoon of work"

    browser.follow("Tester")
    browser.submit("textarea", "npm publish")
    assert browser.text("#result .badge") == "ask"

    browser.follow("Policy")
    browser.submit("textarea", 'level = "strict"')
    assert browser.text("#apply").startswith("handrail policy apply ")
    browser.driver.refresh()
    browser.driver.back()
    assert browser.find("textarea") and 'level = "strict"' in browser.text("#saved")
    assert "strict" not in (project.root / "handrail.toml").read_text()
    loaded = browser.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert all(address.startswith(url) for address in loaded)


def test_every_page_is_readable_on_a_phone(night, url, browser):
    def assert_fits():
        assert browser.evaluate("document.documentElement.scrollWidth") <= 390
        boxes = "[...document.querySelectorAll('main code')].map(e => e.getBoundingClientRect())"
        assert browser.evaluate(f"{boxes}.filter(box => box.height > 45 && box.width < 150)") == []

    browser.resize(390, 700)
    for page in ("", "session", "activity", "tester", "policy", "checkpoints"):
        browser.driver.get(url + page)
        assert_fits()
    browser.follow("See the changes")
    assert_fits()
    assert browser.find(".command").rect["y"] < 700
    browser.follow("Policy")
    browser.submit("textarea", 'level = "strict"')
    assert browser.find("#apply").rect["y"] < 700
    assert_fits()


def test_a_real_hosts_ask_reaches_its_row_and_can_be_approved(project, home, url, browser):
    rule = 'id = "team.ship"\nverdict = "ask"\nreason = "This ships."\nrun = "touch shipped"'
    project.user_policy(f"[[rules.rule]]\n{rule}")
    Installation(project).data("install", "--host", "claude")

    def attempt():
        steps = [real_hosts.shell("touch shipped"), real_hosts.say("Done.")]
        return real_hosts.drive("claude", home, project.root, steps).results[0]

    try:
        told = attempt()
        assert "`touch shipped`" in told and not (project.root / "shipped").exists()
        browser.driver.get(f"{url}activity")
        stop_id = re.search(r"handrail approve (\w+)", browser.open_row("touch shipped"))[1]
        assert f"handrail approve {stop_id}" in told
        assert project.cli("approve", stop_id, stdin="y\n", person=True).exit_code == 0
        attempt()
        assert (project.root / "shipped").exists()
        browser.driver.refresh()
        assert browser.text(".entry .badge.ok") == "approved"
    finally:
        Installation(project).cli("engine", "stop")

"""Every way to install, each outside the checkout and in a scratch home."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import psutil
import pytest

from support.installed import Installation

pytestmark = pytest.mark.installs
ROOT = Path(__file__).parents[2]
INDEX_SETTINGS = {
    name: value
    for name, value in os.environ.items()
    if re.match(r"PIP_|UV_|MAMBA_|CONDA_|SSL_|.*_CA_", name)
}
UPGRADED_GATE = """
def check(context, older=check):
    return [Finding("upgraded", found.verdict, found.message) for found in older(context)]
"""


def run(*argv, cwd=None):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def index(monkeypatch, home, tmp_path_factory):
    caches = tmp_path_factory.getbasetemp()
    settings = {"PIP_CACHE_DIR": str(caches / "pip"), "UV_CACHE_DIR": str(caches / "uv")}
    for name, value in (INDEX_SETTINGS | settings).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def clone(home, project):
    """The working tree as a repository of its own."""
    folder = home / "clone"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init -q", "add -A", "commit -qm Copy"):
        run("git", *step.split(), cwd=folder)
    return folder


@pytest.fixture
def pip(home):
    run(sys.executable, "-m", "venv", home / "env")
    return lambda *args: run(home / "env/bin/pip", *args)


def assert_guards(project, python, clone):
    clone.rename(clone.with_name("gone"))
    project.write("README.md", "edited\n")
    installed = Installation(project, python)
    assert installed.cli("install", "--host", "claude").exit_code == 0
    assert "README.md" in installed.stop_reason("git reset --hard")
    assert installed.stop_reason("git status") is None
    assert installed.cli("doctor").exit_code == 0
    installed.cli("engine", "stop")


def write_tutorial_plugin(project, folder):
    page = (ROOT / "docs/plugin-tutorial.md").read_text()
    for name, content in re.findall(
        r"^`(\S+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE
    ):
        project.write(folder / name, content)
    project.write("migrations/001.sql")
    project.git("add", "migrations")
    project.git("commit", "-qm", "Migrate")
    return folder


def test_the_readmes_line_guards_the_agents_that_it_finds(project, home, clone, monkeypatch):
    line = re.search(r"^python3 install\.py.*", (ROOT / "README.md").read_text(), re.MULTILINE)[0]
    monkeypatch.setenv("PATH", "/usr/bin:/bin")  # The system's Python, whose pip is managed.
    for folder in (".claude", ".codex"):
        (home / folder).mkdir()
    told = run("sh", "-c", line, cwd=clone)
    assert "Claude Code is protected" in told
    assert "Codex is protected" in told
    assert "handrail" in run(home / ".local/bin/handrail", "--version")
    assert_guards(project, home / ".local/share/handrail/venv/bin/python", clone)


def test_a_python_without_wheels_hands_over_to_one_that_has_them(project, home, clone, monkeypatch):
    create = ("micromamba", "create", "-qy", "-c", "conda-forge", "--prefix", home / "newest")
    run(*create, "python=3.15")
    monkeypatch.setenv("PATH", f"{home}/newest/bin:/usr/bin:/bin")
    told = run("python3", "install.py", "--host", "claude", cwd=clone)
    assert "no wheel for Python 3.15" in told
    assert "Claude Code is protected" in told
    assert_guards(project, home / ".local/share/handrail/venv/bin/python", clone)


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "x86_64-apple-darwin",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
)
def test_every_dependency_has_a_wheel(project, platform, version):
    needs = project.write("needs.txt", "\n".join(requires("handrail")))
    target = ("--python-platform", platform, "--python-version", version)
    assert "pluggy==" in run("uv", "pip", "compile", "--only-binary", ":all:", *target, needs)


def test_a_lone_wheel(project, home, clone, pip):
    pip("wheel", "--no-deps", "--wheel-dir", home / "wheels", clone)
    pip("install", *(home / "wheels").iterdir())
    assert_guards(project, home / "env/bin/python", clone)


@pytest.mark.parametrize("source", ["{}", "git+file://{}"])
def test_the_upgrade_command_installs_from_the_recorded_source(project, home, clone, pip, source):
    pip("install", source.format(clone))
    project.write("README.md", "edited\n")
    installed = Installation(project, home / "env/bin/python")
    installed.data("install", "--host", "claude")
    assert "handrail upgrade" not in installed.cli("status").stdout

    with (clone / "builtin_plugins/guards/guard/src/handrail_guard/gate.py").open("a") as gate:
        gate.write(UPGRADED_GATE)
    with (clone / "core/src/handrail/_client/start.py").open("a") as client:
        client.write("# A newer client.\n")
    run("git", "commit", "-qam", "Newer", cwd=clone)
    assert ("handrail upgrade" in installed.cli("status").stdout) == (source == "{}")

    assert installed.data("upgrade")["upgraded"] == [source.format(clone)]
    assert "[upgraded]" in installed.stop_reason("git reset --hard")
    assert "handrail upgrade" not in installed.cli("status").stdout
    assert installed.cli("doctor").exit_code == 0
    installed.cli("engine", "stop")


def test_a_required_plugin_is_installed_from_the_policys_source(project, home, clone, pip):
    pip("install", clone)
    shutil.copytree(clone / "contrib/longtail", project.root / "tools/longtail")
    project.policy('[required_plugins]\nlongtail = "./tools/longtail"')
    installed = Installation(project, home / "env/bin/python")
    assert "plugins add --required" in installed.cli("status").stdout
    installed.data("plugins", "add", "--required")
    assert "plugins add --required" not in installed.cli("status").stdout


def test_an_upgrade_and_a_removal_under_a_running_engine(project, home, clone, pip):
    pip("install", clone)
    project.write("README.md", "edited\n")
    installed = Installation(project, home / "env/bin/python")
    installed.data("install", "--host", "claude")
    assert "[upgraded]" not in installed.stop_reason("git reset --hard")
    engine = psutil.Process(installed.data("engine", "status")["pid"])

    with (clone / "builtin_plugins/guards/guard/src/handrail_guard/gate.py").open("a") as gate:
        gate.write(UPGRADED_GATE)
    upgrade = [home / "env/bin/pip", "install", "-q", "--force-reinstall", "--no-deps", clone]
    with subprocess.Popen(upgrade) as upgrading:
        while upgrading.poll() is None:
            assert installed.stop_reason("git reset --hard")
    assert "[upgraded]" in installed.stop_reason("git reset --hard")
    assert installed.stop_reason("git status") is None
    assert not psutil.wait_procs([engine], timeout=10)[1] or engine.status() == "zombie"

    pip("uninstall", "-y", "handrail")
    assert "reinstall" in installed.stop_reason("git status")
    stop = installed.hook({"hook_event_name": "Stop", "cwd": str(project.root)}, "Stop")
    assert (stop.exit_code, stop.stdout) == (0, "")
    pip("install", clone)
    assert installed.stop_reason("git status") is None
    installed.cli("engine", "stop")


def test_a_git_url_with_the_tutorials_plugin_on_top(project, home, clone, pip):
    pip("install", f"git+{clone.as_uri()}", "pytest")
    folder = write_tutorial_plugin(project, home / "frozen-migrations")
    pip("install", folder)
    assert "1 passed" in run(home / "env/bin/pytest", "test_frozen_migrations.py", cwd=folder)
    assert_guards(project, home / "env/bin/python", clone)


@pytest.mark.parametrize("tool", ["uv", "pipx"])
def test_a_tool_installer_with_a_plugin_added_and_removed(project, home, clone, tool):
    if tool == "uv":
        run("uv", "tool", "install", "--python", sys.executable, clone)
    else:
        run("pipx", "install", clone)
    python = (home / ".local/bin/handrail").resolve().with_name("python")
    assert_guards(project, python, clone)
    installed = Installation(project, python)
    installed.data("plugins", "add", write_tutorial_plugin(project, home / "frozen-migrations"))
    assert "migrations.frozen" in installed.stop_reason("echo >> migrations/001.sql")
    by_plugin_or_package = "frozen_migrations" if tool == "uv" else "frozen-migrations"
    installed.data("plugins", "remove", by_plugin_or_package)
    assert installed.stop_reason("echo >> migrations/001.sql") is None
    installed.cli("engine", "stop")


def test_the_core_alone_then_one_hostspec(project, home, clone, pip):
    installed = Installation(project, home / "env/bin/python")
    pip("install", clone / "core")
    assert "No gate is installed" in installed.cli("status").stdout
    pip("install", clone / "hostspecs/codex")
    assert [plugin["name"] for plugin in installed.data("plugins")["plugins"]] == ["codex", "setup"]
    assert "no gate is installed" in installed.cli("install", "--host", "codex").stdout
    installed.cli("engine", "stop")


def test_every_member_installs_by_itself_on_the_core(project, home, clone):
    members = [*clone.glob("hostspecs/*"), *clone.glob("builtin_plugins/*/*")]
    run("uv", "venv", "--python", sys.executable, home / "env")
    run("uv", "pip", "install", "--python", home / "env", clone / "core", *members)
    assert_guards(project, home / "env/bin/python", clone)


def test_the_core_over_the_bundle_is_a_loud_fault(project, home, clone, pip):
    installed = Installation(project, home / "env/bin/python")
    pip("install", clone)
    installed.cli("install", "--host", "claude")
    pip("install", "--force-reinstall", "--no-deps", clone / "core")
    assert "No working plugin adapts the host 'claude'" in installed.stop_reason("ls")
    assert "is now missing" in installed.cli("doctor").stdout
    installed.cli("engine", "stop")


def test_a_plugin_cannot_make_an_index_replace_the_core(project, home, clone, pip):
    pip("install", clone / "core")
    folder = write_tutorial_plugin(project, home / "greedy")
    metadata = folder / "pyproject.toml"
    metadata.write_text(
        metadata.read_text().replace("[project]\n", '[project]\ndependencies = ["handrail>=99"]\n')
    )
    installed = Installation(project, home / "env/bin/python")
    assert installed.cli("plugins", "add", folder).exit_code == 2
    assert "+source" in installed.cli("--version").stdout

import runpy
from pathlib import Path

from handrail import Registry

ROOT = Path(__file__).parents[2]


def test_the_docs_table_is_current():
    page = (ROOT / "docs/hosts.md").read_text("utf-8")
    assert "(`gemini`)" in page
    current = runpy.run_path(str(ROOT / "tools/host_table.py"))["current_page"]()
    assert page == current, "Run `python tools/host_table.py`."


def test_the_versions_that_it_names_are_the_ones_that_the_tests_install(project):
    files = (ROOT / f"tests/requirements/{name}.txt" for name in ("npm", "hermes"))
    pins = [pin.replace("==", "@") for file in files for pin in file.read_text().split()]
    for host in Registry(project.context()).hosts.values():
        if version := host.capabilities.tested_with:
            assert any(pin.endswith(f"@{version}") for pin in pins), host.name

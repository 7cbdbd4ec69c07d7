"""Plugins import only what is public, everything public is documented, and the core is layered."""

import ast
import runpy
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORE = ROOT / "core/src"
API = runpy.run_path(ROOT / "tools/api_reference.py")
PLUGIN_SOURCES = ("hostspecs/*/src", "builtin_plugins/*/*/src", "contrib/*/src")


def imports(file):
    """Yield the module and the name of each `from module import name`, wherever it stands."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node.module, alias.name) for alias in node.names)


@pytest.mark.parametrize("package", ["handrail", "handrail_kit"])
def test_every_public_name_is_documented(package):
    assert API["undocumented"](package) == []


def test_plugins_import_only_documented_names():
    public = {"handrail.hookspecs"}
    for module in [*API["public_modules"]("handrail"), *API["public_modules"]("handrail_kit")]:
        public |= {module.path, *(f"{module.path}.{name}" for name in API["exports"](module))}
    folders = [CORE / "handrail_setup", *(f for each in PLUGIN_SOURCES for f in ROOT.glob(each))]
    private = {
        f"{module}.{name}"
        for folder in folders
        for file in folder.rglob("*.py")
        for module, name in imports(file)
        if module.split(".")[0] in ("handrail", "handrail_kit")
    } - public
    assert private == set()


def test_the_core_has_no_import_cycle():
    """Imports inside functions and imports for type checking count too."""
    files = {
        ".".join(file.relative_to(CORE).with_suffix("").parts).removesuffix(".__init__"): file
        for file in (CORE / "handrail").rglob("*.py")
    }
    graph = {}
    for name, file in files.items():
        targets = (f"{m}.{n}" if f"{m}.{n}" in files else m for m, n in imports(file))
        graph[name] = {target for target in targets if target in files}
    assert set(TopologicalSorter(graph).static_order()) == set(files)

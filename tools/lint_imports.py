"""Holds the layout with import-linter. The contracts are built from the folders that exist."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from importlinter.cli import lint_imports

ROOT = Path(__file__).resolve().parent.parent
CONTRACTS = """
[tool.importlinter]
root_packages = {packages}

[[tool.importlinter.contracts]]
name = "No plugin imports another, the kit imports no plugin, and the core imports neither"
type = "layers"
layers = ["{siblings}", "handrail_kit", "handrail"]

[[tool.importlinter.contracts]]
name = "Plugins and the kit use only the public API of the core"
type = "forbidden"
source_modules = {users}
forbidden_modules = {private}
allow_indirect_imports = true
"""


def main() -> int:
    core = ROOT / "core/src"
    patterns = ("hostspecs/*", "builtin_plugins/*/*", "contrib/*")
    sources = [folder / "src" for pattern in patterns for folder in ROOT.glob(pattern)]
    packages = [file.parent for source in sources for file in source.glob("*/__init__.py")]
    sys.path += [os.fspath(package.parent) for package in packages]
    plugins = sorted(["handrail_setup", *(package.name for package in packages)])
    private = sorted(
        ".".join(path.relative_to(core).with_suffix("").parts)
        for path in (core / "handrail").rglob("_[a-z]*")
        if "__pycache__" not in path.parts
    )
    with TemporaryDirectory() as folder:
        config = Path(folder, "contracts.toml")
        users = ["handrail_kit", *plugins]
        names = {"packages": ["handrail", *users], "siblings": " | ".join(plugins)}
        config.write_text(CONTRACTS.format(**names, users=users, private=private))
        return lint_imports(config_filename=str(config), no_cache=True)


if __name__ == "__main__":
    sys.exit(main())

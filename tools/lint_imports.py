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
name = "The core knows no plugin"
type = "forbidden"
source_modules = ["handrail"]
forbidden_modules = {plugins}

[[tool.importlinter.contracts]]
name = "No plugin imports another"
type = "independence"
modules = {plugins}

[[tool.importlinter.contracts]]
name = "Plugins use only the public API"
type = "forbidden"
source_modules = {plugins}
forbidden_modules = {private}
allow_indirect_imports = true
"""


def main() -> int:
    core = ROOT / "core/src"
    patterns = ("hostspecs/*", "builtin_plugins/*/*", "contrib/*")
    sources = [folder / "src" for pattern in patterns for folder in ROOT.glob(pattern)]
    packages = [file.parent for source in sources for file in source.glob("*/__init__.py")]
    sys.path += [os.fspath(package.parent) for package in packages]
    plugins = sorted(package.name for package in packages)
    private = sorted(
        ".".join(path.relative_to(core).with_suffix("").parts)
        for path in core.rglob("_[a-z]*")
        if "__pycache__" not in path.parts
    )
    with TemporaryDirectory() as folder:
        config = Path(folder, "contracts.toml")
        names = ["handrail", "handrail_kit", *plugins]
        config.write_text(CONTRACTS.format(packages=names, plugins=plugins, private=private))
        return lint_imports(config_filename=str(config), no_cache=True)


if __name__ == "__main__":
    sys.exit(main())

"""Installs what a tox environment needs beyond PyPI: `provide.py FOLDER KIND...`.

`npm` and `conda` put the programs of tests/requirements/KIND.txt into FOLDER. So do `venv` and
`hermes`, for Python programs whose pins clash with ours. `contrib` installs the optional
distributions on top of the bundle.
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# These npm packages hold a program but do not declare it.
UNLINKED_PROGRAMS = {
    "droid": "@factory/cli-linux-x64/bin/droid",
    "kilo": "@kilocode/cli-linux-x64/bin/kilo",
}


def provide(kind: str, folder: Path) -> None:
    if kind == "contrib":
        members = [file.parent for file in ROOT.glob("contrib/*/pyproject.toml")]
        subprocess.check_call([sys.executable, "-m", "pip", "install", "--quiet", *members])
        return
    wanted = (ROOT / f"tests/requirements/{kind}.txt").read_text()
    place, stamp = folder / kind, folder / f"{kind}.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "npm":
        command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", place]
    elif kind == "conda":
        command = ["micromamba", "create", "-qy", "-c", "conda-forge", "--prefix", place]
    else:
        venv.create(place, clear=True, with_pip=True)
        command = [place / "bin/python", "-m", "pip", "install", "--quiet"]
    subprocess.check_call([*command, *wanted.split()])
    for name, target in UNLINKED_PROGRAMS.items():
        link = place / "node_modules/.bin" / name
        if kind == "npm" and not link.is_symlink():
            link.symlink_to(f"../{target}")
    stamp.write_text(wanted)


if __name__ == "__main__":
    for kind in sys.argv[2:]:
        provide(kind, Path(sys.argv[1]))

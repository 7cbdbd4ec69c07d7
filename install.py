"""Installs Handrail from this folder into an environment of its own, then runs `handrail install`.

Arguments go to `handrail install`. The system's Python and pip are left alone. If a dependency has
no ready-made wheel for this Python, the installation uses another Python and says so.
"""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

SOURCE = Path(__file__).resolve().parent
ENVIRONMENT = Path.home() / ".local/share/handrail/venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LINK = Path.home() / ".local/bin/handrail"
NEWEST_PYTHON = (3, 14)
"""The newest version for which every dependency has a wheel."""


def other_python() -> str | None:
    """Return the Python to use in place of this one, as uv names it, or None if this one works."""
    if sysconfig.get_platform() == "win-arm64":
        return "cpython-3.13-windows-x86_64"  # Windows on ARM runs x86-64 programs too.
    is_old_macos = sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 13
    newest = (3, 13) if is_old_macos else NEWEST_PYTHON
    return f">=3.11,<{newest[0]}.{newest[1] + 1}" if sys.version_info[:2] > newest else None


def create_environment(folder: Path, *packages: str | Path) -> None:
    # Debian ships ensurepip apart from Python. The system's pip can then fill the environment.
    has_pip = find_spec("ensurepip") is not None
    venv.create(folder, with_pip=has_pip, symlinks=os.name != "nt")
    python = str(folder / PROGRAMS.name / "python")
    pip = [python, "-m", "pip"] if has_pip else [sys.executable, "-m", "pip", "--python", python]
    if subprocess.call([*pip, "install", "--quiet", "--disable-pip-version-check", *packages]):
        sys.exit("pip could not install Handrail. Its own message is above.")


def install_with(python: str) -> int:
    """Run this script again under another Python, which uv finds or else downloads."""
    print(
        f"Some of Handrail's dependencies have no wheel for Python {platform.python_version()} "
        f"here, so Handrail will use another Python ({python}).",
        flush=True,
    )
    with TemporaryDirectory() as scratch:
        uv = shutil.which("uv")
        if not uv:
            create_environment(Path(scratch), "uv")
            uv = str(Path(scratch, PROGRAMS.name, "uv"))
        run = [uv, "run", "--no-project", "--python", python, "python"]
        return subprocess.call([*run, __file__, *sys.argv[1:]])


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Handrail needs Python 3.11 or newer.")
    if python := other_python():
        return install_with(python)
    print(f"Installing Handrail in {ENVIRONMENT} ...", flush=True)
    create_environment(ENVIRONMENT, "pip", SOURCE)
    folder = PROGRAMS
    if os.name != "nt" and (LINK.is_symlink() or not LINK.exists()):
        folder = LINK.parent
        folder.mkdir(parents=True, exist_ok=True)
        LINK.unlink(missing_ok=True)
        LINK.symlink_to(PROGRAMS / "handrail")
    print(f"Installed {folder / 'handrail'}.", flush=True)
    status = subprocess.call([PROGRAMS / "handrail", "install", *sys.argv[1:]])
    if str(folder) not in os.get_exec_path():
        print(f"\nAdd {folder} to your PATH, so that you and your agents can run `handrail`.")
    return status


if __name__ == "__main__":
    sys.exit(main())

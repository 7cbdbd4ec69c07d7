"""Runs tests/windows and the accuracy cases with Windows Python under Wine: `wine.py FOLDER ARG...`

FOLDER keeps Python and the Wine prefix between runs, and each ARG goes to pytest. The package is
built and installed anew each time. Git for Windows is not available from a package index, so the
tests' calls of git are relayed to Linux git.
"""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELAY = ROOT / "tests/windows/git_relay"
PYTHON_VERSION = "3.12"
TESTS = ["tests/windows", "tests/accuracy/test_accuracy.py::test_verdict"]


def wine_environment(folder: Path) -> dict[str, str]:
    """Wine passes its environment on to the tests, so it holds nothing of the user's."""
    (folder / "home").mkdir(parents=True, exist_ok=True)
    return {
        "HOME": str(folder / "home"),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # Wine would offer to download these two.
    }


def set_up(folder: Path, python: Path) -> None:
    env = wine_environment(folder)
    subprocess.check_call(["wineboot", "--init"], env=env)
    subprocess.check_call(["winecfg", "-v", "win10"], env=env)
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--platform", "win-64"]
    subprocess.check_call(
        [*create, "--prefix", python, f"python={PYTHON_VERSION}"],
        env=os.environ | {"CONDA_OVERRIDE_WIN": "10"},
    )
    (python / "DLLs/_wmi.pyd").unlink(missing_ok=True)  # This module crashes Wine 8.
    # Libraries written in Rust need one function of a DLL that Wine 8 lacks.
    (folder / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    dll = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    subprocess.check_call(["x86_64-w64-mingw32-as", "-o", "empty.o", os.devnull], cwd=folder)
    link = ["x86_64-w64-mingw32-ld", "-shared", "-e", "0", "-o", dll, "empty.o", "random.def"]
    subprocess.check_call(link, cwd=folder)
    (folder / "ready").touch()


def install(folder: Path, site: Path) -> None:
    wheels = folder / "wheels"
    shutil.rmtree(wheels, ignore_errors=True)
    subprocess.check_call(["uv", "build", "-q", "--wheel", "--out-dir", wheels, ROOT])
    target = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION]
    options = ["--target", site, "--only-binary", ":all:", "--reinstall-package", "handrail"]
    packages = [*wheels.glob("*.whl"), "pytest", "hypothesis"]
    subprocess.check_call(["uv", "pip", "install", "-q", *target, *options, *packages])
    shutil.copy(RELAY / "client.py", site / "sitecustomize.py")
    (site.parent.parent / "git.exe").touch()  # Handrail looks for git on PATH.


def run_pytest(python: Path, env: dict[str, str], arguments: list[str]) -> int:
    folders = [r"--basetemp=C:\scratch", "-o", "cache_dir=C:/pytest-cache"]
    argv = ["wine", python / "python.exe", "-m", "pytest", "-m", "", *folders, *arguments]
    # Windows Python cannot start with a Linux file or terminal as a standard stream.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        with subprocess.Popen(argv, cwd=ROOT, env=env, errors="replace", **pipes) as tests:
            for line in tests.stdout or ():
                print(line, end="", flush=True)
        return tests.returncode
    finally:
        subprocess.call(["wineserver", "--kill"], env=env)


def main(folder: Path, arguments: list[str]) -> int:
    drive = folder / "prefix/drive_c"
    python = drive / "Python"
    if not (folder / "ready").exists():
        set_up(folder, python)
    install(folder, python / "Lib/site-packages")
    env = wine_environment(folder) | {"WINEPATH": r"C:\Python"}
    tests = arguments or TESTS
    with runpy.run_path(str(RELAY / "server.py"))["serving"](drive):
        if run_pytest(python, env, ["--cache-clear", *tests]) == 0:
            return 0
        # Wine 8 sometimes crashes a process. If pytest itself crashed, every test runs again.
        print("The run under Wine failed, so the failed tests run once more.", flush=True)
        return run_pytest(python, env, ["--last-failed", *tests])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))

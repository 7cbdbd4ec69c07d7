"""Changes the packages in Handrail's own environment."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

from handrail import HandrailError
from handrail.cli import Invocation, Result
from handrail.engine import ask_engine


def pip(invocation: Invocation, action: str, *arguments: str) -> None:
    """Run pip in Handrail's environment, or uv, whose tool environments have no pip."""
    if find_spec("pip"):
        argv = [sys.executable, "-P", "-m", "pip", action]
    elif uv := shutil.which("uv"):
        argv = [uv, "pip", action, "--python", sys.executable]
    else:
        raise HandrailError(
            "no_installer",
            "Handrail's environment has no pip, and uv was not found.",
            f"Run `{sys.executable} -m ensurepip` and try again.",
        )
    if action == "install" and invocation.offline:
        argv.append("--no-index")
    done = subprocess.run([*argv, *arguments], cwd=invocation.cwd, capture_output=True, text=True)
    if done.returncode:
        problem = "\n".join(done.stderr.strip().splitlines()[-8:])
        raise HandrailError("installer_failed", f"The {action} failed:\n{problem}")


def refresh_hooks(invocation: Invocation, message: str, *removed: str) -> Result:
    """Run `plugins settle` in a new process, since this process still has the old plugins."""
    ask_engine("stop")
    argv = [sys.executable, "-P", "-m", "handrail", "plugins", "settle", *removed]
    done = subprocess.run(argv, cwd=invocation.cwd, capture_output=True, text=True)
    if done.returncode:
        problem = done.stderr.strip().removeprefix("Error: ")
        raise HandrailError("plugin_failed", f"{message} {problem}")
    return Result({"message": message}, message)

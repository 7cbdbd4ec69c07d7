"""The copy of the hook client that hosts run."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

from handrail.engine import address_prefix, client_sources, python, socket_folder
from handrail.hosts import client_argv, client_folder, python_client_argv


def client_files() -> dict[Path, str]:
    """The text of each of the client's files.

    Python compiles a script on every run but caches a module, so the script is just an import.
    """
    folder = client_folder()
    ending = "sys.exit" if os.name == "nt" else "__import__('posix')._exit"
    script = (
        f"import sys\nsys.path.insert(0, {str(folder)!a})\nfrom hook_client import main\n"
        f"{ending}(main({python()!a}, {socket_folder()!a}, *sys.argv[1:4]))\n"
    )
    # These facts are for a host's plugin that connects to the engine's socket directly.
    argv = python_client_argv()
    facts = {"argv": argv, "installation": ascii(python()), "sockets": socket_folder()}
    modules = client_sources()
    launcher = _bash_client(modules.pop("client.sh"))
    if client_argv() == argv:
        launcher = f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'
    return {
        **{folder / "hook_client" / name: text for name, text in modules.items()},
        folder / "client.py": script,
        folder / "client.json": json.dumps(facts),
        folder / "client.sh": launcher,
        folder / "hook": launcher,  # A project's hooks look for this one, and uninstall removes it.
    }


def _bash_client(template: str) -> str:
    values = {
        "SOCKETS": shlex.quote(socket_folder()),
        "ADDRESS": shlex.quote(address_prefix()),
        "PYTHON_SCRIPT": shlex.quote(python_client_argv()[-1]),
        "PYTHON_CLIENT": shlex.join(python_client_argv()),
    }
    return re.sub(r"@([A-Z_]+)@", lambda name: values[name[1]], template)

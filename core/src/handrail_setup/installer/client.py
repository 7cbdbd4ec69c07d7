"""The copy of the hook client that hosts run."""

from __future__ import annotations

import json
import os
import shlex
from pathlib import Path

from handrail.engine import client_sources, python, socket_folder
from handrail.hosts import client_argv, client_folder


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
    facts = {"argv": client_argv(), "installation": ascii(python()), "sockets": socket_folder()}
    return {
        **{folder / "hook_client" / name: text for name, text in client_sources().items()},
        folder / "client.py": script,
        folder / "client.json": json.dumps(facts),
        folder / "hook": f'#!/bin/sh\nexec {shlex.join(client_argv())} "$@"\n',
    }

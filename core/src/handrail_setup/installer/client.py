"""The copy of the hook client that hosts run."""

from __future__ import annotations

import json
import os
import shlex
from importlib.resources import files
from pathlib import Path

from handrail._engine import python, socket_folder
from handrail.hosts._commands import client_argv, client_folder


def client_files() -> dict[Path, str]:
    """A script is compiled at every run, so the one that hosts start only imports the client."""
    folder = client_folder()
    ending = "sys.exit" if os.name == "nt" else "__import__('posix')._exit"
    script = (
        f"import sys\nsys.path.insert(0, {str(folder)!a})\nfrom hook_client import main\n"
        f"{ending}(main({python()!a}, {socket_folder()!a}, *sys.argv[1:4]))\n"
    )
    # For a host's plugin that speaks to the engine by itself.
    facts = {"argv": client_argv(), "installation": ascii(python()), "sockets": socket_folder()}
    return {
        **{
            folder / "hook_client" / name: (files("handrail._client") / name).read_text("utf-8")
            for name in ("__init__.py", "start.py")
        },
        folder / "client.py": script,
        folder / "client.json": json.dumps(facts),
        folder / "hook": f'#!/bin/sh\nexec {shlex.join(client_argv())} "$@"\n',
    }

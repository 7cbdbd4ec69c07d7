"""Starts work that must not delay the reply to a host, such as anything on the network."""

from __future__ import annotations

import sys
import threading

from handrail import Context

__all__ = ["start_in_background"]


def start_in_background(context: Context, *arguments: str) -> None:
    """Run `handrail ARGUMENTS` in a detached process, without waiting for it.

    The process starts in the home folder, so that it sees the user's policy and no project's.
    """
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-EP", "-m", "handrail", *arguments],
        cwd=context.home,
        env=context.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # Otherwise it stays a zombie.

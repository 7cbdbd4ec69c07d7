"""Reads a paused thread's memory and identity through `/proc`."""

from __future__ import annotations

import os
import re
import select
import shlex
from contextlib import suppress
from pathlib import Path

from handrail import cached_property
from handrail.state import data_dir
from handrail_run import linux

_PATH_MAX = 4096
_MAX_COMMAND_BYTES = 500


class NotInspectable(Exception):
    """The caller has forbidden other processes to look at it, as `ssh-agent` does."""


class Caller:
    """The thread that made a paused call."""

    def __init__(self, thread: int) -> None:
        self.folder = f"/proc/{thread}"
        self._paths: dict[int, str] = {}

    def read(self, address: int, size: int) -> bytes:
        """Memory at `address`. The result is shorter than `size` if the mapping ends earlier."""
        try:
            memory = os.open(f"{self.folder}/mem", os.O_RDONLY)
        except PermissionError as error:
            raise NotInspectable from error
        try:
            # arm64 keeps a tag in a pointer's top byte.
            return os.pread(memory, size, address & 0x00FF_FFFF_FFFF_FFFF)
        except OSError:  # The address is invalid, so the call is going to fail.
            return b""
        finally:
            os.close(memory)

    def read_path(self, address: int) -> str:
        if address not in self._paths:
            self._paths[address] = os.fsdecode(self.read(address, _PATH_MAX).partition(b"\0")[0])
        return self._paths[address]

    @cached_property
    def _words(self) -> list[str]:
        with suppress(OSError), open(f"{self.folder}/cmdline", "rb", buffering=0) as file:
            return os.fsdecode(file.read(_MAX_COMMAND_BYTES)).rstrip("\0").split("\0")
        return [""]

    @property
    def command(self) -> str:
        """The start of the caller's command line."""
        return shlex.join(self._words)

    @cached_property
    def _script(self) -> str:
        """The program or, for Python and Node, the script or module that it runs."""
        program, *arguments = self._words
        if os.path.basename(program).lower().startswith(("python", "node")):
            if "-m" in arguments[:-1] and arguments[0].startswith("-"):
                return arguments[arguments.index("-m") + 1]
            return next((word for word in arguments if not word.startswith("-")), program)
        return program

    @property
    def program(self) -> str:
        """The name of the program or script, such as `git`."""
        return os.path.basename(self._script)

    @property
    def is_handrail(self) -> bool:
        """Whether the caller is Handrail's command line, its engine or its hook client."""
        if self._script == self._words[0]:
            return False
        is_ours = self.program == "handrail" or self._script.startswith("handrail._")
        return is_ours or self._script.startswith(f"{data_dir()}/")

    def has_open(self, path: str) -> bool:
        with suppress(OSError):
            for name in os.listdir(f"{self.folder}/fd"):
                with suppress(OSError):
                    if os.readlink(f"{self.folder}/fd/{name}") == path:
                        return True
        return False

    def print_error(self, message: str) -> None:
        """Writes a line to the caller's standard error, if that is possible without waiting."""
        with suppress(OSError):
            status = Path(self.folder, "status").read_bytes()
            [process] = re.findall(rb"(?m)^Tgid:\s*(\d+)", status)
            with open(linux.copy_descriptor(int(process), 2), "wb", buffering=0) as stream:
                if select.select([], [stream], [], 0)[1]:
                    line = f"Handrail: {message}\n".encode(errors="replace")
                    stream.write(line[: select.PIPE_BUF])

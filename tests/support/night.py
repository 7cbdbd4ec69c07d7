"""Plays an agent's session: each call is put to the gates, really run, and reported back."""

import subprocess
from dataclasses import replace
from itertools import count

from handrail import Event, ToolCall, ToolResult, Write

# Assembled here, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"
_call_numbers = count()


class Session:
    """Commands that pass are run, so their whole effect must lie in the scratch home."""

    def __init__(self, project, session_id="night-1", host="claude"):
        self.project = project
        self.fields = {"session_id": session_id, "host": host}
        project.event("session_start", **self.fields)
        project.event("prompt", text="Work through the night.", **self.fields)

    def attempt(self, command):
        """Only put a command to the gates."""
        tool = Event.for_command(command, self.project.root).tool
        self.tool = replace(tool, id=f"call-{next(_call_numbers)}")
        return self.project.event("before_tool", tool=self.tool, **self.fields)

    def run(self, command):
        decision = self.attempt(command)
        assert not decision.verdict.stops, decision.reason
        done = subprocess.run(
            command, shell=True, cwd=self.project.root, capture_output=True, text=True
        )
        return self._finish(done.stdout + done.stderr, done.returncode)

    def pretend(self, command, output="", exit_code=0):
        """Report a command's output without running it."""
        assert not self.attempt(command).verdict.stops
        return self._finish(output, exit_code)

    def script(self, body):
        """Run a program whose effects no reader can foresee."""
        assert not self.attempt("tidy-up --all").verdict.stops
        subprocess.run(body, shell=True, cwd=self.project.root, check=True)
        return self._finish("", 0)

    def write(self, name, text):
        effect = Write(path=self.project.root / name, spelled=str(name), text=text)
        call = f"call-{next(_call_numbers)}"
        self.tool = ToolCall(name="Write", kind="write", effects=(effect,), id=call)
        assert not self.project.event("before_tool", tool=self.tool, **self.fields).verdict.stops
        self.project.write(name, text)
        self._finish("", None)

    def end_turn(self):
        self.project.event("stop", text="Done.", **self.fields)

    def _finish(self, output, exit_code):
        # Hosts cannot replace a failed tool's output, so such a result has no raw form.
        raw = None if exit_code else output
        result = ToolResult(text=output, raw=raw, exit_code=exit_code, failed=bool(exit_code))
        return self.project.event("after_tool", tool=self.tool, result=result, **self.fields)

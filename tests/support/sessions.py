"""Plays an agent's session: each call is judged, really run, and reported back to Handrail.

Only give it commands whose whole effect lies inside the scratch home.
"""

import subprocess
from dataclasses import replace
from itertools import count

from handrail import Event, EventKind, ToolCall, ToolResult, Write

_call_numbers = count()


def by_hand(project, command):
    """Runs a command without any hook, as a person would."""
    done = subprocess.run(["bash", "-c", command], cwd=project.root, capture_output=True, text=True)
    return done.returncode


class Agent:
    def __init__(self, project, session="session-1", agent_id=""):
        self.project = project
        self.identity = {"session_id": session, "agent_id": agent_id}

    def event(self, kind, **fields):
        return self.project.event(kind, **self.identity, **fields)

    def start(self):
        self.event(EventKind.SESSION_START, source="startup")
        self.event(EventKind.PROMPT, text="Fix the bug.")
        return self

    def next_turn(self):
        self.event(EventKind.STOP, text="Done.")
        self.event(EventKind.PROMPT, text="Go on.")

    def subagent(self, name="helper"):
        return Agent(self.project, self.identity["session_id"], name)

    def call(self, command):
        tool = Event.for_command(command, self.project.root).tool
        return replace(tool, id=f"call-{next(_call_numbers)}")

    def before(self, tool):
        return self.event(EventKind.BEFORE_TOOL, tool=tool)

    def after(self, tool, status=0):
        result = ToolResult(exit_code=status, failed=bool(status))
        return self.event(EventKind.AFTER_TOOL, tool=tool, result=result)

    def stop_for(self, command):
        """The decision on a command that must be stopped."""
        decision = self.before(self.call(command))
        assert decision.verdict.stops, f"`{command}` passed"
        assert not any(rule.startswith("handrail.") for rule in decision.rules), decision.reason
        return decision

    def run(self, command):
        """Runs a command that must pass and succeed, and returns what the agent is told after."""
        tool = self.call(command)
        decision = self.before(tool)
        assert not decision.verdict.stops, decision.reason
        assert by_hand(self.project, command) == 0, command
        return self.after(tool)

    def run_quietly(self, *commands):
        for command in commands:
            told = self.run(command)
            assert told.verdict == "pass", told.reason

    def write(self, name, text):
        """Writes a file with the host's edit tool."""
        write = Write(path=(self.project.root / name).resolve(), spelled=name, text=text)
        tool = ToolCall(name="Write", kind="write", effects=(write,), id=f"w{next(_call_numbers)}")
        decision = self.before(tool)
        assert not decision.verdict.stops, decision.reason
        self.project.write(name, text)
        return self.after(tool)

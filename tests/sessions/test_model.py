"""Random sessions through the installed hook, checked against a model of whose work is where.

After every step, each version of a person's work that has gone must be restorable byte for byte,
or must have been reported as not kept. For a longer search, set `PYTEST_MODEL_SEEDS=50`.
"""

import hashlib
import json
import os
import random
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from support.installed import Installation
from support.sessions import by_hand

SEEDS = range(int(os.environ.get("PYTEST_MODEL_SEEDS", "3")))
STEPS = 40
TRACKED = ["src/app.py", "src/util.py"]
LARGE = ["model.bin", "recordings/long.wav"]
NAMES = [*TRACKED, *LARGE, "notes.md", "drafts/plan.md", "recordings/short.wav", "trial/case.py"]
FILE_COMMANDS = [
    "echo {token} > {file}",
    "echo {token} >> {file}",
    "sed -i '1i {token}' {file}",
    ": > {file}",
    "rm {file}",
    "mv {file} {other}",
    "cp {file} {other}",
    "sort {file} > {file}",
    "rm -rf {folder}",
]
GIT_COMMANDS = [
    "git stash",
    "git stash -u",
    "git stash pop",
    "git stash drop",
    "git commit -am {token}",
    "git reset --hard HEAD~1",
    "git switch -c side && git commit -am {token}; git switch main",
    "git branch -D side",
]
DISCARDS = ["git checkout -- src", "git reset --hard", "git clean -fd", "git clean -fdx"]


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Simulation:
    def __init__(self, project, disguise, seed):
        self.project, self.disguise, self.random = project, disguise, random.Random(seed)
        self.installed = Installation(project)
        self.persons = {}
        """The name under which each version of a person's work was last seen, by blob id."""
        self.large = set()
        """The versions that are too large to be copied before every call."""
        self.log = []

    def files(self):
        paths = {name: self.project.root / name for name in NAMES}
        contents = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
        blobs = {name: blob_id(content) for name, content in contents.items() if content}
        self.large |= {blob for name, blob in blobs.items() if len(contents[name]) > 1 << 20}
        return blobs

    def present(self):
        """The versions that a file, the index, a branch or a stash holds."""
        stashes = self.project.git("stash", "list", "--format=%H").split()
        listed = self.project.git("rev-list", "--objects", "--all", "--indexed-objects", *stashes)
        return {*self.files().values(), *(line[:40] for line in listed.splitlines())}

    def hook(self, event, **fields):
        common = {"session_id": "model", "cwd": str(self.project.root), "hook_event_name": event}
        reply = self.installed.hook(common | fields, event)
        assert "handrail.plugin_failed" not in reply.stdout + reply.stderr
        return reply

    def token(self):
        return f"t{self.random.getrandbits(48):x}"

    def person_edits(self):
        name = self.random.choice(NAMES)
        self.log.append(f"a person writes {name}")
        lines = "".join(f"{self.token()}\n" for _ in range(5)).encode()
        path = self.project.root / name
        if path.exists() and self.random.random() < 0.5:
            path.unlink()  # Some editors replace a file, and others write it in place.
        self.project.write(name, lines * 20_000 if name in LARGE else lines)
        self.persons[self.files()[name]] = name
        self.forget_what_the_person_replaced()

    def person_uses_git(self):
        command = self.random.choice(["git stash", "git commit -am mine", "git add src"])
        self.log.append(f"a person runs {command}")
        by_hand(self.project, command)
        self.forget_what_the_person_replaced()

    def forget_what_the_person_replaced(self):
        present = self.present()
        self.persons = {blob: name for blob, name in self.persons.items() if blob in present}

    def turn_ends(self):
        self.log.append("the turn ends")
        self.hook("Stop", stop_hook_active=False, last_assistant_message="Done.")
        self.persons |= {blob: name for name, blob in self.files().items()}
        self.hook("UserPromptSubmit", prompt="Go on.")

    def engine_is_killed(self):
        self.log.append("the engine is killed")
        if pid := self.project.cli("engine", "status", "--json").data.get("pid"):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def agent_calls(self):
        templates = self.random.choice([FILE_COMMANDS, FILE_COMMANDS, GIT_COMMANDS, DISCARDS])
        template = self.random.choice(templates)
        file, other = self.random.sample(NAMES, 2)
        folder = self.random.choice(["src", "drafts", "recordings", "trial"])
        command = template.format(token=self.token(), file=file, other=other, folder=folder)
        command = f"mkdir -p src drafts recordings trial; {command}"
        is_disguised = self.random.random() < 0.4
        self.log.append(f"{'an unknown program' if is_disguised else 'the agent'} runs {command}")
        self.persons |= {blob: n for n, blob in self.files().items() if blob in self.persons}
        told = self.call(self.disguise(command) if is_disguised else command)
        present = self.present()
        gone = {blob: name for blob, name in self.persons.items() if blob not in present}
        if template in DISCARDS and not is_disguised:
            assert not gone, "A discard of a person's work was not stopped."
        for blob, name in gone.items():
            self.check_restorable(blob, name, told)
        self.forget_what_the_person_replaced()

    def call(self, command):
        """Makes a call, and makes it again if it is stopped. Returns what is told afterwards."""
        for _ in range(2):
            call = {"tool_name": "Bash", "tool_input": {"command": command}}
            call["tool_use_id"] = self.token()
            reply = self.hook("PreToolUse", **call)
            if reply.exit_code == 0 and not re.search('"(deny|ask)"', reply.stdout):
                break
        else:
            self.log.append("  stopped")
            return ""
        subprocess.run(["bash", "-c", command], cwd=self.project.root, capture_output=True)
        if self.random.random() < 0.1:
            self.engine_is_killed()
        reply = self.hook("PostToolUse", **call, tool_response={"stdout": "", "stderr": ""})
        told = json.loads(reply.stdout or "{}").get("hookSpecificOutput", {})
        return told.get("additionalContext", "")

    def check_restorable(self, blob, name, told):
        self.log.append(f"  {name} is gone, and the agent is told: {told!r}")
        if re.search(rf"{re.escape(name)} \(.*NOT KEPT", told):
            assert blob in self.large, "Only a large file may be beyond keeping."
            return
        commands = [command.split() for command in re.findall(r"`handrail (undo[^`]*--yes)`", told)]
        checkpoints = self.project.cli("checkpoints", "--json").data["checkpoints"]
        commands += [["undo", each["id"], name, "--yes"] for each in checkpoints[:3]]
        for command in commands:
            if blob not in self.present():
                self.project.cli(*command)
        assert blob in self.present(), f"{name} cannot be restored."

    def run(self):
        self.persons = {blob: name for name, blob in self.files().items()}
        self.hook("SessionStart", source="startup")
        self.hook("UserPromptSubmit", prompt="Go.")
        weights = {
            self.agent_calls: 12,
            self.person_edits: 6,
            self.person_uses_git: 1,
            self.turn_ends: 1,
            self.engine_is_killed: 0.5,
        }
        for step in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            step()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_version_of_a_persons_work_is_lost_in_silence(project, unreadable, untried_hooks, seed):
    project.user_policy("[checkpoints]\nmax_file_mb = 1\n")
    assert project.cli("install", "--host", "claude").exit_code == 0
    simulation = Simulation(project, unreadable, seed)
    try:
        simulation.run()
    finally:
        project.cli("engine", "stop")
        print("\n".join(simulation.log))

"""Records what a command's redirects read and write."""

from __future__ import annotations

from collections.abc import Sequence

from handrail_shell.drafts import Draft
from handrail_shell.expansion import Expander
from handrail_shell.recorder import Recorder
from handrail_shell.syntax import Redirect
from handrail_shell.values import Stream, concatenate, join, streams_in

_TERMINAL = ("/dev/stderr", "/dev/tty", "/dev/fd/2")
_NETWORK = ("/dev/tcp/", "/dev/udp/")


class Redirection(Recorder):
    """Create it before the command, run the command with its `io`, and then call `finish`."""

    def __init__(self, expander: Expander, redirects: Sequence[Redirect]) -> None:
        super().__init__(expander.shell, expander.state)
        self.io = expander.io
        self._inputs: list[Stream] = []
        self._outputs: list[tuple[Redirect, str]] = []
        self._stdout: Redirect | None = None
        for redirect in redirects:
            if redirect.operator.startswith("<<"):
                ending = "\n" if redirect.operator == "<<<" else ""
                text = join([expander.text(redirect.target), ending])
                self._feed(redirect, Stream(text, streams_in([text])))
                continue
            for target in expander.arguments([redirect.target])[:1]:
                self._open(redirect, target)
        if self._stdout:
            self.io = self.io._replace(out=[])

    def _feed(self, redirect: Redirect, stream: Stream) -> None:
        self._inputs.append(stream)
        if redirect.descriptor in ("", "0"):
            self.io = self.io._replace(stdin=stream)
        else:
            self.disk.files[f"/dev/fd/{redirect.descriptor}"] = stream if stream.reads else Stream()

    def _open(self, redirect: Redirect, target: str) -> None:
        operator = redirect.operator
        if operator == "<&" and (stream := self.disk.files.get(f"/dev/fd/{target}")):
            self._feed(redirect, stream)
        if operator == "<&" or target in ("/dev/stdout", "/dev/stdin", "/dev/fd/1"):
            return
        if operator in ("<", "<>"):
            self._feed(redirect, self.read(target))
        if operator == "<":
            return
        if operator == ">&" and (target.isdigit() or target == "-"):
            target = "/dev/null" if target == "-" else "/dev/stderr"
        self._outputs.append((redirect, target))
        if redirect.descriptor == "1" or not (redirect.descriptor or operator == "<>"):
            self._stdout = redirect

    def finish(self, run: Draft | None = None) -> None:
        output = concatenate(self.io.out) if self._stdout else Stream()
        self.run = run or (output.runs[-1] if output.runs else None)
        for stream in self._inputs:
            for read in stream.reads:
                read.update(origin=read.get("origin") or self.run)
        for redirect, target in self._outputs:
            content = output if redirect is self._stdout else Stream()
            if target in _TERMINAL or (target.startswith("/dev/fd/") and streams_in([target])):
                content.show()
            elif target.startswith(_NETWORK):
                self.send(target[len("/dev/tcp/") :].replace("/", ":"), "POST", [], [content])
            elif redirect.operator == "<>":
                self.write(target, mode="edit")
            else:
                self.write(target, content, "append" if ">>" in redirect.operator else "replace")

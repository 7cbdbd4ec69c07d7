"""A tiny gate and redactor, for testing what is done with findings whoever gave them."""

import re

from handrail import Finding, Gate, Verdict, hookimpl


class DemoGate:
    """`VERDICT RULE` in a command line gives that finding, and `final RULE` a final denial."""

    @hookimpl
    def handrail_gates(self):
        return [Gate("demo", self.check)]

    def check(self, context):
        command = context.event.tool.command or ""
        for word, rule in re.findall(r"\b(pass|warn|ask|deny|final) ([\w.]+)", command):
            verdict = Verdict.DENY if word == "final" else Verdict(word)
            yield Finding(rule, verdict, f"Found {rule}.", "Do better.", final=word == "final")


class DemoRedactor:
    @hookimpl
    def handrail_redact(self, text):
        return re.sub(r"hush-\w{8}", "<redacted>", text)

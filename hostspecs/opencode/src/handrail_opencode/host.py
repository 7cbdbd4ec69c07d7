"""Answers and installs OpenCode's hooks."""

from dataclasses import replace

from handrail_kit.hosts.opencode import CAPABILITIES, OpenCodeHost


class OpenCode(OpenCodeHost):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    folder_name = ".opencode"
    capabilities = replace(
        CAPABILITIES,
        tested_with="1.19.5",
        limits=(*CAPABILITIES.limits, "OpenCode 2 has another plugin format, and is not covered."),
    )
    session_variables = ("OPENCODE", "OPENCODE_PID")
    disarming_arguments = dict.fromkeys(
        ("opencode", "opencode-ai"), ("--pure", "OPENCODE_PURE", "HOME", "XDG_CONFIG_HOME")
    )

"""Answers and installs the hooks of Kilo's CLI, which derives from OpenCode."""

from dataclasses import replace

from handrail_kit.hosts import tools
from handrail_kit.hosts.opencode import CAPABILITIES, TOOLS, OpenCodeHost

BACKGROUND_SHELL = tools.Shell(folder="workdir", language=tools.NATIVE_SHELL, optional=True)


class Kilo(OpenCodeHost):
    name = "kilo"
    title = "Kilo"
    program = "kilo"
    folder_name = ".kilo"
    tools = tools.Toolbox(
        {**TOOLS.tools, "background_process": BACKGROUND_SHELL},
        internal=(
            f"{TOOLS.internal}|board_(post|read)|(cancel|schedule)_wakeup|cron_(create|delete|list)"
            "|goal|kilo_local_recall|link_pr|suggest"
        ),
    )
    capabilities = replace(CAPABILITIES, tested_with="7.7.9")
    session_variables = ("KILO", "KILO_PID")
    disarming_arguments = dict.fromkeys(
        ("kilo", "kilocode"), ("--pure", "KILO_PURE", "HOME", "XDG_CONFIG_HOME")
    )

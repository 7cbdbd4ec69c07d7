"""Ready-made parts for writing a host adapter.

Most hosts resemble Claude Code, so their adapter subclasses `CommonHost` and fills in its class
variables. The host's tools are described with `handrail_kit.hosts.tools`.
"""

from handrail_kit.hosts._adapter import CommonAdapter
from handrail_kit.hosts._commands import absent_message, hook_command, repair_message
from handrail_kit.hosts._edits import entry_edit, json_edit
from handrail_kit.hosts._guessing import any_call, mcp_name, path_in
from handrail_kit.hosts._hook_tables import Hook, HookTable
from handrail_kit.hosts._host import CommonHost
from handrail_kit.hosts._payloads import CommonPayload, Payload
from handrail_kit.hosts._shim import ShimHost
from handrail_kit.hosts._skills import (
    PLUGIN,
    SHARED_SKILLS,
    plugin_folder,
    plugin_json,
    skill_files,
)

__all__ = [
    "PLUGIN",
    "SHARED_SKILLS",
    "CommonAdapter",
    "CommonHost",
    "CommonPayload",
    "Hook",
    "HookTable",
    "Payload",
    "ShimHost",
    "absent_message",
    "any_call",
    "entry_edit",
    "hook_command",
    "json_edit",
    "mcp_name",
    "path_in",
    "plugin_folder",
    "plugin_json",
    "repair_message",
    "skill_files",
]

"""Handrail's plugin API.

Everything here is cheap to import. The other public modules (`cli`, `engine`, `git`, `hosts`,
`limits`, `settings`, `state` and `testing`) are imported by name where they are needed.
"""

from handrail._caching import cached_property, lazy_pattern
from handrail._context import Context
from handrail._crashes import blame
from handrail._decisions import Decision, Finding, Verdict, with_texts
from handrail._dispatch import amend, decide
from handrail._effects import (
    Delete,
    Effect,
    FileEffect,
    Opaque,
    Read,
    Run,
    Script,
    Send,
    Unknown,
    Write,
)
from handrail._errors import HandrailError, PluginError
from handrail._events import Event, EventKind, ToolCall, ToolResult
from handrail._extensions import (
    Command,
    FileGate,
    Format,
    Gate,
    Recorder,
    RuleInfo,
    RulePack,
    Service,
    Skill,
    lazy,
)
from handrail._files import Change, SourceFile
from handrail._library import check, context_for
from handrail._lifetime import after_each_reply, is_long_lived
from handrail._plugins import Plugin
from handrail._registry import Registry
from handrail._reports import Check, Occasion, Report
from handrail._services import provided_by
from handrail._text import as_text, as_utf8, read_text
from handrail.hookspecs import hookimpl

__all__ = [
    "Change",
    "Check",
    "Command",
    "Context",
    "Decision",
    "Delete",
    "Effect",
    "Event",
    "EventKind",
    "FileEffect",
    "FileGate",
    "Finding",
    "Format",
    "Gate",
    "HandrailError",
    "Occasion",
    "Opaque",
    "Plugin",
    "PluginError",
    "Read",
    "Recorder",
    "Registry",
    "Report",
    "RuleInfo",
    "RulePack",
    "Run",
    "Script",
    "Send",
    "Service",
    "Skill",
    "SourceFile",
    "ToolCall",
    "ToolResult",
    "Unknown",
    "Verdict",
    "Write",
    "after_each_reply",
    "amend",
    "as_text",
    "as_utf8",
    "blame",
    "cached_property",
    "check",
    "context_for",
    "decide",
    "hookimpl",
    "is_long_lived",
    "lazy",
    "lazy_pattern",
    "provided_by",
    "read_text",
    "with_texts",
]

"""What a hostspec is made of."""

from handrail.hosts._calls import any_call, path_in, shell_call, texts_in, with_texts
from handrail.hosts._common import CommonHost, CommonPayload
from handrail.hosts._edits import Edit, Scope, Setup, is_ours, json_edit, parse_json
from handrail.hosts._host import Capabilities, Host, Reply, Request
from handrail.hosts._payloads import Payload

__all__ = [
    "Capabilities",
    "CommonHost",
    "CommonPayload",
    "Edit",
    "Host",
    "Payload",
    "Reply",
    "Request",
    "Scope",
    "Setup",
    "any_call",
    "is_ours",
    "json_edit",
    "parse_json",
    "path_in",
    "shell_call",
    "texts_in",
    "with_texts",
]

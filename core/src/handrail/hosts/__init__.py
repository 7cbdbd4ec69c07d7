"""The contract between Handrail and an agent host.

An `Adapter` answers a host's hooks, and an `Installer` puts the hooks into the host's settings.
A `Host` is both. `handrail_kit.hosts` has ready-made parts for writing one.
"""

from handrail._errors import bad_payload
from handrail.hosts._adapter import TURN_EVENTS, Adapter, Capabilities, Reply, Request
from handrail.hosts._hook_client import (
    SELF_TEST,
    VIA,
    client_argv,
    client_folder,
    is_ours,
    python_client_argv,
)
from handrail.hosts._installer import Edit, Host, Installer, Obstacle, Scope, Setup

__all__ = [
    "SELF_TEST",
    "TURN_EVENTS",
    "VIA",
    "Adapter",
    "Capabilities",
    "Edit",
    "Host",
    "Installer",
    "Obstacle",
    "Reply",
    "Request",
    "Scope",
    "Setup",
    "bad_payload",
    "client_argv",
    "client_folder",
    "is_ours",
    "python_client_argv",
]

"""Typed services, through which one plugin uses another's data without importing it."""

from collections.abc import Callable
from typing import TypeVar

from handrail._errors import HandrailError

P = TypeVar("P", bound=type)
_usual_providers: dict[object, str] = {}


def provided_by(plugin: str) -> Callable[[P], P]:
    """Mark a service's protocol with the plugin that usually provides the service.

    The name appears in the message for a missing service. Any plugin may provide the service.
    """

    def mark(protocol: P) -> P:
        _usual_providers[protocol] = plugin
        return protocol

    return mark


def provider_name(requirement: object) -> str:
    """Return the name of the plugin to install for a protocol, or else the protocol's own name."""
    return _usual_providers.get(requirement) or getattr(requirement, "__name__", str(requirement))


def missing_service(protocol: object) -> HandrailError:
    """Return the standard error for a service that no installed plugin provides."""
    service = getattr(protocol, "__name__", protocol)
    plugin = _usual_providers.get(protocol)
    needed = f"the plugin '{plugin}'" if plugin else "a plugin"
    return HandrailError(
        "needs_plugin",
        f"This needs {needed} that provides the {service} service, and none is installed.",
        "Add the plugin with `handrail plugins add`.",
    )

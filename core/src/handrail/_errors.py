"""Errors that a person sees as a message and a next step, never as a traceback."""


class HandrailError(Exception):
    """Something could not be done.

    `code` is a stable identifier for programs, `message` names the cause, and `hint` gives the
    next step.
    """

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code, self.message, self.hint = code, message, hint

    def __str__(self) -> str:
        return self.message


class PluginError(HandrailError):
    """A plugin is missing, failed to load, crashed or took too long."""

    def __init__(self, plugin: str, problem: str) -> None:
        super().__init__(
            "plugin_failed",
            f"The plugin '{plugin}' {problem}.",
            "In a terminal, run `handrail doctor`, then reinstall the plugin or take it out "
            f"with `handrail plugins remove {plugin}`.",
        )
        self.plugin = plugin


def bad_payload(problem: object) -> HandrailError:
    """Return the error for a hook payload that cannot be read."""
    return HandrailError(
        "bad_payload",
        f"The hook's payload cannot be read: {problem}.",
        "Try the call again. If this goes on, run `handrail doctor` in a terminal.",
    )

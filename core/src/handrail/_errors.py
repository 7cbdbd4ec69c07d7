"""Errors that reach a person as a message and a next step, never as a traceback."""


class HandrailError(Exception):
    """Something could not be done. `code` is stable; `hint` is the next step."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code, self.message, self.hint = code, message, hint

    def __str__(self) -> str:
        return self.message


class PluginError(HandrailError):
    """A plugin is missing, or failed to load or to answer."""

    def __init__(self, plugin: str, problem: str) -> None:
        super().__init__(
            "plugin_failed",
            f"The plugin '{plugin}' {problem}.",
            "In a terminal, run `handrail doctor`, then reinstall the plugin or take it out "
            f"with `handrail plugins remove {plugin}`.",
        )
        self.plugin = plugin


def blame(plugin: str, error: BaseException) -> HandrailError:
    """The error to show for what a plugin raised. Deliberate errors keep their own words."""
    if isinstance(error, HandrailError):
        return error
    blamed = PluginError(plugin, f"failed ({type(error).__name__}: {str(error)[:300]})")
    blamed.__cause__ = error
    return blamed


def bad_payload(problem: object) -> HandrailError:
    return HandrailError(
        "bad_payload",
        f"The hook's payload cannot be read: {problem}.",
        "Try the call again. If this goes on, run `handrail doctor` in a terminal.",
    )

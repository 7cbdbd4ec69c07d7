"""Attributes an exception to a plugin, and saves the traceback in the state folder."""

from collections.abc import Callable
from pathlib import Path

from handrail._errors import HandrailError, PluginError
from handrail.state import private_dir, state_dir, write_atomic

LONGEST_SUMMARY = 300


def blame(plugin: str, error: BaseException) -> HandrailError:
    """Return the error to show for an exception that a plugin raised.

    A `HandrailError` was raised on purpose and is returned as it is. Anything else is a crash:
    the result names the plugin, and the file that holds the traceback.
    """
    if isinstance(error, HandrailError):
        return error
    problem = f"failed ({type(error).__name__}: {str(error)[:LONGEST_SUMMARY]})"
    if saved := _save(plugin, _frames_only(error)):
        problem += f". The traceback is in {saved}"
    blamed = PluginError(plugin, problem)
    blamed.__cause__ = error
    return blamed


def complete_traceback(error: HandrailError, redact: Callable[[str], str]) -> None:
    """Add the exceptions' messages to the file that `blame` wrote.

    A message may quote a secret, so `blame` leaves it out until a redactor is at hand.
    """
    import traceback

    if isinstance(error, PluginError) and error.__cause__:
        masked = redact("".join(traceback.format_exception(error.__cause__)))
        if "\n" in masked:  # A redactor that fails gives one line in place of the text.
            _save(error.plugin, masked)


def _frames_only(error: BaseException) -> str:
    import traceback

    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{type(error).__name__}\n"


def _save(plugin: str, text: str) -> Path | None:
    """Each plugin has one file, so a plugin that crashes at every call cannot fill the disk."""
    name = "".join(character if character.isalnum() else "_" for character in plugin)
    try:
        path = private_dir(state_dir() / "crashes") / f"{name}.log"
        write_atomic(path, text.encode(errors="backslashreplace"), 0o600)
    except OSError:
        return None
    return path

"""The default rule packs: what can be decided from a command alone."""

from pathlib import Path

from handrail import RulePack, hookimpl

_NAMES = (
    "git system devices downloads databases stores containers cloud operations publishing "
    "production lookalikes risk caution"
)
_PACKS = [RulePack(Path(__file__).with_name(f"{name}.toml")) for name in _NAMES.split()]

requires = ("rules",)


@hookimpl
def handrail_rules() -> list[RulePack]:
    return _PACKS

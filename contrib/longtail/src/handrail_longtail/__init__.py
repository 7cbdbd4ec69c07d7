"""Rules for services that fewer projects use."""

from pathlib import Path

from handrail import RulePack, hookimpl

_PACKS = [RulePack(Path(__file__).with_name("longtail.toml"))]


@hookimpl
def handrail_rules() -> list[RulePack]:
    return _PACKS

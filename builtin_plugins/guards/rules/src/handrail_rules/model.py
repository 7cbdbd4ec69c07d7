"""The pack format, and the `[rules]` section that shares it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from handrail.settings import Section, Tighter
from handrail_kit.globs import check_pattern
from handrail_kit.programs import validate_entries
from handrail_rules.packs import PACK_BYTES
from handrail_rules.patterns import check_command, check_request, check_word, regex

_NAME = r"\{(\w+)\}"
_NARROWING = {
    *("unless", "not_run", "piped_from", "not_piped_from"),
    *("after", "not_after", "unless_after", "after_reading", "not_in_temp", "not_in_own_folder"),
    *("not_in_committed_script", "not_from_committed_address", "not_paths"),
}
_PATTERNS = _NARROWING | {"run", "sends", "not_sends", "text", "tools", "paths", "regex"}


def _each(check: Callable[[str], object]) -> AfterValidator:
    def validate(values: list[str]) -> list[str]:
        for value in values:
            check(value)
        return values

    return AfterValidator(validate)


_one_or_many = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], _one_or_many]
FilePath = Annotated[str, Field(pattern=r"^[^\x00]+$")]
Paths = Annotated[list[FilePath], _one_or_many]
Commands = Annotated[Texts, _each(check_command)]
Words = Annotated[Texts, _each(check_word)]
Regexes = Annotated[Texts, _each(regex)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Example(_Table):
    """A call that is not a shell command."""

    path: FilePath = Field("", description="A file that is written, relative to the project.")
    content: str = Field("", description="What is written to it.")
    tool: str = Field("Write", description="The tool's name.")
    input: dict[str, JsonValue] = Field({}, description="The tool's arguments.")


Examples = Annotated[list[str | Example], _one_or_many]


class Rule(_Table):
    id: str = Field(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]*$",
        description="The rule's name in findings and in overrides.",
    )
    verdict: Literal[
        "pass", "warn", "ask", "deny", "block-once", "require-override", "end-session"
    ] = Field("deny", description="With `pass`, the rule is silent until a policy overrides it.")
    level: Literal["standard", "strict", "paranoid"] = Field(
        "standard", description="Below this level its verdict is `pass`."
    )
    reason: str = Field("", description="What would be lost, in one sentence.")
    advice: str = Field("", description="The safe alternative.")
    guide: str = Field("", description="Text for the agent, whatever the verdict.")
    guide_once: bool = Field(False, description="Give the guide once, and again after compaction.")
    skills: Texts = Field([], description="The rule applies until these skills are loaded.")

    run: Commands = Field([], description="Command patterns.")
    unless: Words = Field([], description="Arguments that exempt a command.")
    not_run: Commands = Field([], description="Command patterns that are exempt.")
    not_in_temp: bool = Field(False, description="Exempt a command run in a temp folder.")
    not_in_own_folder: Paths = Field(
        [], description="Exempt a command run in a folder that this turn made, with such a file."
    )
    not_in_committed_script: Commands = Field(
        [], description="Command patterns that are exempt in a script as the project committed it."
    )
    not_from_committed_address: bool = Field(
        False, description="Exempt it if `piped_from` fetches an HTTPS address of such a script."
    )
    piped_from: Commands = Field([], description="Commands whose output it must receive.")
    not_piped_from: Commands = Field([], description="Commands whose output exempts it.")
    after: Commands = Field([], description="Commands of which one must come earlier in the call.")
    not_after: Commands = Field([], description="Commands that exempt it if one comes earlier.")
    unless_after: Commands = Field(
        [], description="Earlier commands that exempt it if they name its last operand."
    )
    after_reading: Annotated[Paths, _each(check_pattern)] = Field(
        [], description="Names of files, of which the call must have read one before."
    )
    sends: Annotated[Texts, _each(check_request)] = Field([], description="Method and address.")
    not_sends: Annotated[Texts, _each(check_request)] = Field([], description="Exempt requests.")
    text: Regexes = Field([], description="RE2, searched in a command, request or tool input.")
    tools: Words = Field([], description="Tool names, such as `mcp__db__drop_*`.")
    except_tools: Words = Field([], description="Tool names that are exempt.")
    paths: Annotated[Paths, _each(check_pattern)] = Field([], description="`.gitignore` patterns.")
    not_paths: Annotated[Paths, _each(check_pattern)] = Field(
        [], description="Exempt a command that is known to change such a file."
    )
    access: Annotated[list[Literal["read", "write", "delete"]], _one_or_many] = Field(
        ["write", "delete"], description="The kinds of access to `paths` that match."
    )

    regex: Regexes = Field([], description="RE2 patterns for a file's content.")
    ast: Texts = Field([], description="ast-grep patterns for a file's content.")
    language: str = Field(
        "", description="The language for `ast`. By default, the file's extension decides."
    )
    semgrep: Paths = Field([], description="Semgrep rule files, relative to this file.")
    expect: Literal["present", "absent"] = Field(
        "present", description="Fire when a pattern is present, or when it is absent."
    )
    combine: Literal["any", "all"] = Field(
        "any", description="Whether one pattern or all of them must fire."
    )
    scope: Literal["added", "file"] | None = Field(
        None, description="Added lines (the default for `present`) or the whole file."
    )

    stops: Examples = Field([], description="Examples that it must match.")
    passes: Examples = Field([], description="Examples that it must leave alone.")

    @property
    def reads_content(self) -> bool:
        return bool(self.regex or self.ast or self.semgrep)

    @model_validator(mode="after")
    def _check_keys_fit_together(self) -> Self:
        call = bool(self.run or self.sends)
        faults = {
            "needs `run`, `sends`, `tools`, `paths`, `regex`, `ast` or `semgrep`": not (
                call or self.tools or self.paths or self.reads_content
            ),
            'needs a `reason`, or a `guide` and `verdict = "pass"`': not (
                self.reason or (self.guide and self.verdict == "pass")
            ),
            "cannot match both content and `run` or `sends`": call and self.reads_content,
            "needs `run` for what narrows a command": not self.run
            and any(getattr(self, key) for key in _NARROWING),
            "uses `text` on files, whose content `regex` matches": self.text
            and not call
            and (self.paths or self.reads_content),
            "needs `regex`, `ast` or `semgrep` for `expect` and `scope`": not self.reads_content
            and (self.scope or self.expect == "absent"),
        }
        for fault, holds in faults.items():
            if holds:
                raise ValueError(f"the rule '{self.id}' {fault}")
        if self.ast:
            from handrail_rules.syntax import check_patterns

            check_patterns(self.ast, self.language)
        return self


def _unique(rules: list[Rule]) -> list[Rule]:
    for name, count in Counter(rule.id for rule in rules).most_common(1):
        if count > 1:
            raise ValueError(f"the id '{name}' is used {count} times")
    return rules


Rules = Annotated[list[Rule], AfterValidator(_unique)]


def _expand_names(value: Any, names: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return value | {key: _expand_names(value[key], names) for key in _PATTERNS & value.keys()}
    if isinstance(value, list):
        return [_expand_names(each, names) for each in value]
    if isinstance(value, str):
        return re.sub(_NAME, lambda found: names.get(found[1], found[0]), value)
    return value


class PackFile(_Table):
    version: Literal[1] = Field(1, description="The file's format.")
    name: str = Field("", description="By default, the file's name.")
    description: str = Field("", description="What the pack is for.")
    opt_in: bool = Field(False, description="If installed, it applies only where it is included.")
    unless: Words = Field([], description="Arguments that exempt a command from every rule here.")
    names: dict[str, str] = Field(
        {}, description="What `{name}` stands for in the rules' patterns."
    )
    rule: Rules = Field([], description="The rules.")
    programs: Annotated[dict[str, Any], AfterValidator(validate_entries)] = Field(
        {}, description="Entries for the table of programs."
    )

    @model_validator(mode="before")
    @classmethod
    def _expand_all_names(cls, data: Any) -> Any:
        names, rules = data.get("names"), data.get("rule")
        if not (isinstance(names, dict) and isinstance(rules, list)):
            return data
        names = {name: text for name, text in names.items() if isinstance(text, str)}
        if sum(len(names.get(name, "")) for name in re.findall(_NAME, str(data))) > PACK_BYTES:
            raise ValueError("with its names expanded, it is past the limit of 4 MiB")
        return _expand_names(data, names) | {"rule": _expand_names(rules, names)}


class RulesSettings(Section):
    """Rules of your own. They only add findings, so a project's apply without trust."""

    section = "rules"
    packs: Annotated[list[FilePath], Tighter.MORE] = Field(
        [], description="Pack files or globs, relative to this file."
    )
    rule: Annotated[Rules, Tighter.MORE] = Field([], description="Rules in the pack format.")
    include: Annotated[list[str], Tighter.MORE] = Field(
        [], description="The names of installed opt-in packs to switch on."
    )
    without: Annotated[list[str], Tighter.FEWER] = Field(
        [], description="The names of installed packs to leave out."
    )

"""One entry in the table of programs. Its fields are the keys that a table file may use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from handrail import cached_property

Words = tuple[str, ...]
Condition = bool | Words
"""True or false, or the options of which one must be given for the condition to hold."""
OperandRole = Literal["word", "read", "use", "write", "edit", "metadata", "delete"]
Dialect = Literal[
    "postgres", "mysql", "sqlite", "duckdb", "tsql", "clickhouse", "bigquery", "snowflake", "oracle"
]
OPTION_ROLES = ("read", "use", "write", "append", "chdir", "sql", "sql_file", "code", "script")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Program:
    """What is known about a program or one of its subcommands."""

    __pydantic_config__ = {"extra": "forbid"}

    name: str = ""
    """The program and its subcommands, as in `docker volume rm`. It comes from the heading."""
    family: Words = ()
    """Other programs that share this program's entries, including those of its subcommands."""
    like: str = ""
    """Another heading, whose keys this entry starts from."""

    values: Words = ()
    """Options that take one value."""
    pairs: Words = ()
    """Options that take two values."""
    attached: Words = ()
    """Options that take a value only if it is attached, as in `-i.bak`."""
    switches: Words = ()
    """Long options without a value. Listing them lets their abbreviations be recognised."""
    single_dash: bool = False
    """Whether `-name` is one option and not four."""
    stops: int = 0
    """The position of the operand after which words are no longer the program's own."""
    ends: Words = ()
    """Options after which words are no longer the program's own."""
    own_options: bool = False
    """Whether its subcommands do not inherit its options."""

    operands: tuple[OperandRole, ...] = ()
    """The role of each operand. The last role repeats."""
    given: Words = ()
    """Options that take the place of the first operand."""
    read: Words = ()
    """Options that name a file whose content is shown."""
    use: Words = ()
    """Options that name a file which is read but not shown."""
    write: Words = ()
    """Options that name a file to replace."""
    append: Words = ()
    """Options that name a file to append to."""
    chdir: Words = ()
    """Options that name the working directory."""
    script: Words = ()
    """Options whose value is a shell command."""
    code: Words = ()
    """Options whose value is code in `language`."""
    language: str = ""
    """The language that the program interprets."""

    described: bool = False
    """Whether the effects in this entry are all that the program does to files."""
    unless: Words = ()
    """Options with which `described` does not hold."""
    recursive: Condition = False
    """When it acts on everything inside a folder."""
    quiet: Condition = False
    """When it does not show the content that it reads."""
    dry: Condition = False
    """When it changes nothing."""
    wrapper: bool = False
    """Whether it is left out of the effects when it runs another program."""
    starts_shell: bool = False
    """Whether it runs its standard input in a shell when it is given no command."""
    skips_ignored: bool = False
    """Whether a recursive search leaves out the files that git ignores."""
    binaries: Words = ()
    """Programs that a package manager runs by name, even before they are installed."""
    deletes: Words = ()
    """Options with which a sync deletes the files that its source lacks."""

    empties: Condition = False
    """When it empties its output folder."""
    empties_unless: Words = ()
    """Options with which it does not empty that folder after all."""
    output_folder: Words = ()
    """Options that name the output folder. Without this key, each operand is such a folder."""
    spares: Words = ()
    """Patterns for the names that it leaves in place when it empties the folder."""

    sql: Words = ()
    """Options whose value is SQL."""
    sql_file: Words = ()
    """Options that name a file of SQL."""
    sql_operands: int | None = None
    """The number of operands before those that are SQL."""
    sql_dialect: Dialect | None = None
    """The dialect in which its SQL is parsed."""
    sql_target: Literal["file", "server"] | None = None
    """Whether the first operand is a database file, or the name or URL of a server's database."""

    prints_secret: Condition = False
    """When it prints a credential."""
    secret_unless: Words = ()
    """Options with which it prints no credential after all."""
    secret_operand: str = ""
    """A regular expression that an operand must contain for `prints_secret` to hold."""

    facts: Mapping[str, str] = field(default_factory=dict)
    """Values for `Run.facts`."""
    option_facts: Mapping[str, str] = field(default_factory=dict)
    """More names for `Run.facts`, each with the options whose last value it gets."""
    reader: str = ""
    """A function of the shell plugin, as `module:function`, for what the other keys cannot say."""

    @cached_property
    def roles(self) -> dict[str, str]:
        """The role of each option that has one, such as `write` for `-o`."""
        return {option: role for role in OPTION_ROLES for option in getattr(self, role)}

    @cached_property
    def value_options(self) -> frozenset[str]:
        """Every option that takes the next word as its value."""
        for_facts = " ".join(self.option_facts.values()).split()
        return frozenset((*self.values, *self.pairs, *self.roles, *self.output_folder, *for_facts))

    @property
    def runs_sql(self) -> bool:
        """Whether it is a database client."""
        return bool(self.sql or self.sql_file or self.sql_dialect) or self.sql_operands is not None

    def full_option(self, option: str) -> str:
        """The long option that an abbreviation stands for, or else the option itself."""
        if not self.switches or option in self.switches or option in self.value_options:
            return option
        known = (*self.switches, *self.value_options)
        candidates = [name for name in known if name.startswith(option)]
        shortest = min(candidates, key=len, default=option)
        return shortest if all(name.startswith(shortest) for name in candidates) else option

"""Reads statements in order and notes what each would lose.

DDL is read from tokens, which works for every dialect's variants. DELETE and UPDATE are parsed,
because their WHERE clause matters.
"""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import pairwise, takewhile

from sqlglot import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from handrail import lazy_pattern
from handrail_sql.filters import unfiltered
from handrail_sql.scratch import SCRATCH_NAME

_COPY_DATA = lazy_pattern(r"(?ims)^(copy (?>[^\n]* from stdin)[^\n]*\n).*?(^\\\.$|\Z)")
_CLIENT_LINE = lazy_pattern(r"(?im)^[ \t]*(\\[a-z!]|\.[a-z]|go[ \t]*$|delimiter ).*$")
_PLACEHOLDER = lazy_pattern(r"(t|foo|bar|test)\d*|(te?mp|scratch|bench)([_\d]\w*)?")
_HOLDS_DATA = {"TABLE", "TABLES", "DATABASE", "SCHEMA", "KEYSPACE", "TABLESPACE", "OWNED"}
_ACCOUNTS = {"USER", "ROLE"}
_SAME_KIND = {
    **dict.fromkeys(("tables", "a column or partition of"), "table"),
    **dict.fromkeys(("user", "owned"), "role"),
    "keyspace": "database",
}
_ROUTINES = {"FUNCTION", "PROCEDURE", "TRIGGER", "RULE", "EVENT", "POLICY"}
_KEYS = {"CONSTRAINT", "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK"}
_NOT_COLUMNS = _KEYS | {"DEFAULT", "NOT", "IDENTITY", "EXPRESSION"}
_FILLERS = {"IF", "NOT", "EXISTS", "ONLY", "TABLE"}
_OPENS_BODY = {"BEGIN", "THEN", "ELSE", "LOOP"}
_MOST_NESTING = 8
_LONGEST_LIST = 1000


def _is_text(token: Token) -> bool:
    return token.token_type.name.endswith("STRING")


def _word(token: Token) -> str:
    """A keyword's first word. Quoted names and strings are never keywords."""
    quoted = _is_text(token) or token.token_type is TokenType.IDENTIFIER
    return "" if quoted else token.text.upper().partition(" ")[0]


def _names(tokens: list[Token]) -> list[str]:
    """The comma-separated, perhaps dotted names at the start."""
    names, open_name = [""], True
    for token in tokens:
        word = _word(token)
        if word in _FILLERS and not names[-1]:
            continue
        if word == ",":
            names.append("")
        elif open_name or word == ".":
            names[-1] += token.text.lower()
        else:
            break
        open_name = word in (",", ".", "#")
    return names


class Reader:
    """Reads all the SQL that one call sends to one server."""

    def __init__(self, dialect: str) -> None:
        self.dialect_name, self.dialect = dialect, Dialect.get_or_raise(dialect)
        self.losses: list[tuple[str, str]] = []
        """Each rule that is broken, with the object that the statement names."""
        self._created: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        """For each kind and name, the databases in which it was made. Empty stands for any."""
        self._client: object = None
        self._database = ""
        self._location = ""
        self._transaction_start: int | None = None
        self._in_routine = False

    def connect(self, client: object, database: str, location: str) -> None:
        """Start on a client's SQL. A transaction that another client left open has ended."""
        if client is None or client is not self._client:
            self._transaction_start, self._in_routine = None, False
        self._client, self._database, self._location = client, database, location

    def _made_in(self, kind: str, name: str) -> set[str]:
        is_database = kind == "schema" and self.dialect_name == "mysql"
        return self._created["database" if is_database else _SAME_KIND.get(kind, kind), name]

    def read(self, source: str, depth: int = 0, *, runs_output: bool = False) -> None:
        """With `runs_output`, what a query prints is itself run, so its strings are statements."""
        source = source.removeprefix("\ufeff").replace("\r\n", "\n")
        runs_output = runs_output or "\\gexec" in source
        source = _CLIENT_LINE.sub(";", _COPY_DATA.sub(r"\1", source))
        source = re.sub(r"\\[gG]\w*[ \t]*$", ";", source, flags=re.MULTILINE)
        for tokens in self._statements(source):
            self._statement(tokens, source, depth)
            self._nested(tokens, runs_output, depth)

    def _statements(self, source: str) -> list[list[Token]]:
        tokenizer = self.dialect.tokenizer()
        try:
            tokenizer.tokenize(source)
        except SqlglotError:  # A client runs the statements before the one that it cannot read.
            self.losses.append(("sql.unparsed", "an unclosed quote or comment"))
        statements: list[list[Token]] = [[]]
        for token in tokenizer.tokens:
            if token.token_type is TokenType.SEMICOLON:
                statements.append([])
            else:
                statements[-1].append(token)
        return [tokens for tokens in statements if tokens]

    def _nested(self, tokens: list[Token], runs_output: bool, depth: int) -> None:
        """Read strings that are run as SQL: by DO, EXECUTE, EXPLAIN ANALYZE or psql's \\gexec."""
        words = [_word(token) for token in tokens]
        if self._in_routine or words[0] in ("CREATE", "GRANT") or depth >= _MOST_NESTING:
            return
        body = words[0] in ("DO", "LANGUAGE") or (depth and _is_text(tokens[0]))
        runs = runs_output or body or not {"EXECUTE", "EXEC"}.isdisjoint(words)
        for token in filter(_is_text, tokens):
            if explained := re.match(r"(?i)\(\s*analyze[^)]*\)|analyze( verbose)?", token.text):
                self.read(token.text[explained.end() :], depth + 1)
            elif runs:
                self.read(re.sub(r"(?i)^format\s*\(", "", token.text), depth + 1)

    def _statement(self, tokens: list[Token], source: str, depth: int) -> None:
        words = [_word(token) for token in tokens]
        if self._in_routine or words[0] == "CREATE":
            self._create(tokens, words)
        elif words[0] == "GRANT":
            if words[1:2] == ["ALL"]:
                self.losses.append(("sql.grant-all", "GRANT ALL"))
        elif words[0] == "ALTER":
            self._alter(tokens, words)
        elif words[0] not in ("REVOKE", "MERGE") and not _only_explains(words):
            self._transaction(words, depth)
            self._data_changes(tokens, words, source)

    def _transaction(self, words: list[str], depth: int) -> None:
        """What is rolled back is not lost, except where DDL commits by itself."""
        if words[0] in ("BEGIN", "START") and not depth and self._transaction_start is None:
            self._transaction_start = len(self.losses)
        elif words[0] in ("COMMIT", "END") and not depth:
            self._transaction_start = None
        elif words[0] == "ROLLBACK" and "TO" not in words and self._transaction_start is not None:
            undone = self.losses[self._transaction_start :]
            commits = self.dialect_name in ("mysql", "oracle", "snowflake", "clickhouse")
            if not (commits and any(not rule.endswith("-all") for rule, _ in undone)):
                del self.losses[self._transaction_start :]
            self._transaction_start = None

    def _create(self, tokens: list[Token], words: list[str]) -> None:
        if self._in_routine or not _ROUTINES.isdisjoint(words[:8]):
            self._in_routine = (self._in_routine or "BEGIN" in words) and words[-1] != "END"
            return
        kinds = (place for place, word in enumerate(words[:5]) if word in _HOLDS_DATA | _ACCOUNTS)
        place = next(kinds, None)
        temporary = not {"TEMP", "TEMPORARY"}.isdisjoint(words[:place])
        if place and (temporary or words[place + 1 : place + 2] != ["IF"]):
            made_in = self._made_in(words[place].lower(), _names(tokens[place + 1 :])[0])
            made_in.add(self._database if words[place] in ("TABLE", "SCHEMA") else "")

    def _alter(self, tokens: list[Token], words: list[str]) -> None:
        dropped = (after for word, after in pairwise(words) if word == "DROP")
        if words[1:2] == ["TABLE"] and any(word not in _NOT_COLUMNS for word in dropped):
            self._lose("sql.drop", "a column or partition of", _names(tokens[2:]))

    def _data_changes(self, tokens: list[Token], words: list[str], source: str) -> None:
        for place, word in enumerate(words):
            rest = slice(place + 1, place + _LONGEST_LIST)
            before, after = words[place - 1] if place else "BEGIN", words[place + 1 : place + 2]
            starts = before in _OPENS_BODY or (self.dialect_name == "tsql" and before != ".")
            if word == "DROP" and after and (starts or after[0] in _HOLDS_DATA):
                self._drop(tokens[rest], words[rest])
            elif word == "TRUNCATE" and after != ["("] and (starts or after == ["TABLE"]):
                self._lose("sql.truncate", "table", _names(tokens[rest]))
            elif word in ("DELETE", "UPDATE") and (starts or words[0] in ("WITH", "EXPLAIN")):
                first = 0 if words[0] == "WITH" else place
                self._rows(tokens[first:], words[first:], source)
                return

    def _drop(self, tokens: list[Token], words: list[str]) -> None:
        if words[0] in ("TEMP", "TEMPORARY"):
            return
        spreads = words[0] in ("TYPE", "DOMAIN", "EXTENSION") and "CASCADE" in words
        loses = spreads or words[0] in _HOLDS_DATA | _ACCOUNTS
        names = _names(tokens[1:])
        if words[1:2] == ["IF"]:  # An experiment drops the tables of its last run this way.
            names = [name for name in names if not _PLACEHOLDER.fullmatch(name)]
        self._lose("sql.drop" if loses else "sql.drop-object", words[0].lower(), names)

    def _rows(self, tokens: list[Token], words: list[str], source: str) -> None:
        try:
            found = unfiltered(self.dialect.parser().parse(tokens, source)[0])
        except (SqlglotError, RecursionError):
            self.losses.append(("sql.unparsed", f"a statement that begins with {words[0]}"))
            named = list(takewhile(lambda token: _word(token) != "SET", tokens[1:]))
            name = _names(named[1:] if words[1:2] == ["FROM"] else named)[0]
            found = [] if "WHERE" in words else [("update" if "SET" in words else "delete", name)]
        for verb, name in found:
            self._lose(f"sql.{verb}-all", "table", [name])

    def _lose(self, rule: str, kind: str, names: list[str]) -> None:
        where = f", from {self._location}" if self._location else ""
        for name in names:
            if not self._is_own(kind, name):
                self.losses.append((rule, f"{kind} {name[:80]}{where}"))

    def _is_own(self, kind: str, name: str) -> bool:
        """Whether the object is temporary, or this call created it, its schema or its database."""
        schema = name.rpartition(".")[0]
        if name.startswith("#") or schema in ("temp", "pg_temp"):
            return True
        if kind == "database" and SCRATCH_NAME.fullmatch(name):
            return True
        places = [(kind, name), ("schema", schema), ("database", schema)]
        made = (self._made_in(*place) for place in places)
        return any(m and (not self._database or "" in m or self._database in m) for m in made)


def _only_explains(words: list[str]) -> bool:
    return words[0] == "EXPLAIN" and "ANALYZE" not in words[:4]

"""The syntax tree of a script. Trees are cached across requests, so never change a node."""

from __future__ import annotations

from collections.abc import Sequence


class Quoted(str):
    """Literal text that is neither split nor globbed."""


class Word:
    def __init__(self, text: str, parts: Sequence[Part] = (), *, plain: bool = False) -> None:
        self.text, self.parts = text, parts
        self.plain = plain
        """Whether the word needs no expansion."""
        self.items: list[Word] | None = None
        """The elements of `name=(...)`."""


class Parameter:
    """`$name`, or `${<prefix>name[index]<operator><argument>}`."""

    def __init__(self, name: str, quoted: bool) -> None:
        self.name, self.quoted = name, quoted
        self.text = f"${name}"
        self.prefix = self.operator = ""
        self.index: Word | None = None
        self.argument = Word("")


class Substitution:
    """`$(...)` or backticks (kind `$`), `<(...)` or `>(...)`."""

    def __init__(self, kind: str, body: Node, text: str, quoted: bool) -> None:
        self.kind, self.body, self.text, self.quoted = kind, body, text, quoted


class Arithmetic:
    def __init__(self, inner: Word, text: str) -> None:
        self.inner, self.text, self.quoted = inner, text, True


Part = str | Parameter | Substitution | Arithmetic


class Redirect:
    """For a heredoc, `target` is the body."""

    def __init__(self, descriptor: str, operator: str, target: Word, text: str) -> None:
        self.descriptor, self.operator, self.target, self.text = descriptor, operator, target, text


class Node:
    pass


class Simple(Node):
    def __init__(self, tokens: Sequence[Word | Redirect], location: str = "") -> None:
        self.location = location
        """The file and line of the command, if it comes from a file."""
        self.words = [token for token in tokens if isinstance(token, Word)]
        self.redirects = [token for token in tokens if isinstance(token, Redirect)]
        self.text = " ".join([token.text for token in tokens])


class Block(Node):
    def __init__(self, steps: Sequence[Node]) -> None:
        self.steps = steps


class Chain(Node):
    """Commands joined by `&&` or `||`, each with the operator before it (`&&` for the first)."""

    def __init__(self, links: Sequence[tuple[str, Node]]) -> None:
        self.links = links


class Pipeline(Node):
    def __init__(self, stages: Sequence[Node]) -> None:
        self.stages = stages


class Subshell(Node):
    def __init__(self, body: Node, *, background: bool = False) -> None:
        self.body, self.background = body, background


class Not(Node):
    def __init__(self, body: Node) -> None:
        self.body = body


class Redirected(Node):
    def __init__(self, body: Node, redirects: list[Redirect]) -> None:
        self.body, self.redirects = body, redirects


class If(Node):
    """Pairs of a condition and a body. The condition of `else` is None."""

    def __init__(self, branches: Sequence[tuple[Node | None, Node]]) -> None:
        self.branches = branches


class For(Node):
    def __init__(self, name: str, words: Sequence[Word] | None, body: Node) -> None:
        self.name, self.words, self.body = name, words, body


class Count(Node):
    """`for ((header))`."""

    def __init__(self, header: Word, body: Node) -> None:
        self.header, self.body = header, body


class While(Node):
    def __init__(self, condition: Node, body: Node) -> None:
        self.condition, self.body = condition, body


class Case(Node):
    """Each arm has its patterns, its body, and whether later arms may run after it."""

    def __init__(self, subject: Word, arms: Sequence[tuple[list[Word], Node, bool]]) -> None:
        self.subject, self.arms = subject, arms


class Function(Node):
    def __init__(self, name: str, body: Node) -> None:
        self.name, self.body = name, body


class Unparsed(Node):
    """Text with a syntax error, and the commands that could still be recognised in it."""

    def __init__(self, text: str, recovered: Node) -> None:
        self.text, self.recovered = text, recovered

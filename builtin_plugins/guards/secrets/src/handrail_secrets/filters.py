"""Works out whether a secret's value would come out of a pipeline, by simulating its filters.

The simulation follows each secret value through `grep`, `cut`, `sed` and the like, also for values
that are only assumed to exist. A filter that is not simulated is assumed to pass everything on.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from handrail import Run, Unknown, lazy_pattern
from handrail_kit.safe_regex import compile_re2
from handrail_secrets import detect, heuristics
from handrail_secrets.files import setting

MOST_LINES = 2000
SAMPLE_VALUE = "q7Zk2Vw9Xb4Jm8Qd5Hy3"
GREPS = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "ugrep", "ggrep")
_PRINTS = lazy_pattern(
    r"cat|tac|tee|sort|uniq|head|tail|tr|rev|nl|less|more|bat|column|fold|fmt|paste|pr|strings|od"
    r"|xxd|hexdump|base(32|64)|jq|yq|xargs|echo|printf|diff|comm|dd|iconv|openssl|read|g?sed|cut"
    rf"|[gmn]?awk|perl|ruby|node|python[\d.]*|gzip|tar|{'|'.join(GREPS)}|"
)
_SECRET_TOPIC = (
    r"(?i)key|token|secret|passw|pass\b|cred|auth(?!_sock)|api|aws|stripe|openai|anthropic|github"
    r"|database|db_|slack|twilio|sendgrid|azure|gemini|supabase|(?-i:NPM_|GH_|HF_)|sk[_-]|ghp_|jwt"
)
_PLAIN_GREP = Run(program="grep")
_ADDRESS = r"UR[LI]|DSN|CONNECTION|HOOK"
_TRIVIAL = r"(?i)|\d{1,5}|true|false|on|off|yes|no|(https?://)?(localhost|[\d.]{7,15})(:\d+)?/?"
_PLAIN_NAME = r"(?i)(^|_)(env|environment|level|mode|debug|host|port|region|locale|tz|name)$"


@dataclass(frozen=True)
class Line:
    """A line of text on its way through a pipeline."""

    text: str
    value: str
    """The part of it that must not be shown; empty if there is none."""
    hypothetical: bool = False
    """The line is made up, and stands for whatever else the file or the environment may hold."""

    @property
    def leaks(self) -> bool:
        """A few characters of a long value, enough to recognise it, are no leak."""
        ends = (self.value[:13], self.value[-9:])
        return bool(self.value) and any(end in self.text for end in ends)


class Printed(NamedTuple):
    """What a program prints: a description, the lines, and advice on how to avoid printing them."""

    what: str
    lines: list[Line]
    advice: str


ANY_VARIABLE = Line(f"ZQ={SAMPLE_VALUE}", SAMPLE_VALUE, hypothetical=True)
ONE_VALUE = Line(SAMPLE_VALUE, SAMPLE_VALUE, hypothetical=True)
ONE_SETTING = Line(
    f"UNSEEN_SECRET_PASSWORD_TOKEN_KEY={SAMPLE_VALUE}", SAMPLE_VALUE, hypothetical=True
)


def lines_of(text: str) -> list[Line]:
    """The lines of a secret file. Any value counts, unless it is plainly an ordinary setting."""
    return [Line(line, _value(line)) for line in text.splitlines()[:MOST_LINES]]


def _value(line: str) -> str:
    if not (pair := setting(line)):
        plain = re.match(r"\s*(#|;|\[.*\]\s*$|\W*$|-----)", line) and not detect.find(line.encode())
        return "" if plain else line.strip()
    name, value = pair
    if len(name) > 40 or not value.strip("="):
        return name if heuristics.is_random(name) else ""  # The padded end of a key.
    ordinary = re.fullmatch(_TRIVIAL, value) or (re.search(_PLAIN_NAME, name) and "@" not in value)
    return "" if ordinary and not heuristics.is_secret_name(name) else value


def _regex(pattern: str) -> Any:
    """The compiled pattern, or None if RE2 rejects it."""
    try:
        return compile_re2(re.sub(r"\\[<>]", r"\\b", pattern))
    except ValueError:
        return None


def _encodable(text: str) -> str:
    """RE2 refuses the surrogates that stand for undecodable bytes in a variable."""
    return text.encode("utf-8", "replace").decode()


def _from_basic(pattern: str) -> str:
    """Convert a POSIX basic pattern, in which these signs are special only after a backslash."""
    signs = {f"\\{sign}": sign for sign in "|(){}+?"}
    signs |= {bare: escaped for escaped, bare in signs.items()}
    return re.sub(r"\\.|.", lambda found: signs.get(found[0], found[0]), pattern)


def _search_pattern(run: Run) -> str | None:
    """The patterns of a grep as one RE2 pattern; None if they are not known."""
    operands = run.operands[1:] if run.program == "git" else run.operands
    patterns = list(run.values("-e", "--regexp") or operands[:1])
    if not patterns or run.has("-f", "--file") or any(isinstance(p, Unknown) for p in patterns):
        return None
    if run.program == "fgrep" or run.has("-F", "--fixed-strings"):
        patterns = [re.sub(r"([^\w\s])", r"\\\1", pattern) for pattern in patterns]
    elif run.program in ("grep", "git") and not run.has("-E", "-P", "--extended-regexp"):
        patterns = list(map(_from_basic, patterns))
    pattern = "|".join(patterns).replace("\n", "|")
    if run.has("-w", "--word-regexp"):
        pattern = rf"\b(?:{pattern})\b"
    return f"(?i){pattern}" if run.has("-i", "--ignore-case", "-S", "--smart-case") else pattern


def _seeks_secrets(pattern: str) -> bool:
    """Whether a search is aimed at secrets. A search for `^(CI|TZ)=` finds only those names."""
    if whole := re.fullmatch(r"(?:\(\?i\))?\^(\w+|\([\w|]+\))=", pattern):
        names = re.findall(r"\w+", whole[1].upper())
        pattern = " ".join(
            n for n in names if heuristics.is_secret_name(n) or re.search(_ADDRESS, n)
        )
    return bool(re.search(_SECRET_TOPIC, pattern))


def search(lines: list[Line], pattern: str | None, run: Run = _PLAIN_GREP) -> list[Line]:
    """The lines that a search prints. `run` gives its options."""
    if run.has("-q", "-c", "-l", "-L", "--quiet", "--count", "--files-with-matches"):
        return []
    if pattern is None:
        return lines
    pattern = re.sub(r"\(\?<?[=!][^()]*\)|\\K", "", pattern)  # RE2 has no look-arounds.
    # If RE2 still cannot compile the pattern, the words in it are searched for.
    words = "|".join(re.findall(r"(?<!\\)[A-Za-z_]{3,}", pattern))
    regex = _regex(pattern) or _regex(f"(?i){words}")
    inverted = run.has("-v", "--invert-match")

    def matches(line: Line) -> bool:
        topical = line.hypothetical and _seeks_secrets(pattern)
        return bool(topical or regex.search(_encodable(line.text)))

    hits = [index for index, line in enumerate(lines) if matches(line) != inverted]
    if run.has("-o", "--only-matching") and _regex(pattern):
        shown = ((lines[i], regex.finditer(_encodable(lines[i].text))) for i in hits)
        return [replace(line, text=" ".join(m[0] for m in parts)) for line, parts in shown]
    around = run.values("-A", "-B", "-C", "--context", "--after-context", "--before-context")
    reach = min(max((int(n) for n in around if n.isdecimal()), default=0), 50)
    near = {index + step for index in hits for step in range(-reach, reach + 1)}
    return [line for index, line in enumerate(lines) if index in near]


def _cut(run: Run) -> Callable[[str], str] | None:
    fields, columns = run.values("-f", "--fields"), run.values("-c", "-b")
    delimiter = ("\t", *run.values("-d", "--delimiter"))[-1]
    if fields == ("1",) and delimiter:
        return lambda text: text.partition(delimiter)[0]
    last = re.fullmatch(r"1?-(\d{1,4})", columns[-1]) if columns else None
    return (lambda text: text[: int(last[1])]) if last else None


def _head(run: Run) -> Callable[[str], str] | None:
    count = "".join(run.values("-c"))
    return (lambda text: text[: int(count)]) if re.fullmatch(r"\d{1,4}", count) else None


def _awk(run: Run) -> Callable[[str], str] | None:
    program = re.sub(r"length\(\$\w+\)|\$2 *[!=]=? *\S+|\(\$2 *\?", "", "".join(run.operands[:1]))
    only_first = re.search(r"printf?\b.*\$1", program) and not re.search(r"\$[^1]", program)
    if run.values("-F") == ("=",) and only_first:
        return lambda text: text.partition("=")[0]
    return None


def _jq(run: Run) -> Callable[[str], str] | None:
    only_names = re.search(
        r"(^|\|) *(keys\w*(\[\])?|length|type|has\(.*\)) *$", "".join(run.operands[:1])
    )
    return (lambda _: "") if only_names else None


def _filled(replacement: str, found: Any) -> str:
    """A sed replacement, with `&` and `\\1` filled in from a match."""
    groups = [found[0], *(group or "" for group in found.groups()), *[""] * 9]
    return re.sub(r"\\(\d)|&", lambda sign: groups[int(sign[1] or 0)], replacement)[:2000]


def _sed(run: Run) -> Callable[[str], str] | None:
    scripts = ";".join(run.values("-e", "--expression") or run.operands[:1])
    spelling = str if run.has("-E", "-r", "--regexp-extended") else _from_basic
    command = r"(?:^|;)\s*s([/|#,@:])((?:\\.|(?!\1).)++)\1((?:\\.|(?!\1).)*+)\1([gIip]*)"
    steps = [
        (_regex(f"(?i){spelling(old)}" if "i" in flags.lower() else spelling(old)), new, flags)
        for _, old, new, flags in re.findall(command, scripts[:2000])
    ]

    def substitute(text: str) -> str:
        printed, text = not run.has("-n", "--quiet"), _encodable(text)
        for regex, new, flags in steps:
            if regex and (found := regex.search(text)):
                text = text[: found.start()] + _filled(new, found) + text[found.end() :]
                printed = printed or "p" in flags
        return text if printed else ""

    return substitute if steps else None


_REWRITERS = {"cut": _cut, "head": _head, "sed": _sed, "awk": _awk, "jq": _jq, "yq": _jq}
"""By family. Each gives a function that rewrites one line, or None for an unknown script."""


def is_search(run: Run) -> bool:
    return run.program in GREPS or (run.program == "git" and run.operands[:1] == ("grep",))


def apply(lines: list[Line], runs: Iterable[Run]) -> list[Line]:
    for run in runs:
        if is_search(run):
            lines = search(lines, _search_pattern(run), run)
        elif run.family in _REWRITERS and (rewrite := _REWRITERS[run.family](run)):
            lines = [replace(line, text=rewrite(line.text)) for line in lines]
    return lines


def is_consumed(consumers: Sequence[Run]) -> bool:
    """Whether the text ends in a program that prints something else, as `wc` does."""
    return (bool(consumers) and not _PRINTS.fullmatch(consumers[-1].program)) or any(
        re.fullmatch(r"wc|\w+sum|md5", run.program) for run in consumers
    )


def leaks(lines: Iterable[Line]) -> bool:
    return any(line.leaks for line in lines)

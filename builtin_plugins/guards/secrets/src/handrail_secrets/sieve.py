"""Works out whether a secret's value would come out of a pipeline, by imitating its filters.

What is not imitated is taken to pass everything on.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from handrail import Run, Unknown, lazy_pattern
from handrail_secrets import detect, looks
from handrail_secrets.files import setting
from handrail_secrets.routes import has, values

MOST_LINES = 2000
UNSEEN_VALUE = "q7Zk2Vw9Xb4Jm8Qd5Hy3"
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
_ADDRESS = r"UR[LI]|DSN|CONNECTION|HOOK"
_TRIVIAL = r"(?i)|\d{1,5}|true|false|on|off|yes|no|(https?://)?(localhost|[\d.]{7,15})(:\d+)?/?"
_PLAIN_NAME = r"(?i)(^|_)(env|environment|level|mode|debug|host|port|region|locale|tz|name)$"


@dataclass(frozen=True)
class Line:
    text: str
    value: str
    """The part of it that must not be shown; empty if there is none."""
    unseen: bool = False
    """It stands for whatever else the file or the environment may hold."""

    @property
    def leaks(self) -> bool:
        """A few characters of a long value, enough to recognise it, are no leak."""
        ends = (self.value[:13], self.value[-9:])
        return bool(self.value) and any(end in self.text for end in ends)


class Printed(NamedTuple):
    """What a program prints: in words, as lines, and how to do without it."""

    what: str
    lines: list[Line]
    advice: str


ANY_VARIABLE = Line(f"ZQ={UNSEEN_VALUE}", UNSEEN_VALUE, unseen=True)
ONE_VALUE = Line(UNSEEN_VALUE, UNSEEN_VALUE, unseen=True)
ONE_SETTING = Line(f"UNSEEN_SECRET_PASSWORD_TOKEN_KEY={UNSEEN_VALUE}", UNSEEN_VALUE, unseen=True)


def lines_of(text: str) -> list[Line]:
    """The lines of a secret file. Any value counts, unless it is plainly a mere setting."""
    return [Line(line, _value(line)) for line in text.splitlines()[:MOST_LINES]]


def _value(line: str) -> str:
    if not (pair := setting(line)):
        plain = re.match(r"\s*(#|;|\[.*\]\s*$|\W*$|-----)", line) and not detect.find(line.encode())
        return "" if plain else line.strip()
    name, value = pair
    if len(name) > 40 or not value.strip("="):
        return name if looks.is_random(name) else ""  # The padded end of a key.
    mere = re.fullmatch(_TRIVIAL, value) or (re.search(_PLAIN_NAME, name) and "@" not in value)
    return "" if mere and not looks.is_secret_name(name) else value


@lru_cache(maxsize=256)
def _regex(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(re.sub(r"\\[<>]", r"\\b", pattern), options)
    except (re2.error, UnicodeError):
        return None


def _encodable(text: str) -> str:
    """RE2 refuses the surrogates that stand for undecodable bytes in a variable."""
    return text.encode("utf-8", "replace").decode()


def _from_basic(pattern: str) -> str:
    """In a basic pattern these signs are special only after a backslash."""
    signs = {f"\\{sign}": sign for sign in "|(){}+?"}
    signs |= {bare: escaped for escaped, bare in signs.items()}
    return re.sub(r"\\.|.", lambda found: signs.get(found[0], found[0]), pattern)


def _search_pattern(run: Run) -> str | None:
    """The patterns of a grep as one RE2 pattern; None if they are not known."""
    operands = run.operands[run.program == "git" :]
    patterns = values(run, "-e", "--regexp") or list(operands[:1])
    if not patterns or has(run, "-f", "--file") or any(isinstance(p, Unknown) for p in patterns):
        return None
    if run.program == "fgrep" or has(run, "-F", "--fixed-strings"):
        patterns = [re.sub(r"([^\w\s])", r"\\\1", pattern) for pattern in patterns]
    elif run.program in ("grep", "git") and not has(run, "-E", "-P", "--extended-regexp"):
        patterns = list(map(_from_basic, patterns))
    pattern = "|".join(patterns).replace("\n", "|")
    if has(run, "-w", "--word-regexp"):
        pattern = rf"\b(?:{pattern})\b"
    return f"(?i){pattern}" if has(run, "-i", "--ignore-case", "-S", "--smart-case") else pattern


def _seeks_secrets(pattern: str) -> bool:
    """A search for whole names, as in `^(CI|GITHUB_ACTIONS)=`, can find only those."""
    if whole := re.fullmatch(r"(?:\(\?i\))?\^(\w+|\([\w|]+\))=", pattern):
        names = re.findall(r"\w+", whole[1].upper())
        pattern = " ".join(n for n in names if looks.is_secret_name(n) or re.search(_ADDRESS, n))
    return bool(re.search(_SECRET_TOPIC, pattern))


def search(lines: list[Line], pattern: str | None, run: Run | None = None) -> list[Line]:
    if has(run, "-q", "-c", "-l", "-L", "--quiet", "--count", "--files-with-matches"):
        return []
    if pattern is None:
        return lines
    pattern = re.sub(r"\(\?<?[=!][^()]*\)|\\K", "", pattern)  # RE2 has no look-arounds.
    # Of a pattern that it still cannot read, only the words are used.
    words = "|".join(re.findall(r"(?<!\\)[A-Za-z_]{3,}", pattern))
    regex = _regex(pattern) or _regex(f"(?i){words}")
    inverted = has(run, "-v", "--invert-match")

    def matches(line: Line) -> bool:
        topical = line.unseen and _seeks_secrets(pattern)
        return bool(topical or regex.search(_encodable(line.text)))

    hits = [index for index, line in enumerate(lines) if matches(line) != inverted]
    if has(run, "-o", "--only-matching") and _regex(pattern):
        shown = ((lines[i], regex.finditer(_encodable(lines[i].text))) for i in hits)
        return [replace(line, text=" ".join(m[0] for m in parts)) for line, parts in shown]
    around = values(run, "-A", "-B", "-C", "--context", "--after-context", "--before-context")
    reach = min(max((int(n) for n in around if n.isdecimal()), default=0), 50)
    near = {index + step for index in hits for step in range(-reach, reach + 1)}
    return [line for index, line in enumerate(lines) if index in near]


def _cut(run: Run) -> Callable[[str], str] | None:
    fields, columns = values(run, "-f", "--fields"), values(run, "-c", "-b")
    delimiter = (values(run, "-d", "--delimiter") or ["\t"])[-1]
    if fields == ["1"] and delimiter:
        return lambda text: text.partition(delimiter)[0]
    last = re.fullmatch(r"1?-(\d{1,4})", columns[-1]) if columns else None
    return (lambda text: text[: int(last[1])]) if last else None


def _head(run: Run) -> Callable[[str], str] | None:
    count = "".join(values(run, "-c"))
    return (lambda text: text[: int(count)]) if re.fullmatch(r"\d{1,4}", count) else None


def _awk(run: Run) -> Callable[[str], str] | None:
    program = re.sub(r"length\(\$\w+\)|\$2 *[!=]=? *\S+|\(\$2 *\?", "", "".join(run.operands[:1]))
    only_first = re.search(r"printf?\b.*\$1", program) and not re.search(r"\$[^1]", program)
    if values(run, "-F") == ["="] and only_first:
        return lambda text: text.partition("=")[0]
    return None


def _jq(run: Run) -> Callable[[str], str] | None:
    only_names = re.search(
        r"(^|\|) *(keys\w*(\[\])?|length|type|has\(.*\)) *$", "".join(run.operands[:1])
    )
    return (lambda _: "") if only_names else None


def _filled(replacement: str, found: Any) -> str:
    groups = [found[0], *(group or "" for group in found.groups()), *[""] * 9]
    return re.sub(r"\\(\d)|&", lambda sign: groups[int(sign[1] or 0)], replacement)[:2000]


def _sed(run: Run) -> Callable[[str], str] | None:
    scripts = ";".join(values(run, "-e", "--expression") or run.operands[:1])
    spelling = str if has(run, "-E", "-r", "--regexp-extended") else _from_basic
    command = r"(?:^|;)\s*s([/|#,@:])((?:\\.|(?!\1).)++)\1((?:\\.|(?!\1).)*+)\1([gIip]*)"
    steps = [
        (_regex("(?i)" * ("i" in flags.lower()) + spelling(old)), new, flags)
        for _, old, new, flags in re.findall(command, scripts[:2000])
    ]

    def substitute(text: str) -> str:
        printed, text = not has(run, "-n", "--quiet"), _encodable(text)
        for regex, new, flags in steps:
            if regex and (found := regex.search(text)):
                text = text[: found.start()] + _filled(new, found) + text[found.end() :]
                printed = printed or "p" in flags
        return text if printed else ""

    return substitute if steps else None


_REWRITERS = {"cut": _cut, "head": _head, "sed": _sed, "gsed": _sed, "jq": _jq, "yq": _jq}
_REWRITERS |= dict.fromkeys(("awk", "gawk", "mawk", "nawk"), _awk)


def is_search(run: Run) -> bool:
    return run.program in GREPS or (run.program == "git" and run.operands[:1] == ("grep",))


def through(lines: list[Line], runs: Iterable[Run]) -> list[Line]:
    for run in runs:
        if is_search(run):
            lines = search(lines, _search_pattern(run), run)
        elif run.program in _REWRITERS and (rewrite := _REWRITERS[run.program](run)):
            lines = [replace(line, text=rewrite(line.text)) for line in lines]
    return lines


def is_consumed(consumers: Sequence[Run]) -> bool:
    """Whether a program takes it as its input and prints something else, as `wc` does."""
    return (bool(consumers) and not _PRINTS.fullmatch(consumers[-1].program)) or any(
        re.fullmatch(r"wc|\w+sum|md5", run.program) for run in consumers
    )


def leaks(lines: Iterable[Line]) -> bool:
    return any(line.leaks for line in lines)

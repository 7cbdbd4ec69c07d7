"""Finds a credential by the name that it is assigned to, as in `api_key = "VALUE"`."""

from __future__ import annotations

import re

from handrail import lazy_pattern
from handrail_secrets import heuristics
from handrail_secrets.kinds import GENERIC, Reader, Secret, named_kind
from handrail_secrets.matches import (
    LINE_START,
    PASSWORD_NAME,
    if_chosen,
    is_lone_word,
    opener_and_name,
    spellings,
    text_of,
)

_KEY_MARKS = ("key", "secret", "token", "cred", "auth", "pepper", "salt")
_PASSWORD_MARKS = ("pass", "pwd", "psk")
_ENDING_MARKS = ("_pat", "_PAT", "_pw", "_PW", "$pw", "bindpw", "rootpw")
_WORD_BEFORE_KEY = lazy_pattern(
    rb"(?i)\b(api|access|secret|private|license|licence|app|application|subscription) \Z"
)
_USER_BEFORE = lazy_pattern(
    rb"""(?i)(?:user(?:_?name)?|login)["']?\s*(?:=>|[=:])\s*\\?["']([\w.@-]+)\\?["']"""
)
_SECRET_SECTION = lazy_pattern(
    rb"""(?i)\b(?:jwt|api|encryption|signing|license)(?:_?(?:settings|options|config))?"""
    rb"""["']?:\s{1,80}+(?:\{[^{}]{0,200})?\Z"""
)
"""The start of a map in JSON or YAML whose entry `key` is a credential."""
_SETTER = (
    r"(?i)set|with|((api|app|access|auth|bearer|client|private|secret)_?)*"
    r"(key|token|secret|password)$"
)
"""The name of a function that stores its argument, as a builder's `.apiKey(...)` does."""
_ASSIGNED = r"""
    (?!(?<=_pat)h|(?<=_PAT)H)                                  # A path is no access token.
    (?P<name>[\w.-]{0,40}+) (?:\\?["'][\])]?|\[\d{0,4}\])?+
    (?![)\];/]|\([^"']|\s++[$}]|,[ ][$\d])                     # These are common, and no link.
    (?P<link>
        [ \t]{0,40}+ (?:
            :[ ]?[A-Za-z&][\w&'\[\]| ]{1,30}?= | string[ ]=    # With a type.
          | As[ ]String[ ]= | \{[ ]?get;[\w; ]{0,20}+\}[ ]=
          | :\*\* | \*\*:                                      # A bold label in Markdown.
          | (?:[=!]==?|is:?)(?=[ ]?["'])                       # A comparison, or a sentence.
          | [:?]= | => | <-[ ] | :- | =(?!=) | :
          | (?:\|\||\?\?|or[ ])(?=[ ]?["'])                    # A fallback.
        ) [ \t]{0,40}+
        (?: \(?\s{1,80}+(?=["']) | [>|]-?\s{1,80}+             # The value is on the next line.
          | (?P<wrapper>                                       # It is converted, or in a list.
                (?:new[ ])?[\w.:\[\]]{1,40}+\((?:default=)?(?=b?["'])
              | \[\s{0,80}+(?=["']) | \r?\n[ \t]{0,40}+-[ ]
            )
        )?
      | [,{\s]{1,80}+ (?:(?:type|sensitive|description)\b[^\n]{1,200}+\s{1,80}+){0,3}
        \\?"?(?:android:)?(?:value|default)\\?"? [ ]{0,20}+[=:][ ]?   # In a field of its own.
      | </key>\s{0,80}+<string> | (?:</name|[^<>\n]{0,40}+)>\s{0,80}+<value>
      | [ ]\w{1,20}="\w{1,20}">                                # An XML element with an attribute.
      | (?<=["']),[ ]? | \((?=["']) | [ >]
    )
    (?:[bfru@]?(?:\\?(?P<quote>["'`])){1,3}|) (?P<scheme>(?:Bearer|Basic|[Tt]oken|bearer)[ ])?
    (?P<value>(?(quote)
        [^\s"'`\\]{SHORTEST,2000}+ (?=\\?["'`])
      | NOT_A_NAME [^\s"'`\\,;&<>()\[\]{}]{SHORTEST,2000}+ (?![^\s"'`\\,;&<)}\]])
    ))
"""
_NOT_A_NAME = r"(?!(?<=[ ])\$?[a-z]++[_.][a-z_.]*+[\s,;)])"
"""Most assigned values in code are other variables. The pattern rules them out most cheaply."""
_ATTRIBUTE = r"[A-Za-z_$][\w$]*(\??\.[A-Za-z_$][\w$]*)+!?"
_IDENTIFYING = (
    r"(?i)^(?!.*(api|secret|access|auth|subscription|license|private|service|app|client|master))"
    r".*key|(client|request|creation|lock|lease|task|job|correlation|device|reset)\W?token|cred"
)
"""Names under which a UUID is an identifier and not a secret."""
_SHORT_NAMES = ("pass", "pwd", "pw", "$pw")
"""These also mean other things, so their values only warn."""
_PLAIN_LINKS = (b"=", b":", b"=>", b":=")
_DIRECTIVE = "^(requirepass|masterauth|bindpw|rootpw)$"
_LOOKING_UP = rb"(?i)get(?!bytes)|find|fetch|load|lookup|read|hash|sha\d|md5|digest|id\(|public"
_HASH_OR_PATH = r"[0-9a-f]{40}|[0-9a-f]{64}|.*[.:=].*"


def _assigned(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    """The value that is assigned to a secret's name. The mark is a part of that name."""
    data = found.string
    opener, name = opener_and_name(found, start)
    if opener.endswith(b"alt=media&"):
        return None  # Firebase's link to a shared file is meant for browsers.
    if opener.endswith(b"\\") and not heuristics.is_secret_name(name):
        name = name[1:]  # The letter of an escape, such as \n in a notebook.
    if opener.endswith((b";", b"<")) and name.lower() in ("pwd", "pass"):
        name = "password"  # In a connection string or in XML. Elsewhere PWD is the working folder.
    if name == "pass" and found["quote"] and _user_before(data, start):
        name = "password"
    if name.lower() == "key" and (word := _WORD_BEFORE_KEY.search(opener)):
        name = f"{text_of(word[1])}_key"  # In a note, as in "API key: VALUE".
    if name.lower() == "key" and _SECRET_SECTION.search(data, max(0, start - 300), start):
        name = "secret_key"
    if name.lower() == "key" and not eager:
        return Secret(GENERIC, *found.span("value")) if _is_bare_key(opener, found) else None
    if name.lower() in _SHORT_NAMES and found["quote"] and found["link"].strip() in _PLAIN_LINKS:
        return if_chosen(found, "value") if heuristics.is_varied(text_of(found["value"])) else None
    if not (heuristics.is_secret_name(name) and _assigns(opener, name, found, eager)):
        return None
    value = text_of(found["value"])
    kind = "curl-auth-header" if found["scheme"] else named_kind(name.lower(), value)
    if found["wrapper"]:  # It may also be a call that looks a secret up by its name or its id.
        is_real = heuristics.is_random(value) and not re.search(_LOOKING_UP, found["wrapper"])
        return Secret(kind, *found.span("value")) if is_real else None
    if _is_real(kind, name, found, eager):
        return Secret(kind, *found.span("value"))
    return _chosen(opener, name, found, start) if re.search(PASSWORD_NAME, name) else None


def _chosen(opener: bytes, name: str, found: re.Match[bytes], start: int) -> Secret | None:
    # Without quotes, a value in code is a variable's name. In these places it is not.
    link = found["link"]
    is_variable = name.isupper() and link == b"="
    in_text = opener.endswith((b";", b"&", b"?")) or link.endswith((b"<value>", b"<string>"))
    is_literal = found["quote"] or is_variable or in_text or name.startswith("-")
    if not is_literal or opener.endswith(b"/:"):  # The latter is a parameter of a route.
        return None
    user = found["quote"] and _user_before(found.string, start)
    if user and user[1] != found["value"]:
        return if_chosen(found, "value", in_login=True)
    is_given = b"=" in link and not name.startswith("-")
    return if_chosen(found, "value", in_login=is_given and is_lone_word(found, "value"))


def _user_before(data: bytes, start: int) -> re.Match[bytes] | None:
    return _USER_BEFORE.search(data, max(0, start - 160), start)


def _is_bare_key(opener: bytes, found: re.Match[bytes]) -> bool:
    """`key` also names entries of maps, so it counts only at the start of a line or in a URL."""
    in_url = opener.endswith((b"?", b"&")) and b"api" in opener
    value = text_of(found["value"])
    is_plain = re.fullmatch(r"[\w+/=-]{20,128}", value) and found["link"].strip().startswith(b"=")
    if found["wrapper"] and not re.search(b"(?i)byte|buffer|encode", found["wrapper"]):
        return False
    has_its_place = in_url or re.search(LINE_START, opener)
    return bool(has_its_place and is_plain) and heuristics.is_random(value)


def _is_real(kind: str, name: str, found: re.Match[bytes], eager: bool) -> bool:
    """Whether an assigned value is a secret, and not a placeholder, a reference or code."""
    value, link = text_of(found["value"]), found["link"]
    plainly_given = found["quote"] or found["scheme"] or link == b"=" or name.startswith("--")
    if eager and (plainly_given or (link.strip() and re.search(r"\d", value))):
        return not heuristics.is_reference(value) and value.lower() not in ("true", "false", "none")
    if kind not in (GENERIC, "curl-auth-header"):
        is_words = value.isalpha() and heuristics.is_wordy(value)
        return not (heuristics.is_made_up(value) or is_words)
    if heuristics.is_random_uuid(value):
        return name.isupper() or not re.search(_IDENTIFYING, name)
    if not found["quote"] and len(value) < 50 and re.fullmatch(_ATTRIBUTE, value):
        return False
    return heuristics.is_random(value, 10 if re.search("(?i)pass|pwd|psk", name) else 16)


def _assigns(opener: bytes, name: str, found: re.Match[bytes], eager: bool) -> bool:
    """Whether the value is given to the name, and does not merely stand next to it."""
    match found["link"].strip(b" "):
        case b"":
            if name.startswith("-") or name.isupper() or name == "password":
                return True
            value = text_of(found["value"])
            if found["quote"] or re.search(_DIRECTIVE, name):
                return heuristics.is_random(value, 10)
            # As in `configure set api_key VALUE`, but not `git branch new-api-key COMMIT`.
            is_telling = re.search("[_-]|[a-z][A-Z]", name) or len(value) >= 20
            is_candidate = is_telling and not re.fullmatch(_HASH_OR_PATH, value)
            return bool(is_candidate) and heuristics.is_random(value)
        case b",":
            is_named_entry = found["quote"] and (name.isupper() or opener.endswith(b'"string", "'))
            return opener.endswith((b"('", b'("')) or bool(is_named_entry)
        case b"==" | b"===" | b"!=" | b"!==":  # A parser compares its `token` with all sorts.
            return bool(re.search(f"{PASSWORD_NAME}|api_?key$", name))
        case b"(":
            return bool(re.match(_SETTER, name.rpartition(".")[2]))
    if found["link"] == b":":  # Not a part of a namespaced name, such as a key in Redis.
        is_default = opener.endswith(b"${")  # As in Spring's `${api.secret:VALUE}`.
        is_given = eager or found["quote"] or is_default or "-" in name
        return bool(is_given) and not opener.endswith(b":")
    return not opener.endswith(b"::")


def _assignment(shortest: int, eager: bool) -> Reader:
    pattern = _ASSIGNED.replace("SHORTEST", str(3 if eager else shortest))
    pattern = pattern.replace("NOT_A_NAME", "" if eager else _NOT_A_NAME)
    return Reader(lazy_pattern(pattern.encode(), re.VERBOSE), _assigned)


def readers(eager: bool) -> dict[str, Reader]:
    """The reader of each mark."""
    key, password = (_assignment(shortest, eager) for shortest in (10, 6))
    return {
        **dict.fromkeys(spellings(*_KEY_MARKS), key),
        **dict.fromkeys([*spellings(*_PASSWORD_MARKS), *_ENDING_MARKS], password),
    }

"""Finds credentials without a vendor's prefix: after a telling name, in a URL or in an option."""

from __future__ import annotations

import re
from functools import partial
from urllib.parse import unquote

from handrail import lazy_pattern
from handrail_secrets import heuristics
from handrail_secrets.kinds import (
    CHOSEN_PASSWORD,
    GENERIC,
    NAMED,
    PASSWORD_HASH,
    Reader,
    Secret,
    compiled,
)

_NAME_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.-"
_KEY_MARKS = ("key", "secret", "token", "cred", "auth")
_PASSWORD_MARKS = ("pass", "pwd")
_ENDING_MARKS = ("_pat", "_PAT", "_pw", "_PW")
_WORD_BEFORE_KEY = lazy_pattern(
    rb"(?i)\b(api|access|secret|private|license|licence|app|application|subscription) \Z"
)
_USER_BEFORE = lazy_pattern(
    rb"""(?i)(?:user(?:_?name)?|login)["']?\s*(?:=>|[=:])\s*["']([\w.@-]+)["']"""
)
_SETTER = (
    r"(?i)set|with|((api|app|access|auth|bearer|client|private|secret)_?)*"
    r"(key|token|secret|password)$"
)
"""The name of a function that stores its argument, as a builder's `.apiKey(...)` does."""
_ASSIGNED = r"""
    (?!(?<=_pat)h|(?<=_PAT)H)                                  # A path is no access token.
    (?P<name>[\w.-]{0,40}+) (?:\\?["'][\])]?|\[\d{0,4}\])?
    (?P<link>
        [ \t]{0,40}+ (?:
            :[ ]?[A-Za-z&][\w&'\[\]| ]{1,30}?= | string[ ]=    # With a type.
          | (?:[=!]==?|is:?)(?=[ ]?["'])                       # A comparison, or a sentence.
          | [:?]= | => | <-[ ] | :- | =(?!=) | :
          | (?:\|\||\?\?|or[ ])(?=[ ]?["'])                    # A fallback.
        ) [ \t]{0,40}+
        (?: \(?\s{1,80}+(?=["']) | [>|]-?\s{1,80}+ )?          # The value is on the next line.
      | [,{\s]{1,80}+ \\?"?(?:value|default)\\?"? [ ]{0,20}+[=:][ ]?  # In a field of its own.
      | </key>\s{0,80}+<string>
      | [ ]\w{1,20}="\w{1,20}">                                # An XML element with an attribute.
      | (?<=["']),[ ]? | \((?=["']) | [ >]
    )
    (?:[bfru@]?\\?(?P<quote>["'`]){1,3}|) (?P<scheme>(?:Bearer|Basic|[Tt]oken|bearer)[ ])?
    (?P<value>(?(quote)
        [^\s"'`\\]{SHORTEST,500}+ (?=\\?["'`])
      | [^\s"'`\\,;&<>()\[\]{}]{SHORTEST,500}+ (?![^\s"'`\\,;&<)}\]])
    ))
"""
_ATTRIBUTE = r"[A-Za-z_$][\w$]*(\??\.[A-Za-z_$][\w$]*)+!?"
_IDENTIFYING = (
    r"(?i)^(?!.*(api|secret|access|auth|subscription|license|private|service|app|client|master))"
    r".*key|(client|request|creation|lock|lease|task|job|correlation|device|reset)\W?token|cred"
)
"""Names under which a UUID is an identifier and not a secret."""
_PASSWORD_NAME = r"(?i)(pass(word|wd|phrase)?|pwd|pw|secret(_?key)?)$"
_CODE = r"[(){}\[\]<>=:/,]|^[+.]|[^\x00-\x7f]"
"""Signs of an expression, a pattern or a translation."""
_HASH_OR_PATH = r"[0-9a-f]{40}|[0-9a-f]{64}|.*[.:=].*"
_LOGIN = r"""(?:([^\s:/@"'<>]{0,100}+):|(?=\w{40}))([^\s/"'<>,]{1,200})@([\w.-]{1,200}|\[|\$)"""
_LOCAL = r"(?i)[^.]*$|127\.|0\.0\.|.*\.(test|local|localhost|invalid)$"
_USUAL_PASSWORD = r"(?i)(my)?(pass(w[o0]r?d)?|secret|test|user)?\d*"


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8", "replace")


def _assigned(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    """The value that is assigned to a secret's name. The mark is a part of that name."""
    data = found.string
    lead = data[max(0, start - 60) : start]
    opener = lead.rstrip(_NAME_BYTES)
    name = _text(lead[len(opener) :] + data[start : found.end("name")])
    if opener.endswith(b"\\") and not heuristics.is_secret_name(name):
        name = name[1:]  # The letter of an escape, such as \n in a notebook.
    if opener.endswith((b";", b"<")) and name.lower() in ("pwd", "pass"):
        name = "password"  # In a connection string or in XML. Elsewhere PWD is the working folder.
    if name.lower() == "key" and (word := _WORD_BEFORE_KEY.search(opener)):
        name = f"{_text(word[1])}_key"  # In a note, as in "API key: VALUE".
    if name.lower() == "key" and not eager:
        return Secret(GENERIC, *found.span("value")) if _is_bare_key(opener, found) else None
    if not (heuristics.is_secret_name(name) and _assigns(opener, name, found, eager)):
        return None
    value = _text(found["value"])
    kind = "curl-auth-header" if found["scheme"] else _named_kind(name.lower(), value)
    if _is_real(kind, name, found, eager):
        return Secret(kind, *found.span("value"))
    # Without quotes, a value in code is a variable's name. In these places it is not.
    in_shell = name.startswith("-") or (name.isupper() and found["link"] == b"=")
    is_literal = found["quote"] or in_shell or opener.endswith((b";", b"&", b"?"))
    if is_literal and re.search(_PASSWORD_NAME, name):
        user = found["quote"] and _USER_BEFORE.search(data, max(0, start - 160), start)
        return _if_chosen(found, "value", in_login=bool(user and user[1] != found["value"]))
    return None


def _if_chosen(found: re.Match[bytes], group: str | int, in_login: bool = False) -> Secret | None:
    value = _text(found[group])
    is_chosen = heuristics.is_chosen(value, in_login=in_login) and not re.search(_CODE, value)
    return Secret(CHOSEN_PASSWORD, *found.span(group)) if is_chosen else None


def _is_bare_key(opener: bytes, found: re.Match[bytes]) -> bool:
    """`key` also names entries of maps and lists, so only `key = VALUE` on its own line counts."""
    starts_line = re.search(rb"(\A|\n)[ \t]*((const|let|var|export) |\$)?\Z", opener)
    value = _text(found["value"])
    is_plain = re.fullmatch(r"[\w+/=-]{20,128}", value) and found["link"].strip() == b"="
    return bool(starts_line and is_plain) and heuristics.is_random(value)


def _is_real(kind: str, name: str, found: re.Match[bytes], eager: bool) -> bool:
    """Whether an assigned value is a secret, and not a placeholder, a reference or code."""
    value, link = _text(found["value"]), found["link"]
    plainly_given = found["quote"] or found["scheme"] or link == b"=" or name.startswith("--")
    if eager and (plainly_given or (link.strip() and re.search(r"\d", value))):
        return not heuristics.is_reference(value) and value.lower() not in ("true", "false", "none")
    if kind not in (GENERIC, "curl-auth-header"):
        is_words = value.isalpha() and heuristics.is_wordy(value)
        return not (heuristics.is_made_up(value) or is_words)
    if heuristics.is_random_uuid(value):
        return not re.search(_IDENTIFYING, name)
    if not found["quote"] and len(value) < 50 and re.fullmatch(_ATTRIBUTE, value):
        return False
    return heuristics.is_random(value, 10 if re.search("(?i)pass|pwd", name) else 16)


def _assigns(opener: bytes, name: str, found: re.Match[bytes], eager: bool) -> bool:
    """Whether the value is given to the name, and does not merely stand next to it."""
    match found["link"].strip(b" "):
        case b"":
            if name.startswith("-") or name.isupper() or name == "password":
                return True
            # As in `configure set api_key VALUE`, but not `git branch new-api-key COMMIT`.
            value = _text(found["value"])
            is_telling = re.search("[_-]|[a-z][A-Z]", name) or len(value) >= 20
            is_candidate = is_telling and not re.fullmatch(_HASH_OR_PATH, value)
            return bool(is_candidate) and heuristics.is_random(value)
        case b",":
            return opener.endswith((b"('", b'("')) or bool(name.isupper() and found["quote"])
        case b"==" | b"===" | b"!=" | b"!==":  # A parser compares its `token` with all sorts.
            return bool(re.search(f"{_PASSWORD_NAME}|api_?key$", name))
        case b"(":
            return bool(re.match(_SETTER, name.rpartition(".")[2]))
    if found["link"] == b":":  # Not a part of a namespaced name, such as a key in Redis.
        return not opener.endswith(b":") and bool(eager or found["quote"] or "-" in name)
    return not opener.endswith(b"::")


def _named_kind(name: str, value: str) -> str:
    fitting = (kind for kind in NAMED if len(value) >= 16 and re.search(kind.name, name))
    return next((k.id for k in fitting if compiled(k.shape).fullmatch(value.encode())), GENERIC)


def _in_url(found: re.Match[bytes], _start: int, eager: bool) -> Secret | None:
    user, password, host = map(_text, found.groups())
    if heuristics.is_reference(password):
        return None
    password = unquote(password)
    # Even a weak password counts for a real server. For an example host it must be a strong one.
    needed = (r"\d", "[A-Z]", ".{10}") if "example" in host else (r"\d",)
    chosen = all(re.search(sign, password) for sign in needed) and not (
        password == user
        or re.fullmatch(_USUAL_PASSWORD, password)
        or heuristics.is_placeholder(password)
    )
    if eager or heuristics.is_random(password, 8) or (chosen and not re.match(_LOCAL, host)):
        return Secret("url-credentials", *found.span(2))
    is_real_server = "example" not in host and not re.match(_LOCAL, host)
    return _if_chosen(found, 2, in_login=True) if is_real_server and password != user else None


def _in_option(kind: str, found: re.Match[bytes], _start: int, eager: bool) -> Secret | None:
    if heuristics.is_reference(value := _text(found[1])):
        return None
    if eager or heuristics.is_random(value, 10):
        return Secret(kind, *found.span(1))
    if kind not in (GENERIC, "curl-auth-user"):
        return None
    return _if_chosen(found, 1, in_login=value.isalpha() and not heuristics.is_wordy(value))


def _hash(found: re.Match[bytes], start: int, _eager: bool) -> Secret | None:
    is_real = not heuristics.is_placeholder(_text(found[0]))
    return Secret(PASSWORD_HASH, start, found.end()) if is_real else None


def _before_key_end(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    """A diff's context, or `tail`, shows the last lines of a key without its first."""
    if not eager:
        return None
    data = found.string
    backwards = data[data.rfind(b"-----", 0, start) + 1 : start][::-1]
    body = compiled(r"(?:\s+=*B{1,59}(?=\s))?(?:\s+=*B{60,76})+").match(backwards)
    return body and Secret("private-key", start - body.end(), start)


_WORD = r"""["']?([^\s"'`]{3,500}+)"""
_SAME_COMMAND = r"(?:[^\n|;]|(?<=\\)\n|(?<=\\\r)\n){0,300}?"
_LOGIN_CALLS = (
    "Credential( Credentials( BasicAuth( DigestAuth( basicAuth( Authentication( Authenticator( "
    "DirectoryEntry( getConnection( _connect( PDO( mysqli( .login( .authenticate("
)
_ARGUMENT = r"""\s*+(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w$.]{1,60}),"""
_LOGIN_ARGUMENTS = rf"""(?:{_ARGUMENT}){{1,2}}\s*+["']([^\s"']{{3,200}})["']"""
_OPTIONS = (
    ("curl", "curl-auth-user", rf"{_SAME_COMMAND}\s(?:-u|--user)[ =]?[^\s:]{{0,99}}:{_WORD}"),
    ("Bearer ", "curl-auth-header", r"([\w.~+/=-]{12,2000}+)"),
    ("mysql", GENERIC, rf"[^\n|;]{{0,200}}? -p{_WORD}"),
    ("sshpass ", GENERIC, rf"-p ?{_WORD}"),
    (" login ", GENERIC, rf"(?:[^\n|;]{{0,200}}? )?-p {_WORD}"),
    ("mongosh", GENERIC, rf"[^\n|;]{{0,200}}? -p {_WORD}"),
    ("secret set ", GENERIC, rf"[^\n|;]{{0,200}}? (?:-b|--body|--value)[ =]{_WORD}"),
    ("echo ", GENERIC, rf"(?:-n )?{_WORD}\S? \|[^\n|;]{{0,200}}?(?:-stdin|-with-token| secret )"),
    ("auth=(", "curl-auth-user", rf"""[^,()\n]{{1,99}}, ?(?=["']){_WORD}"""),
    ("machine ", GENERIC, rf"\S{{1,200}}\s+login\s+\S{{1,100}}\s+password\s+{_WORD}"),
    *((name, GENERIC, rf"[^\n|;]{{0,200}}? -p {_WORD}") for name in ("psexec", "PsExec", "PSEXEC")),
    ("operator unseal ", GENERIC, r"(B{43,44}=?)"),
    ("redis-cli", GENERIC, rf"[^\n|;]{{0,200}}? -a {_WORD}"),
    ("IDENTIFIED BY ", GENERIC, _WORD),
    ("WITH PASSWORD ", GENERIC, _WORD),
    ("ConvertTo-SecureString ", GENERIC, rf"(?:-String )?(?!-){_WORD}"),
    ("_auth", "registry-login", r""" ?= ?["']?(B{16,2000}+=*)(?![^\s"'])"""),
    ("SSWS ", "curl-auth-header", r"(U{40,44})"),
    ("Unseal Key ", GENERIC, r"\d+: (B{43,44}=?)"),
    # Calls whose last argument, of two or three, is a password.
    *((call, GENERIC, _LOGIN_ARGUMENTS) for call in _LOGIN_CALLS.split()),
    ('"auth"', "registry-login", r': ?"(B{16,2000}+=*)"'),
)  # fmt: skip
_HASH_SCHEMES = "1 5 6 8 9 y 2a 2b 2y apr1 argon2i argon2id scrypt"
_HASH = r"(?:[\w=,./+]{1,64}\$){1,3}[A-Za-z0-9./+]{22,86}+(?![\w$])"
"""What follows `$SCHEME$` in the format of crypt(3): the parameters, the salt and the hash."""


def _assignment(shortest: int) -> Reader:
    pattern = _ASSIGNED.replace("SHORTEST", str(shortest))
    return Reader(lazy_pattern(pattern.encode(), re.VERBOSE), _assigned)


def _spellings(word: str) -> tuple[str, ...]:
    return word, word.title(), word.upper()


def readers(eager: bool) -> dict[str, Reader]:
    """The reader of each mark."""
    key, password = (_assignment(3 if eager else shortest) for shortest in (10, 6))
    return {
        "://": Reader(compiled(_LOGIN), _in_url),
        "-----END ": Reader(compiled("[A-Z0-9 ]{0,20}PRIVATE KEY"), _before_key_end),
        **{m: Reader(compiled(after), partial(_in_option, kind)) for m, kind, after in _OPTIONS},
        **{form: key for word in _KEY_MARKS for form in _spellings(word)},
        **{form: password for word in _PASSWORD_MARKS for form in _spellings(word)},
        **{f"${scheme}$": Reader(compiled(_HASH), _hash) for scheme in _HASH_SCHEMES.split()},
        **dict.fromkeys(_ENDING_MARKS, password),
    }

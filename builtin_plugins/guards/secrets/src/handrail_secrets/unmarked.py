"""Finds a credential by its place: in a URL, a statement, or among a program's options."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

from handrail_secrets import heuristics, passwords
from handrail_secrets.kinds import CHOSEN_PASSWORD, GENERIC, Reader, Secret, compiled
from handrail_secrets.matches import if_chosen, if_password, if_random, is_chosen_literal, text_of

_LOGIN = r"""(?:([^\s:/@"'<>]{0,100}+):|(?=\w{40}))([^\s/"'<>,]{1,200})@([\w.-]{1,200}|\[|\$)"""
_LOCAL = r"(?i)[^.]*$|127\.|0\.0\.|.*\.(test|local|localhost|invalid)$"
_USUAL_PASSWORD = r"(?i)(my)?(pass(w[o0]r?d)?|secret|test|user)?\d*"


def _in_url(found: re.Match[bytes], _start: int, eager: bool) -> Secret | None:
    user, password, host = map(text_of, found.groups())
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
    return if_chosen(found, 2, in_login=True) if is_real_server and password != user else None


def _in_option(kind: str, found: re.Match[bytes], _start: int, eager: bool) -> Secret | None:
    return if_password(kind, found, eager)


def _in_go_address(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    """Go's driver for MySQL takes `USER:PASSWORD@tcp(HOST)`."""
    login = compiled(r"""["'`=]\w{1,40}:([^\s"'`]{3,200})\Z""")
    before = login.search(found.string, max(0, start - 250), start)
    return before and if_password(GENERIC, before, eager)


def _before_chpasswd(found: re.Match[bytes], start: int, eager: bool) -> Secret | None:
    login = compiled(r"""\w:([^\s"'`]{3,200})["']? ?\| ?(?:sudo )?\Z""")
    before = login.search(found.string, max(0, start - 250), start)
    return before and if_password(GENERIC, before, eager)


def _in_web_key(found: re.Match[bytes], start: int, _eager: bool) -> Secret | None:
    """In a JSON Web Key, `d` is the private part."""
    is_key = b'"kty"' in found.string[max(0, start - 1500) : found.end() + 3000]
    return if_random(found) if is_key else None


def _given_to_program(
    usages: list[passwords.Usage], found: re.Match[bytes], start: int, _eager: bool
) -> Secret | None:
    """The redactor masks all that `passwords` finds. Here a value must also look like one."""
    data, chosen = found.string, None
    for span in passwords.given_to(usages, data, start, found.start() - 1):
        value = text_of(data[slice(*span)])
        if heuristics.is_random(value, 10):
            return Secret(GENERIC, *span)
        if is_chosen_literal(value, in_login=value.isalpha() and not heuristics.is_wordy(value)):
            chosen = Secret(CHOSEN_PASSWORD, *span)
    return chosen


def _program_readers() -> dict[str, Reader]:
    """A reader for each program that `passwords.toml` lists with an option for a password."""
    readers = {}
    for program, usages in passwords.usages_by_program().items():
        with_options = [replace(u, input=False, operands=None, last=False) for u in usages]
        options = [word for usage in usages for word in usage.all_options if word[0] == "-"]
        if options:
            after = rf"(?:{_SAME_COMMAND}\s)??(?:{'|'.join(options)})"
            judge = partial(_given_to_program, with_options)
            readers[f"{program} "] = Reader(compiled(after), judge)
    return readers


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
_SQL_PASSWORDS = ("WITH PASSWORD ", "ENCRYPTED PASSWORD ", "LOGIN PASSWORD ")
_OPTIONS = (
    ("curl", "curl-auth-user", rf"{_SAME_COMMAND}\s(?:-u|--user)[ =]?[^\s:]{{0,99}}:{_WORD}"),
    ("Bearer ", "curl-auth-header", r"""(?:["'] ?[+.] ?["'])?([\w.~+/=-]{12,2000}+)"""),
    (" login ", GENERIC, rf"(?:[^\n|;]{{0,200}}? )?-p {_WORD}"),
    ("secret set ", GENERIC, rf"[^\n|;]{{0,200}}? (?:-b|--body|--value)[ =]{_WORD}"),
    ("echo ", GENERIC, rf"(?:-n )?{_WORD}\S? \|[^\n|;]{{0,200}}?(?:-stdin|-with-token| secret )"),
    ("-pass", GENERIC, rf"(?:in|out|word)? pass:{_WORD}"),
    ("CURLOPT_USERPWD,", "curl-auth-user", rf""" ?["'][^\s:]{{0,99}}:{_WORD}"""),
    ("net use ", GENERIC, rf"{_SAME_COMMAND}/(?i:u|user):\S{{1,100}} (?![/*]){_WORD}"),
    ("lftp ", GENERIC, rf"(?:{_SAME_COMMAND}\s)?-u [^\s,]{{1,99}},{_WORD}"),
    ("config http-basic.", GENERIC, rf"\S{{1,200}} \S{{1,100}} {_WORD}"),
    ("&appid=", GENERIC, r"(H{32})\b"),
    ("auth=(", "curl-auth-user", rf"""[^,()\n]{{1,99}}, ?(?=["']){_WORD}"""),
    ("machine ", GENERIC, rf"\S{{1,200}}\s+login\s+\S{{1,100}}\s+password\s+{_WORD}"),
    *((name, GENERIC, rf"[^\n|;]{{0,200}}? -p {_WORD}") for name in ("psexec", "PsExec", "PSEXEC")),
    ("operator unseal ", GENERIC, r"(B{43,44}=?)"),
    ("snmp-server community ", GENERIC, _WORD),
    *((mark, GENERIC, r"""\w{1,40}/([^\s"'@/]{3,100})@""") for mark in ("sqlplus ", ":thin:")),
    ("identified by ", GENERIC, rf"(?=[\x22\x27]){_WORD}"),
    ("with password ", GENERIC, rf"(?=\x27){_WORD}"),
    ("IDENTIFIED BY ", GENERIC, _WORD),
    *((mark, GENERIC, rf"(?:= ?N?)?{_WORD}") for mark in _SQL_PASSWORDS),
    ("ConvertTo-SecureString ", GENERIC, rf"(?:-String )?(?!-){_WORD}"),
    ("_auth", "registry-login", r""" ?= ?["']?(B{16,2000}+=*)(?![^\s"'])"""),
    ("SSWS ", "curl-auth-header", r"(U{40,44})"),
    ("Unseal Key ", GENERIC, r"\d+: (B{43,44}=?)"),
    ('"auth"', "registry-login", r': ?"(B{16,2000}+=*)"'),
)  # fmt: skip


def readers() -> dict[str, Reader]:
    """The reader of each mark."""
    return {
        **_program_readers(),
        "://": Reader(compiled(_LOGIN), _in_url),
        "@tcp(": Reader(compiled(r"([\w.-]{1,200})"), _in_go_address),
        "chpasswd": Reader(compiled(r"\b"), _before_chpasswd),
        "-----END ": Reader(compiled("[A-Z0-9 ]{0,20}PRIVATE KEY"), _before_key_end),
        '"d":': Reader(compiled(r' ?"(U{43,700})"'), _in_web_key),
        **{m: Reader(compiled(after), partial(_in_option, kind)) for m, kind, after in _OPTIONS},
    }

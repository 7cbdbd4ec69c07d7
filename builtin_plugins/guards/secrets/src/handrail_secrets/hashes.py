"""Finds the hashes of passwords, from which a weak password can be recovered."""

from __future__ import annotations

import re

from handrail_secrets import heuristics
from handrail_secrets.kinds import PASSWORD_HASH, Reader, Secret, compiled
from handrail_secrets.matches import text_of

_CRYPT_SCHEMES = (
    "1 5 6 7 8 9 y gy 2a 2b 2x 2y apr1 sha1 argon2d argon2i argon2id scrypt "
    "pbkdf2 pbkdf2-sha256 pbkdf2-sha512"
)
_FIELDS = r"(?:[\w=,./+:]{1,90}\$){1,3}[A-Za-z0-9./+]{22,128}+=*(?![\w$])"
"""The parameters, the salt and the hash, as crypt(3) and its imitators write them."""
_FORMATS = (
    (" ".join(f"${scheme}$" for scheme in _CRYPT_SCHEMES.split()), _FIELDS),
    ("pbkdf2_sha256$ pbkdf2_sha1$ pbkdf2:sha256: scrypt:", _FIELDS),  # Django and Werkzeug
    ("SCRAM-SHA-256$", r"\d{1,7}:B{16,64}=*\$B{43}=:B{43}="),  # PostgreSQL
    ("$P$ $H$ $S$", r"[A-Za-z0-9./]{31,52}+(?![\w$])"),  # WordPress, phpBB and Drupal
    ("{SHA} {SSHA} {SSHA256} {SSHA512} {SMD5}", r"B{26,128}+=*"),  # LDAP
    ("$krb5asrep$ $krb5tgs$ $krb5pa$", r"\S{1,300}?\$H{64,8000}+"),  # Kerberos
    (":aad3b435b51404eeaad3b435b51404ee:", "H{32}"),  # Windows, after an empty LAN Manager hash
)


def _hash(found: re.Match[bytes], start: int, _eager: bool) -> Secret | None:
    is_real = not heuristics.is_placeholder(text_of(found[0]))
    return Secret(PASSWORD_HASH, start, found.end()) if is_real else None


def readers() -> dict[str, Reader]:
    """The reader of each mark."""
    return {
        mark: Reader(compiled(after), _hash) for marks, after in _FORMATS for mark in marks.split()
    }

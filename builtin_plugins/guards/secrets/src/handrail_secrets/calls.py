"""Finds a credential among the arguments of a call or a constructor."""

from __future__ import annotations

import re

from handrail_secrets import heuristics
from handrail_secrets.kinds import CHOSEN_PASSWORD, GENERIC, Reader, Secret, compiled
from handrail_secrets.matches import if_password, if_random, is_chosen_literal, text_of

_LOGIN_CALLS = (
    "Credential( Credentials( BasicAuth( DigestAuth( basicAuth( Authentication( Authenticator( "
    "DirectoryEntry( getConnection( _connect( PDO( mysqli( .login( .authenticate( Sequelize( "
    "DBI->connect( PlainAuth( X509Certificate2( ->login( .Login( .basic( basic_auth( WiFi.begin("
)
"""Calls whose last argument, of two or three, is a password."""
_CONNECTING_CALLS = "onnect( onnection( .auth( ->auth( ogin( FTP( FTP_TLS( _bind( bind_s("
"""Calls that may take a password anywhere after their first argument."""
_KEY_CALLS = (
    "Fernet( SecretKeySpec( cookieParser( AES.new( AES.encrypt( AES.decrypt( hmac.new( createHmac( "
    "createCipheriv( createDecipheriv( jwt.sign( jwt.verify( jwt.encode( jwt.decode( JWT.encode( "
    "JWT.decode( HMAC256( HMAC512( .signWith( hmacShaKeyFor( client.login( bot.run( bearer_auth("
)
"""Calls that take a key as one of their first two arguments."""
_ID_CALLS = "Client( OAuthHandler( OAuth1( set_access_token( algoliasearch("
"""Calls that take an identifier and then a secret."""

_ARGUMENT = r"""\s*+(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w$.]{1,60}|\{[^{}]{0,300}\}),"""
_LOGIN_ARGUMENTS = rf"""(?:{_ARGUMENT}){{1,2}}\s*+(?:Some\()?["']([^\s"']{{3,200}})["']"""
_LATER_ARGUMENTS = rf"{_ARGUMENT}([^()\n]{{8,300}}+)"
_KEY = r"""\s*+b?["']([^\s"'\\]{16,200})["']"""
_KEY_ARGUMENTS = f"(?:{_ARGUMENT})??{_KEY}"
_SECOND_ARGUMENT = rf"""\s*+["'][\w-]{{10,100}}["'],{_KEY}"""
_STRING_ARGUMENT = r""",\s*+["']([^\s"']{8,64})["']"""


def _in_login(found: re.Match[bytes], _start: int, eager: bool) -> Secret | None:
    return if_password(GENERIC, found, eager)


def _in_key_call(found: re.Match[bytes], _start: int, _eager: bool) -> Secret | None:
    """These calls take tokens and messages too, so only a generated value counts."""
    return None if found[1].startswith(b"eyJ") else if_random(found)


def _in_connection(found: re.Match[bytes], _start: int, _eager: bool) -> Secret | None:
    """Unlike the name of a host, a user or a database, a password mixes kinds of characters."""
    for argument in compiled(_STRING_ARGUMENT).finditer(
        found.string, found.start(1) - 1, found.end()
    ):
        value = text_of(argument[1])
        if heuristics.is_varied(value) and is_chosen_literal(value):
            return Secret(CHOSEN_PASSWORD, *argument.span(1))
    return None


def readers() -> dict[str, Reader]:
    """The reader of each mark."""
    families = (
        (_LOGIN_CALLS, _LOGIN_ARGUMENTS, _in_login),
        (_CONNECTING_CALLS, _LATER_ARGUMENTS, _in_connection),
        (_KEY_CALLS, _KEY_ARGUMENTS, _in_key_call),
        (_ID_CALLS, _SECOND_ARGUMENT, _in_key_call),
    )
    return {
        call: Reader(compiled(arguments), judge)
        for calls, arguments, judge in families
        for call in calls.split()
    }

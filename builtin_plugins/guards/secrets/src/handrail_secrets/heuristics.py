"""Heuristics that tell secrets from placeholders, words and hashes, and recognise their names."""

from __future__ import annotations

import binascii
import re
from collections import Counter
from functools import lru_cache
from math import log2

from handrail_kit.variable_names import DEFAULT_PASSWORD

_PLACEHOLDER_WORDS = (
    "example placeholder redacted changeme changeit change_me change-me dummy sample xxxxx your "
    "fake"
)
_PLACEHOLDER_WORD = "|".join(f"{w}|{w.upper()}|{w.title()}" for w in _PLACEHOLDER_WORDS.split())
_SAMPLE_JWT = "SflKxwRJSMeKKF2QT4fwpM"  # How the signature starts in most guides to JWTs.
_AZURITE_KEY = "Eby8vdM02xNOcqFl"  # How the published key of Azure's storage emulator starts.
_EMPTY_MD5 = "d41d8cd98f00b204"
_COUNTING = r"(?i:^(?:0?123456(?:7(?:8(?:90?)?)?)?|abcdef[g-z]{0,20}+){2,}+\w{0,5}$)"
_PLACEHOLDER = f"{_PLACEHOLDER_WORD}|{_SAMPLE_JWT}|{_AZURITE_KEY}|{_EMPTY_MD5}|{_COUNTING}"
_PLACEHOLDER += "|(?i:abcdefghijklmnop)|0{12}"
_REFERENCE = (
    r"^(?!(?=.*\d)(?=.*[A-Z]).+[!@#^&*+=])"  # A generated password may start with any sign.
    r"[$%(*@&#]\D|^[<\[{\\]\D|^\$\d$|\$[{(]|\{\w*\}|\{\{|<\w[\w -]*>|%[s(]|\.\.\.|\*\*\*"
    r"|^(?![A-Za-z0-9+/]{40,}=*$)[~.]*/\w+/"  # A path, unless it may be a base64 key.
)
_KEYBOARD_WALK = r"qwert[yz]|azerty|asdfg|zxcvb|qazwsx|[1!]qaz|1q2w3e|q1w2e3"
_MADE_UP = rf"(?i)abcdef[g0]|abc123|a1b2c3d4|123456|0102030405|deadbeef|test|mock|{_KEYBOARD_WALK}"
_SAMPLE_UUID = r"1234|abcd|a1b2|0000|550e8400|123e4567|f47ac10b|6ba7b81|3fa85f64"
_CHOSEN_WORDS = r"passw|pass\b|pass\d|secret|secur|strong|admin|welcome|letmein|valid|wrong"
_BESIDES_LETTERS = r"[\d!@#%^&*+?]|[a-z]\$([a-z]|$)"
_LEET = str.maketrans("01345@$", "oieasas")
_NOT_A_SECRET = r"""(?x)
    (?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$)                        # A UUID.
  | (?i:sha\d+|md5|pbkdf2\w*)[-:$] | \$\w{1,8}\$ | 0x[0-9a-fA-F]+$         # A labelled hash.
  | [au]rn: | \d{4}-\d\d-\d\d | \d+\.\d+\.\d+                              # A name, day or version.
  | .*\.(png|jpe?g|pdf|json|csv|zip|txt)$                                  # A file.
  | [a-z]{2,}\d*([A-Z][a-z]{2,}\d*){2,}$ | [a-z]{3,}([A-Z][a-z]+){3,}$     # A name in code.
  | [A-Z][A-Z\d]*(_[A-Z\d]{1,12}){2,}$ | \w*([a-z]{3}Key|Token[A-Z][a-z])
  | pk_(live|test)_ | pk\.eyJ | phc_ | sb_publishable_ | tok_              # Meant for browsers.
  | Ag[A-C][\w+/]{300}                                                     # A sealed secret.
  | [\w.]+(([*+%|^]|<<|>>)[a-z_.]*\d*){2,}$                                # Arithmetic.
  | [\d.]+([*+/-][\d.]+)*[*+/-][a-z_]*$
  | .*\[[^\]]*(a-z|A-Z|0-9)                                                # A pattern.
  | eyJ[\w-]+\.[\w-]{0,12}(\.|$)                                           # A JWT without claims.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LABEL_WORDS = _words(
    "a an the is are was be not no to of for in on with and or if my your our this that some any "
    "enter must should please required optional nullable string text input field value name key "
    "token hash hashed encrypted plain plaintext hidden masked empty blank null none undefined "
    "unknown unset unused missing incorrect bad error failed expired default prompt ask stdin "
    "true false enabled disabled current new old confirm confirmation change changed reset "
    "forgot update set user username login auth credential credentials env file generate "
    "generated random foo bar foobar something whatever anything here filtered removed local "
    "development production insecure keyboard boolean object"
)
_SECRET_WORDS = _words(
    "secret secrets token password passwd passphrase credential credentials creds apikey "
    "accesskey secretkey privatekey authtoken accesstoken apitoken clientsecret pgpassword "
    "sshpass authorization requirepass masterauth bindpw rootpw psk pepper"
)
_RUN_TOGETHER = (
    r"(\w{2,}?)(password|passwd|passphrase|secret|apikey|token"
    r"|(?:(?<=db)|(?<=sql)|(?<=ftp)|(?<=smtp)|(?<=mail)|(?<=root)|(?<=admin)|(?<=user)|(?<=store)"
    r"|(?<=key))(?:pass|pwd|pw)|(?:(?<=\w{4})|(?<=jwt)|(?<=app)|(?<=aes)|(?<=enc))key)"
)
"""A name without separators, such as `dbpasswd`. "pass" alone also ends "bypass" and "compass"."""
_SECRET_AT_END = _words("pass pwd pw pat auth key salt")
_PLAIN_BEFORE = _words(
    "public pub publishable anon max min num change update get test tests check checks all n "
    "total no skip use has is enable disable require hashed"
)
_PLAIN_BEFORE_TOKEN = _PLAIN_BEFORE | _words(
    "page next nextpage continuation sync cancel cancellation idempotency dedup unique csrf xsrf "
    "authenticity csrfmiddleware requestverification eos bos pad input output starting first "
    "second old existing hash lookup row object map index sort partition cache"
)
_PLAIN_BEFORE_KEY = _PLAIN_BEFORE_TOKEN | _words(
    "site primary foreign s3 routing storage redis group host gpg ssh project issue recv sign "
    "websocket"
)
"""`redis_key` names an entry, but `redis_password` is a password like any other."""
_PLAIN_AFTER = _words(
    "id ids url uri endpoint path file dir name names type kind length len size count limit "
    "header field param prefix suffix hash digest sha sha1 sha256 md5 checksum fingerprint ttl "
    "expiry expires expiration timeout lifetime format pattern regex label ref arn version mode "
    "enabled required helper store provider manager backend policy budget usage address chars "
    "alphabet algorithm method location region user username scope set present exists "
    "last at used mint py js ts json"
)


def entropy(value: str) -> float:
    """Shannon entropy, in bits per character."""
    return -sum(n / len(value) * log2(n / len(value)) for n in Counter(value).values())


def is_placeholder(value: str) -> bool:
    least_entropy = min(2.5, log2(max(len(value), 6)) - 0.5)
    return bool(re.search(_PLACEHOLDER, value[:200])) or entropy(value[:200]) < least_entropy


def is_reference(value: str) -> bool:
    """Whether it only says where the value comes from: a variable, a template or a path."""
    return bool(re.search(_REFERENCE, value))


def is_random_uuid(value: str) -> bool:
    """Many services hand out UUIDs as keys. A sample's UUID has few different digits, or a run."""
    is_uuid = re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value)
    digits = value.replace("-", "")
    return bool(is_uuid) and entropy(digits) >= 3.2 and not re.search(_SAMPLE_UUID, digits, re.I)


def is_made_up(value: str) -> bool:
    """Whether it is the kind of value that people type into tests and samples."""
    start = value[:64]  # A long token is likely to spell some short word by chance.
    spellings = f"{start.lower()} {start.lower().translate(_LEET)}"
    typed = re.search(_MADE_UP, start) or re.search(_CHOSEN_WORDS, spellings)
    return bool(typed) or is_reference(value) or is_placeholder(value)


def is_wordy(value: str) -> bool:
    """Whether it is mostly pronounceable words, as names and sentences are."""
    if re.fullmatch(
        r"[a-z]{1,12}\d{0,4}(?:[_.-](?:[a-z]{1,12}\d{0,4}|\d{1,4})){2,}", value, re.I
    ) and (value.islower() or value.isupper()):
        return True
    words = re.findall("[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", value)
    spoken = sum(len(word) for word in words if _pronounceable(word.lower()))
    # Digits that keep coming between letters are rare in names.
    share = 0.8 if len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value)) >= 2 else 0.6
    return spoken >= share * len(re.findall("[A-Za-z0-9]", value))


def _pronounceable(word: str) -> bool:
    vowels = len(re.findall("[aeiouy]", word))
    return vowels * 5 >= len(word) and not re.search("[^aeiouy]{5}|q[^ul]|[jxz][^aeiouyptsm]", word)


def is_random(value: str, shortest: int = 16) -> bool:
    """Whether it looks generated, and is no placeholder, UUID or labelled hash."""
    if len(value) < shortest or re.match(_NOT_A_SECRET, value) or _wraps_a_sample(value):
        return False
    if re.fullmatch("[0-9a-fA-F]{16,}", value):
        return entropy(value) >= (3 if len(value) >= 24 else 2.75) and not (
            value.isdigit() or is_made_up(value)
        )
    # A vendor's prefix may hold words, as in `acme_test_` or `client-secret-`.
    prefixed = re.fullmatch(r"(?:[a-z]{2,12}[_-]){1,3}([A-Za-z0-9]{24,})", value)
    if prefixed and is_made_up(value) and not is_placeholder(value):
        return is_random(prefixed[1])
    mixed = re.search(r"\d", value) or len(re.findall("[a-z][A-Z]", value)) * 7 >= len(value)
    slack = 0.85 if len(value) >= 16 and value.isalnum() else 0.6  # Few signs repeat more often.
    return bool(
        mixed
        and re.search("[A-Za-z]", value)
        and entropy(value) >= min(3.5, log2(len(value)) - slack)
        and not (is_made_up(value) or is_wordy(value))
    )


def is_chosen(value: str, *, in_login: bool = False) -> bool:
    """Whether it may be a person's password.

    Plain words are usually labels or names in code, so they count only in a login, beside a user.
    """
    has_more_than_words = re.search("[A-Za-z]", value) and re.search(_BESIDES_LETTERS, value)
    is_word_of_login = in_login and not is_made_up(value) and not re.search("(?i)pass|pwd", value)
    is_app_password = re.fullmatch("[a-z]{16}", value) and not is_wordy(value)
    return (
        bool(has_more_than_words or is_word_of_login or is_app_password)
        and 6 <= len(value) <= 64
        and not (
            DEFAULT_PASSWORD.fullmatch(value)
            or re.match(r"[\^~<>=!]*\d+\.\d|\w+:/|\w+:\w+@|#[0-9a-fA-F]{6}$", value)
            or is_reference(value)
            or is_placeholder(value)
        )
    )


def is_varied(value: str) -> bool:
    """Whether it has three of these: small letters, capitals, digits and signs."""
    return (
        sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d", "[!@#$%^&*?]")) > 2
    )


def is_label(text: str) -> bool:
    """Whether it has a word of the kind that describes a password, or asks for one."""
    return not _LABEL_WORDS.isdisjoint(re.split("[ _-]", text.lower()))


def _wraps_a_sample(value: str) -> bool:
    """Whether it is base64 for a few plain words, as in a guide to HTTP or to Kubernetes."""
    if len(value) > 48 or len(value) % 4 or not re.fullmatch("[A-Za-z0-9+/]+={0,2}", value):
        return False
    text = binascii.a2b_base64(value).decode("latin-1").rstrip("\n")
    _, is_login, last = text.rpartition(":")
    is_real = is_random(last, 8) or (is_login and is_chosen(last) and not is_made_up(last))
    return text.isascii() and text.isprintable() and not is_real


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a variable, key or option of this name holds a credential."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])", name)]
    for index in reversed(range(len(words))):
        word, before = words[index].rstrip("0123456789"), words[index - 1] if index else ""
        if words[index] in _PLAIN_AFTER:
            return False
        if word not in _SECRET_WORDS and (joined := re.fullmatch(_RUN_TOGETHER, word)):
            before, word = joined.groups()
        closes = index == len(words) - 1 or (word, before) == ("key", "api")
        if (before, word) == ("api", "keys"):
            return True
        if word in _SECRET_WORDS or (word in _SECRET_AT_END and before and closes):
            plain = {"key": _PLAIN_BEFORE_KEY, "token": _PLAIN_BEFORE_TOKEN}.get(word)
            return before not in (plain or _PLAIN_BEFORE) and not (plain and "public" in words)
    return False

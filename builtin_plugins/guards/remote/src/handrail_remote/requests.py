"""Recognises an HTTP request that deletes something on another machine."""

from __future__ import annotations

import re
from contextlib import suppress

from handrail import Send, as_text
from handrail_remote import words

# A name without a dot is usually a container's. Two public services only pretend to delete.
_LOCAL_HOST = (
    r"(?i)(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\]|[\w-]*"
    r"|.*\.(localhost|test|docker\.internal)|(www\.)?httpbin\.org|jsonplaceholder\.typicode\.com)"
    r"(:.*)?"
)
_COMPUTED_IN_CODE = "${unknown}"
_MUTATION = r"\bmutation\b[^{}]{0,500}\{"
_GRAPHQL_TOKEN = r"\\[nrt]|[{}()]|\w+\s*:|\w+"
_LONGEST_BODY = 1 << 16


def deletion(send: Send) -> str | None:
    """A description of the request if it deletes something remote, and otherwise None."""
    method = send.method.upper()
    if method not in ("DELETE", "POST"):
        return None
    address = re.split("[?#]", send.destination)[0].split("://")[-1]
    host, _, path = address.partition("/")
    host = host.rpartition("@")[2]
    if re.fullmatch(_LOCAL_HOST, host) or host.startswith(_COMPUTED_IN_CODE) or "sandbox" in host:
        return None
    segments = [words.split(segment) for segment in path.split("/") if segment]
    # The kind of thing is in the last segment, or in the one before an id.
    if any(words.is_minor(parts[-1]) for parts in segments[-2:] if parts):
        return None
    if method == "DELETE" or (segments and _is_deleting_endpoint(segments[-1])):
        return f"{method} {host}/{path}"
    mutations = (name for name in _mutations(_body(send)) if words.destroys(words.split(name)))
    return next((f"the mutation {name} at {host}" for name in mutations), None)


def _is_deleting_endpoint(parts: list[str]) -> bool:
    """Some APIs delete through a POST, as to `/job/NAME/doDelete` or `/conversations.delete`."""
    return not {"delete", "destroy"}.isdisjoint(parts) and words.destroys(parts)


def _body(send: Send) -> str:
    texts = list(send.data)
    for path in send.files[:5]:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    texts.append(as_text(file.read(_LONGEST_BODY)))
    return "\n".join(texts)[:_LONGEST_BODY]


def _mutations(body: str) -> list[str]:
    """The top-level fields of the first GraphQL mutation in a body, which may be inside JSON."""
    start = re.search(_MUTATION, body)
    if not start:
        return []
    fields, depth = [], 1
    for token in re.findall(_GRAPHQL_TOKEN, body[start.end() :]):
        if token in ("{", "("):
            depth += 1
        elif token in ("}", ")"):
            depth -= 1
        elif depth == 1 and token.isidentifier():
            fields.append(token)
        if depth == 0:
            break
    return fields

"""Readers for programs that upload and download."""

from __future__ import annotations

import posixpath
import re

from handrail_shell.call import Call
from handrail_shell.values import Stream, derived, join

_CURL_DATA = ("-d", "--data", "--data-ascii", "--data-binary", "--json")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


def _file_name(url: str) -> str:
    return derived(url, posixpath.basename(re.split("[?#]", url)[0]) or "index.html")


def curl(call: Call) -> None:
    data, streams = call.values("--data-raw", "--form-string"), list[Stream]()
    for options, names_file in (
        (_CURL_DATA, "@(.+)"),
        (("--data-urlencode",), "[^=@]*@(.+)"),
        (("-F", "--form"), '[^=]*=[@<]"?([^;"]++).*'),
    ):
        for value in call.values(*options):
            if found := re.fullmatch(names_file, value):
                streams.append(call.input(derived(value, found[1])))
            else:
                data.append(value)
    uploads = call.values("-T", "--upload-file")
    streams += [call.input("-" if name == "." else name) for name in uploads]
    method = _curl_method(call, has_body=bool(data or streams))
    for url in call.operands + call.values("--url"):
        if url.startswith("file://"):
            call.add_to_output(call.input(derived(url, url[7:])))
            continue
        call.send(url, method, data, streams)
        if call.has("-O", "--remote-name", "--remote-name-all"):
            _save(call, _file_name(url), call.value("--output-dir"))
    for name in call.values("-o", "--output"):
        _save(call, name, call.value("--output-dir"))


def _curl_method(call: Call, *, has_body: bool) -> str:
    method = (call.value("-X", "--request") or "").upper()
    if method == "DELETE":  # A server may ignore a header that names another method.
        return method
    for header in call.values("-H", "--header"):
        if override := re.fullmatch(r"(?i)x-(?:http-)?method(?:-override)?: *(\w+)", header):
            return override[1].upper()
    if method:
        return method
    if call.values("-T", "--upload-file"):
        return "PUT"
    if has_body and not call.has("-G", "--get"):
        return "POST"
    return "HEAD" if call.has("-I", "--head") else "GET"


def _save(call: Call, name: str, folder: str | None) -> None:
    if name != "-":
        call.write(join([folder, "/", name]) if folder else name)


def wget(call: Call) -> None:
    data = call.values("--post-data", "--body-data")
    streams = [call.input(name) for name in call.values("--post-file", "--body-file")]
    method = call.value("--method") or ("POST" if data or streams else "GET")
    named = call.value("-O", "--output-document")
    for url in call.operands:
        call.send(url, method.upper(), data, streams)
        # wget replaces a file only if `-O` names it.
        if named or not (call.has("--spider") or call.exists(_file_name(url))):
            folder = None if named else call.value("-P", "--directory-prefix")
            _save(call, named or _file_name(url), folder)


def httpie(call: Call) -> None:
    words = list(call.operands)
    method = words.pop(0).upper() if len(words) > 1 and words[0].upper() in _METHODS else ""
    data, streams = call.values("--raw"), [call.io.stdin] if call.io.stdin else []
    for item in words[1:]:
        if found := re.fullmatch(r"[\w.\[\]-]*(?::?=)?@([^;]++).*", item):
            streams.append(call.input(derived(item, found[1])))
        elif re.match(r"[^:=]+:?=(?!=)", item):
            data.append(item)
    for url in words[:1]:
        url = derived(url, f"localhost{url}") if url.startswith(":") else url
        call.send(url, method or ("POST" if data or streams else "GET"), data, streams)


def netcat(call: Call) -> None:
    if call.operands and not call.has("-l", "-z", "--listen"):
        streams = [call.io.stdin] if call.io.stdin else []
        call.send(join(call.operands[:2], ":"), "POST" if streams else "GET", [], streams)


def upload(call: Call) -> None:
    """Commands such as `aws s3 cp`, which have a URL on one side and files on the other."""
    if len(call.operands) < 2:
        return
    *sources, target = call.operands
    local = [word for word in sources if "://" not in word]
    if "://" in target and local:
        streams = [call.input(word, recursive=call.is_folder(word)) for word in local]
        call.send(target, "PUT", [], streams)
    elif "://" not in target and target != "-" and not call.is_folder(target):
        call.write(target)


def gist(call: Call) -> None:
    call.send("gist.github.com", "POST", [], call.inputs(call.operands))


def post(call: Call) -> None:
    """`gh` and `glab` send the text of a pull request, an issue or a release."""
    names = call.values("-F", "--body-file", "--notes-file")
    texts = call.values("-b", "--body", "--notes")
    if names or texts:
        site = "github.com" if call.program == "gh" else "gitlab.com"
        call.send(site, "POST", texts, [*map(call.input, names)])


def keygen(call: Call) -> None:
    """`ssh-keygen` asks before it replaces a key, so it does so only when it is fed an answer."""
    if call.has("-l", "-y", "-p", "-c", "-e", "-i", "-s", "-B", "-R", "-F", "-H", "-Y"):
        return  # With these options, it generates no key.
    for key in call.values("-f"):
        if call.io.stdin or not call.exists(key):
            call.write(key)

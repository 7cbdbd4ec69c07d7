"""The index spares a search most of the log, and never changes its result."""

import shutil
import time
from pathlib import Path

import pytest

from handrail_audit import chain, index
from handrail_audit.search import Search
from handrail_audit.verify import verify
from handrail_kit.records.audit_log import LogQuery

SESSIONS = ("first", 'odd "\\ é', "first-but-longer", "last")


@pytest.fixture
def log(home, monkeypatch):
    """The day's file, in which each session has made forty calls in a project of its own."""
    monkeypatch.setattr(index, "STRETCH_BYTES", 2000)
    for number, session in enumerate(SESSIONS):
        for call in range(40):
            entry = {"id": f"{number}.{call}", "verdict": "pass", "event": "before_tool"}
            entry |= {"host": f"host{number}", "session": session, "project": f"p{number}"}
            chain.append(entry | {"command": "x" * (5000 if call == 7 else call)}, lambda: None)
    return chain.day_files()[-1]


def ids(**conditions):
    return [entry.id for entry in Search(LogQuery(**conditions)).newest_first()]


def calls_of(*numbers):
    return [f"{number}.{call}" for number in numbers for call in reversed(range(40))]


def test_each_indexed_field_finds_its_entries(log):
    assert ids(session="first") == calls_of(2, 0)
    assert ids(session=SESSIONS[1]) == ids(host="host1") == calls_of(1)
    assert ids(projects=[Path("p0"), Path("p3")]) == calls_of(3, 0)
    assert ids(host="host1", projects=[Path("p0")]) == []


def test_a_search_reads_only_the_stretches_that_may_match(log, monkeypatch):
    read, blocks = [], chain.blocks_backwards
    monkeypatch.setattr(chain, "blocks_backwards", lambda *a: read.extend(blocks(*a)) or blocks(*a))
    stored = index.path_of(log).read_bytes()
    assert ids(host="host1") == calls_of(1)
    assert sum(map(len, read)) < log.stat().st_size / 2
    assert index.path_of(log).read_bytes() == stored  # The hooks had kept it up to date.


@pytest.mark.parametrize("damage", [b"", b"\xff\n\n", b"handrail audit index 1\n7 no\n", None])
def test_a_missing_or_damaged_index_is_made_anew(log, damage):
    stored = index.path_of(log).read_bytes()
    index.path_of(log).unlink()
    if damage is not None:
        index.path_of(log).write_bytes(damage)
    assert ids(host="host2") == calls_of(2)
    assert index.path_of(log).read_bytes() == stored


def test_an_index_of_lines_that_have_moved_is_not_used(log):
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[40:]))
    assert ids(host="host1") == calls_of(1)


def test_a_page_may_start_at_another_sessions_entry(log):
    newest = next(Search(LogQuery(host="host2")).newest_first())
    assert ids(host="host0", before_hash=newest.hash) == calls_of(0)
    assert ids(host="host0", after_hash=newest.hash) == []


def test_verifying_discards_an_index_that_hides_entries(log):
    index.path_of(log).write_bytes(index.path_of(log).read_bytes().replace(b"host1", b"host9"))
    assert verify().breaks == []
    assert ids(host="host1") == calls_of(1)


def test_an_index_is_pruned_with_its_day(log, monkeypatch):
    assert index.path_of(log).exists()
    later = time.time_ns() + 3 * 86_400 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    chain.append({"id": "new"}, lambda: 1)
    assert not index.path_of(log).exists()


def test_the_stored_format_opens(home):
    formats = Path(__file__).parents[3] / "formats"
    shutil.copytree(formats / "audit-1", chain.folder())
    (log,) = chain.day_files()
    shutil.copy(formats / "audit-index-1.index", index.path_of(log))
    (stretch,) = index.stretches(log)
    assert b'"host":' in stretch.fields
    assert len(ids(session=next(Search(LogQuery()).newest_first()).session)) == 2

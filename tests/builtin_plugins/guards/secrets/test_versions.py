import random

from handrail_secrets.versions import CONTEXT_BYTES, changed_part

BEFORE = b"".join(b"line %d\n" % number for number in range(2000))


def test_the_changed_part_holds_every_edit_with_its_context():
    chance = random.Random(1)
    for _ in range(300):
        start = chance.randrange(len(BEFORE) + 1)
        end = start + chance.choice((0, 1, 700))
        new = chance.choice((b"", b"NEW", b"NEW\n" * 200))
        data = BEFORE[:start] + new + BEFORE[end:]
        part = changed_part(data, BEFORE)
        if data != BEFORE:
            assert data[max(0, start - CONTEXT_BYTES // 2) : start + len(new)] in part
        assert len(part) < len(new) + 1200


def test_two_distant_edits_are_both_held():
    data = b"FIRST\n" + BEFORE + b"LAST"
    assert changed_part(data, BEFORE) == data

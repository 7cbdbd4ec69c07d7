import json
import os

from handrail.hosts import Reply


def test_a_name_that_is_not_utf_8_leaves_the_reply_valid_for_strict_parsers():
    reply = Reply.of({"output": {"reason": os.fsdecode(b"caf\xe9.txt, ") + "é😀"}})
    assert json.loads(reply.stdout)["output"]["reason"] == "caf\\udce9.txt, é😀"

import base64
import hashlib

import pytest

from handrail_kit.redaction import redact_lines

BODY = [base64.b64encode(hashlib.sha384(bytes([n])).digest()).decode() for n in range(4)]
KEY = ["-----BEGIN RSA " + "PRIVATE KEY-----", *BODY, "-----END RSA " + "PRIVATE KEY-----"]


@pytest.mark.parametrize("sign", ["", "+", "-", " "])
def test_a_key_is_masked_on_each_side_of_a_diff_and_lines_keep_their_place(project, sign):
    text = "\n".join(sign + line for line in ["before", *KEY, "after"])
    masked = redact_lines(project.context(), text, len(sign)).split("\n")
    assert masked == [sign + line for line in ["before", *["[redacted]"] * 6, "after"]]

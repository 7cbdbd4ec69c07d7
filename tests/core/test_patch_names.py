import pytest

from handrail import HandrailError
from handrail_kit.patches import patch_effects


@pytest.mark.parametrize("patch", ["*** Add File: a\0b", "*** Update File: a\n*** Move to: b\0"])
def test_a_name_that_no_file_can_have_is_refused(home, patch):
    with pytest.raises(HandrailError, match="NUL"):
        list(patch_effects(patch, home))

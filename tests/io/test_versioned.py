from focusrange import capture, open_rig
from focusrange.rig.scan import open_scan
from tests.rig.capture.rigs import small_rig


def test_a_name_that_is_not_unicode_is_stored_with_a_question_mark(tmp_path):
    with open_rig(small_rig()) as rig:
        capture(rig, tmp_path / "scan", frames=3, sample="caf\udce9", notes="Käfer")
    manifest = open_scan(tmp_path / "scan").manifest
    assert (manifest.sample, manifest.notes, manifest.finished) == ("caf?", "Käfer", True)

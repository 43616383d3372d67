import platformdirs
import pytest

from focusrange.processing.imaging import code_cache

CODE = bytes(range(200))


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The one beside the package, and the user's."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(code_cache, "__file__", str(tmp_path / "code_cache.py"))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "__pycache__" / "kernels", tmp_path / "focusrange" / "kernels"


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored, _: b"",
        lambda stored, _: stored[:-1],
        lambda stored, _: bytes(len(stored)),
        lambda stored, _: stored[:100] + bytes([stored[100] ^ 1]) + stored[101:],
        lambda _, other: other,
    ],
    ids=["empty", "cut short", "zeros", "one bit", "another loop's"],
)
def test_damaged_code_counts_as_missing(folders, damage):
    code_cache.write("loop", CODE)
    code_cache.write("other", CODE[::-1])
    assert code_cache.read("loop") == CODE
    file = folders[0] / "loop"
    file.write_bytes(damage(file.read_bytes(), (folders[0] / "other").read_bytes()))
    assert code_cache.read("loop") is None


def test_code_goes_to_the_users_folder_if_writing_beside_the_package_fails(folders):
    """No permission tells of this obstacle, as none does on Windows."""
    (folders[0] / "loop").mkdir(parents=True)
    code_cache.write("loop", CODE)
    assert code_cache.read("loop") == CODE
    assert [[file.name for file in folder.iterdir()] for folder in folders] == [["loop"]] * 2

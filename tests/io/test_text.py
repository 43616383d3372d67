from math import inf

import pytest

from focusrange import InputError
from focusrange.io.text import read_distances, read_table, read_text


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "list.txt").write_bytes(text.encode(encoding))
        return tmp_path / "list.txt"

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("words", ["# 3.45 µm", "Käfer/größe,1", "é", 'a = "±°×"', "x"])
def test_text_is_the_same_however_it_was_saved(saved, encoding, end, words):
    assert read_text(saved(f"{words}{end}7", encoding)) == f"{words}\n7\n"


def test_utf_8_is_never_taken_for_another_encoding(saved):
    assert read_text(saved("0,700\n3,笆呆缸践\n")) == "0,700\n3,笆呆缸践\n"


@pytest.mark.parametrize(
    "text",
    [
        "700\n1108.5\ninf",
        "\n 700 \n\n1.1085e3\t\nInf\n\n",
        "700,0\n1108,5\n∞",
        '"700"\n"1,108.5"\n"Infinity"',
        "700\n1.108,5\ninf",
        "700\n1\xa0108,5\ninf",
        "700,,\n1108.5,,\nINF,,\n,,",
        "Sweep of Monday\nDistance (mm)\n700\n1108.5\ninf",
        "# near first\n700 # the coin\n1108.5\ninf",
        "700 mm\n110.85cm\ninf",
        "focus [m]\n0.7\n1.1085\ninf",
        "frame,distance\n,cm\n0,70\n1,110.85\n2,inf",
        "frame,distance\n-,[cm]\n0,70\n1,110.85\n2,inf",
        "sep=;\nframe;distance_mm\n0;700\n1;1108,5\n2;inf",
        "Frame\tDistance (cm)\tNote\n0\t70\n1\t110.85\tok\n2\tinf",
    ],
)
def test_distances_as_people_write_them(saved, text):
    assert read_distances(saved(text)) == pytest.approx([700, 1108.5, inf])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("700\n1,200\n1,500", "line 2: '1,200' could mean 1200 or 1.2"),
        ("700\n1.200\n1.500", "line 2: '1.200' could mean"),
        ("700\nn/a\n900", "line 2"),
        ("700\nnan\n900", "line 2"),
        ("7oo\n800\n900", "line 1"),
        ("700.5\n800,5", "line 2"),
        ("0,700.5\n1,800.5", "line 1"),
        ("", "no distances"),
        ("PK\3\4\0\0", "not plain text"),
    ],
)
def test_doubtful_distances_name_their_line(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_distances(saved(text))


def test_a_table_below_a_title_with_its_columns_in_any_order(saved):
    text = 'Targets;;\n\nDistance (mm); Note; STACK\n700,5;;"a; b"\n;;\n800;x;c\n'
    table = read_table(saved(text), ["stack", "distance_mm"])
    assert (table.texts("stack"), table.lengths_mm("distance_mm")) == (["a; b", "c"], [700.5, 800])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,700", "no header row"),
        ("stack,distance_mm\na,700,5", "line 2: more cells"),
        ("stack,distance_mm\na,", "line 2: no distance_mm"),
    ],
)
def test_a_doubtful_table_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(text), ["stack", "distance_mm"])

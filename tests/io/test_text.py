from math import inf

import pytest

from focusrange import InputError
from focusrange.io.tables import read_distances, read_table
from focusrange.io.text import read_text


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
        "frame,Focus distance (cm) from the lens\n0,70\n1,110.85\n2,inf",
        "# distances in cm\nframe,distance\n0,70\n1,110.85\n2,inf",
        "frame,distance_mm\n2,inf\n1,1108.5\n0,700",
        "frame,distance_mm\n0,700\n1,1108.5\n2,inf\nTotal,1808.5",
        "Distance, cm\n70,0\n110,85\ninf",
        "Distances, near first\n700,0\n1108,5\ninf",
        "70\n110.85\ninf\n# all in cm",
        "\u200b700\n\ufeff1108.5\ninf\n\x1a",
        "distanceCm\n70\n110.85\ninf",
        ",distance_mm\n1,1108.5\n0,700\n2,inf",
        "frame,distance_mm\n2.0,inf\n1.0,1108.5\n0.0,700",
        "file,distance_mm\nz_-9.tif,700\nz_-2.tif,1108.5\nz_10.tif,inf",
        "frame,distance,unit\n0,70,cm\n1,1.1085,m\n2,inf,",
        'frame,"Distance\n(cm)",note\n0,70,"see\n7,99,below"\n1,110.85,\n2,inf,',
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
        ("distance_mm\nn/a\n800\n900", "line 2"),
        ("about 700\n800\n900", "line 1"),
        ("700\n#DIV/0!\n900", "line 2"),
        ('70"\n80"', "line 1"),
        ('"70"""\n"80"""', "line 1"),
        ('frame,distance,note\n0,70,"a\nb"\n1,x,', "line 4"),
        ("file,distance\nb2.tif,70\nb1.tif,80", "line 3: b1.tif follows b2.tif"),
        ("distance_æm\n70\n80", "'æm' is no known unit"),
        ("Âµm\n70\n80", "no known unit"),
        ("Расстояние (мкм)\n70\n80", "no known unit"),
        ("Distance en mètres\n7\n8", "'mètres' is no known unit"),
        ("7oo\n800\n900", "line 1"),
        ("700.5\n800,5", "line 2"),
        ("0,700.5\n1,800.5", "line 1"),
        ("", "no distances"),
        ("700\n900\n1200\nTotal 2800", "line 4"),
        ("70\n90\n120 cm", "line 1: '70' has no unit"),
        ("1 700\n2 800\n3 900", "a frame and its distance"),
        ("0,70\n1,90\n2,120", "a frame and its distance"),
        ("frame,length\n0,70\n1,90", "no distances"),
        ("frame,distance\n0,70\n0,90", "a frame twice"),
        ("Distance (yd)\n1\n2", "line 1: 'yd' is no known unit"),
        ("Distances in furlongs\n1\n2", "'furlongs' is no known unit"),
        ("focus_dpt\n1\n2", "'dpt' is no known unit"),
        ("Distance (1/m)\n1\n2", "no plain unit"),
        ("Distance (0.1 mm)\n1\n2", "no plain unit"),
        ("Distances in cm\nDistance (mm)\n1\n2", "lines 1 and 2: .* cm or in mm"),
        ("# distances in cm\nframe,distance_mm\n0,1\n1,2", "cm or in mm"),
        ("Tape (cm)\nMonday\n1\n2", "may or may not"),
        ("PK\3\4\0\0", "not plain text"),
    ],
)
def test_doubtful_distances_name_their_line(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_distances(saved(text))


@pytest.mark.parametrize(
    ("title", "mm"),
    [
        ("Taken at 9 a.m.", 1),
        ("Focus distances, taken at 9 a.m.", 1),
        ("Wall at 2 m", 1),
        ("Distances to a wall at 2 m", 1),
        ("Leica M", 1),
        ("Focus sweep with a Leica M", 1),
        ("Focus distances (50 mm lens)", 1),
        ("Distances in the lab (near first)", 1),
        ("Distances in order", 1),
        ("Pixel pitch (µm): 3.45", 1),
        ("# working distance (cm) = 20", 1),
        ("2024-05-01", 1),
        ("12 frames of a coin", 1),
        ("Distance (cm) from lens", 10),
        ("Distance in centimetres", 10),
        ("# distances in cm", 10),
        ("#Distances in cm, 50 mm lens\nMonday", 10),
        ("Abstand [cm]", 10),
        ("Tape [cm]", 10),
        ("cm", 10),
        ("Units: cm", 10),
        ("z/µm", 0.001),
        ("distance_m", 1000),
        ("DISTANCE (M)", 1000),
        ("Distance from the lens, m", 1000),
        ("Distance (in)", 25.4),
        ("distance_in", 25.4),
        ("Distances in inches", 25.4),
    ],
)
def test_only_a_line_about_the_distances_gives_their_unit(saved, title, mm):
    assert read_distances(saved(f"{title}\n20\n30\n40")) == pytest.approx(
        [20 * mm, 30 * mm, 40 * mm]
    )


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

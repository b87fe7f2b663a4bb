"""Files as people save them give the clean file's values, or an error that names the cause."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hme_cvx import InputError
from hme_cvx.modeling.data.tables import CsvFormat, as_table, read_csv, read_csv_blocks
from hme_cvx.modeling.data.tables.csv_writer import number_lines, text_lines
from hme_cvx.modeling.data.tables.labels import levels

CLEAN = "species,temp,rain\nMésange,-1.5,1234.5\nNA,2.25,980\n007,3,2000\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **form):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_csv(path, ["species", "temp"], CsvFormat(**form))

    return read


SAVED = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("980\n", "980\r"),
    "decimal commas": SEMICOLONS,
    "quoted commas": 'species,temp,rain\nMésange,"-1,5","1234,5"\nNA,"2,25",980\n007,3,2000',
    "thousands points": SEMICOLONS.replace("1234", "1.234").replace("2000", "2.000"),
    "thousands spaces": SEMICOLONS.replace("2000", "2\xa0000"),
    "thousands commas": CLEAN.replace("2000", '"2,000"'),
    "title and separator hint": "sep=;\nSurvey of 2020;;\n;;\n" + SEMICOLONS,
    "comments": "# exported, by hand\n" + CLEAN,
    "blank lines and padding": CLEAN.replace("\nNA", "\n\n  \nNA") + ",,\n,,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header case": CLEAN.replace("temp", "TEMP"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "typographic minus": CLEAN.replace("-", "−"),
    "stray bytes in an unused column": CLEAN.encode().replace(b"\n", b",caf\xe9\n"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_same_values_however_saved(read, content):
    table = read(content)
    assert table.labels("species") == ["Mésange", "NA", "007"]
    assert table.numbers("temp").tolist() == [-1.5, 2.25, 3]
    assert table.numbers("rain").tolist() == [1234.5, 980, 2000]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "2,25"), "table.csv, line 3: expected 3 fields.* found 4"),
        (CLEAN.replace("-1.5", "-1,5"), "line 2: expected 3 fields.* found 4"),
        ("Title\n" + CLEAN.replace("2.25,", ""), "line 4: expected 3 fields.* found 2"),
        (CLEAN.replace("2.25", "about 2"), "line 3, column 'temp': 'about 2' is not a number"),
        (CLEAN.replace("2.25", "2_25"), "'2_25' is not a number"),
        (CLEAN.replace("2.25", "inf"), "line 3, column 'temp': inf is infinite"),
        (CLEAN.replace("2.25", '"2,25"'), "decimal mark"),
        (CLEAN.replace("NA", '"NA'), "quotation marks"),
        (CLEAN + "Total,3.75,4214.5\n", "line 5: remove this row of totals"),
        (CLEAN.replace("rain", "temp"), "2 columns named 'temp'"),
        (CLEAN.encode("cp1252"), "'M.sange' is not UTF-8.*encoding="),
        ("species;temp\na;1.234\nb;987\n", "'1.234' could be 1.234 or 1234.*decimal="),
        ("species\ttemp\na\t1,234\n", "'1,234' could be"),
        ("species,temp\n", "no rows"),
        ("", "empty"),
        (b"PK\3\4rest", "workbook"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    def use():
        table = read(content)
        return table.labels("species"), table.numbers("temp")

    with pytest.raises(InputError, match=message):
        use()


def test_options_settle_what_a_file_cannot(read):
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").labels("species")[0] == "Mésange"
    assert read("species;temp\na;1.234\n", decimal=",").numbers("temp") == [1234]
    assert read("species;temp\na;1.234\n", decimal=".").numbers("temp") == [1.234]
    assert read("temp\n1,5\n", decimal=",").numbers("temp") == [1.5]
    with pytest.raises(InputError, match="cannot be read as klingon"):
        read(CLEAN, encoding="klingon")


def test_marks_for_missing_values(read):
    cells = ["", "NA", "n/a", "NaN", "#N/A", "-9999", "-9999.0", "-3.4028235e+38"]
    text = "species,temp\n" + "".join(f"a,{cell}\n" for cell in cells)
    assert np.isnan(read(text).numbers("temp")).all()
    assert read(text, nodata=None).numbers("temp")[5] == -9999


def test_blocks_keep_empty_sites_in_place(tmp_path):
    path = tmp_path / "sites.csv"
    path.write_text("a,b\n1,2\n,\n,\n,\n3,4\n5,6\n,\n")
    blocks = list(read_csv_blocks(path, ["a"], block_rows=2))
    assert [block.places.tolist() for block in blocks] == [[2, 3], [4, 5], [6, 7]]
    values = np.concatenate([block.numbers("a") for block in blocks])
    np.testing.assert_array_equal(values, [1, np.nan, np.nan, np.nan, 3, 5])


def test_every_missing_value_of_a_frame():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None], dtype="Int64"),
            "objects": pd.Series([1.0, None], dtype=object),
            "flags": pd.array([True, None], dtype="boolean"),
        }
    )
    table = as_table("X", frame)
    for name in frame:
        np.testing.assert_array_equal(table.numbers(name), [1, np.nan])
    masked = as_table("X", np.ma.masked_equal([[1.0], [5.0]], 5))
    np.testing.assert_array_equal(masked.numbers("x0"), [1, np.nan])


def test_na_is_a_label_only_among_codes():
    assert levels(["EU", "NA", ""], None) == ("EU", "NA")
    assert levels(["clay", "NA"], None) == ("clay",)
    assert levels(["10", "2", "NA", "-9999"], -9999.0) == ("2", "10")


@pytest.mark.parametrize("slip", ["OAK", "oak.", "ｏａｋ", "<i>oak</i>", "*oak*", "o_ak"])
def test_two_spellings_of_a_label_are_refused(slip):
    table = as_table("X", {"tree": ["oak", "Ah", "AH", slip]})
    with pytest.raises(InputError, match=r"row 3, column 'tree'.*another spelling of 'oak'"):
        table.column("tree").refuse_lookalikes()


@given(st.lists(st.floats(), min_size=2))
def test_written_numbers_keep_every_bit(numbers):
    cells = number_lines(np.array([numbers]))[0].decode().split(",")
    np.testing.assert_array_equal([float(cell or "nan") for cell in cells], numbers)


def test_written_text_is_never_a_formula():
    cells = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "a;=b", "a\n=b", "-1.5", "oak"]
    (line,) = text_lines([cells])
    assert next(csv.reader(io.StringIO(line))) == ["'" + cell for cell in cells[:6]] + cells[6:]
    assert '"a;=b"' in line

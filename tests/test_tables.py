import gzip
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest

from avsal.core.errors import AvsalError
from avsal.core.tables import open_table, read_numbers, write_columns, write_rows
from avsal.core.tables import text as limits
from avsal.media.face_table import read_face_table

CLEAN = "time,face,left\n0.04,Ann,1226.5\n0.08,NA,-3\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'time,face,left\n"0,04",Ann,"1226,5"\n"0,08",NA,-3\n',
    "letter case and spaces": CLEAN.replace("time,face,left", "Time ,FACE,Left").replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Faces, take 2\ntime: today\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "other columns": "note,left,face,time\nhm,1226.5,Ann ,4e-2\n,-3,NA,0.08",
}


def read(path):
    return read_numbers(path, ["time", "face", "left"], optional=["speaking"], text=["face"])


def assert_clean(found):
    assert {name: list(cells) for name, cells in found.items()} == {
        "time": [0.04, 0.08],
        "face": ["Ann", "NA"],
        "left": [1226.5, -3],
    }


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_values(tmp_path, name):
    (tmp_path / "t.csv").write_bytes(SAVED[name].encode())
    assert_clean(read(tmp_path / "t.csv"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "café", "Müller", "Ångström", "São João", "Œuvre", "É", "n°1", "5 µ", "à"])
@pytest.mark.parametrize("rows_before", [0, 20_000])
def test_encodings(tmp_path, encoding, name, rows_before):
    (tmp_path / "t.csv").write_text("time,face,left\n" + "0,a,1\n" * rows_before + f"1,{name},2\n", encoding)
    assert read(tmp_path / "t.csv")["face"][-1] == name


def test_labels_are_text(tmp_path):
    names = ["01", "1", "1.0", "1.1", "1.10", "1e1", "TRUE", "true"]
    (tmp_path / "t.csv").write_text("time,face,left\n" + "".join(f"0,{name},1\n" for name in names))
    assert read(tmp_path / "t.csv")["face"].tolist() == names


def test_gzip_and_workbooks(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_clean(read(tmp_path / "t.csv.gz"))
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["Time", "Face", "Left"], [0.04, "Ann", 1226.5], [], [0.08, "NA", "-3"]):
        sheet.append(row)
    book.save(tmp_path / "t.XLSX")
    assert_clean(read(tmp_path / "t.XLSX"))


def test_three_decimals_are_not_taken_for_thousands(tmp_path):
    (tmp_path / "t.csv").write_text("time\tface\tleft\n1.080\t1.0\t400\n1.120\t1\t410\n")
    found = read(tmp_path / "t.csv")
    assert (found["time"].tolist(), found["face"].tolist()) == ([1.08, 1.12], ["1", "1"])


def test_optional_columns_may_have_gaps(tmp_path):
    (tmp_path / "t.csv").write_text("time,face,left,speaking\n0,a,1,1\n1,a,2,\n")
    np.testing.assert_array_equal(read(tmp_path / "t.csv")["speaking"], [1, np.nan])


def test_a_header_alone_gives_empty_columns(tmp_path):
    (tmp_path / "t.csv").write_text("time,face,left")
    assert [len(cells) for cells in read(tmp_path / "t.csv").values()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Notes\n", "no header row that names time, face, left"),
        ("Title\ntime,face\n1,a\n", "line 2 has no column left"),
        ("Title\ntime,face,left\n1,a,2\n\n2,a,12 px\n", "line 5 has '12 px' for 'left'"),
        ("time,face,left\n1,a,inf\n", "line 2 has 'inf'"),
        ("time,face,left\n1,a,1\x002\n", "line 2 has .* not a plain number"),
        ("time,face,left\n1,a,2\n,a,2\n", "line 3 has no value for 'time'"),
        ("time,face,left\n0,04,a,2\n", "line 2 has more than the 3 cells"),
        ("time;face;left\n0,5;a;2,5\n1,5;a;1.226,5\n", "line 3 has '1.226,5'"),
        ("time\tface\tleft\n1\ta\t1,226\n", "line 2 has '1,226', whose ',' may mark"),
        ("time;face;left\n1;a;400\n2;a;1.226\n", "line 3 has '1.226', whose '.' may mark"),
        ("time,face,left,Left\n1,a,2,3\n", "both 'left' and 'Left'"),
        ('time,face,left\n1,"a,2\n', "quotation mark"),
    ],
)
def test_bad_tables_name_the_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(AvsalError, match=rf"t\.csv: .*{message}"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(("name", "message"), [("t.xlsx", "not a readable xlsx"), ("t.csv.gz", "damaged gzip")])
def test_damaged_containers(tmp_path, name, message):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(AvsalError, match=message):
        read(tmp_path / name)


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "long.csv").write_bytes(b"x" * limits.MAX_LINE_BYTES)
    with pytest.raises(AvsalError, match="longer than 1 MB"):
        read(tmp_path / "long.csv")
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 400))
    with pytest.raises(AvsalError, match="limit of 1,000 rows"):
        read(tmp_path / "t.csv.gz")


LABELS = ["-6dB", "+1", "=sum(A1)", "@home", "'-quoted", "''=twice", "'plain", "a,b", "NA"]


def test_labels_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    header = ["-label", "time"]
    write_rows(tmp_path / "rows.csv", header, [(label, -1.5) for label in LABELS])
    write_columns(tmp_path / "columns.csv", {"-label": np.array(LABELS, object), "time": np.full(len(LABELS), -1.5)})
    text = (tmp_path / "rows.csv").read_text()
    assert text == (tmp_path / "columns.csv").read_text()
    assert not any(line.startswith(tuple("=+-@")) for line in text.splitlines())
    assert open_table(tmp_path / "rows.csv", "time").names == header
    found = read_numbers(tmp_path / "rows.csv", header, text=["-label"])
    assert found["-label"].tolist() == LABELS and set(found["time"]) == {-1.5}


def test_an_undefined_value_is_an_empty_cell(tmp_path):
    write_rows(tmp_path / "t.csv", ["time", "a", "b"], [(np.nan, None, np.float64(0.5))])
    assert (tmp_path / "t.csv").read_text().splitlines() == ["time,a,b", ",,0.5"]


@pytest.mark.parametrize(("second_time", "names"), [(0.1, ("ann",)), (0, ("Ann", "ann"))])
def test_two_spellings_are_one_face_unless_they_are_seen_together(tmp_path, second_time, names):
    (tmp_path / "f.csv").write_text(f"time,face,left,top,right,bottom\n0,Ann,0,0,9,9\n{second_time},ann,9,9,20,20")
    assert read_face_table(tmp_path / "f.csv", SimpleNamespace(width=50, height=50)).names == names


@pytest.mark.parametrize("label", ["\N{MINUS SIGN}12", "a\N{EN DASH}b", "\N{EURO SIGN}5", "\N{DEGREE SIGN}"])
def test_one_sign_in_a_short_table_is_read_as_utf_8(tmp_path, label):
    (tmp_path / "t.csv").write_text(f"time,face,left\n0,{label},1\n", "utf-8")
    assert read(tmp_path / "t.csv")["face"].tolist() == [label]


def test_a_thousands_separator_is_blamed_and_not_the_plain_number(tmp_path):
    (tmp_path / "t.csv").write_text('time,face,left\n0.5,a,"1,004"\n1,a,"1,200"\n')
    with pytest.raises(AvsalError, match="'1,004'"):
        read(tmp_path / "t.csv")

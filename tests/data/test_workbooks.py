"""Workbooks that cost far more than their size, and cells that hold less than they show."""

import gzip
import io
import re
import zipfile

import pytest
import xlsxwriter

from tinygrad_nlp.data import ReadOptions, load_split
from tinygrad_nlp.data.readers import read_rows
from tinygrad_nlp.data.rows import Need
from tinygrad_nlp.errors import InputError

ROWS = [["text", "label"], ["good", "yes"], ["bad", "no"]]
TEXTS = ["good", "bad"]


def workbook(change=lambda book, sheet: None):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("Data")
        for at, row in enumerate(ROWS):
            sheet.write_row(at, 0, row)
        change(book, sheet)
    return file.getvalue()


def edited(content, *changes):
    """The workbook with each pattern replaced in its XML."""
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name in source.namelist():
            xml = source.read(name).decode()
            for pattern, new in changes:
                xml = re.sub(pattern, new, xml)
            packed.writestr(name, xml)
    return file.getvalue()


def with_rows(xml, *changes):
    return edited(workbook(), ("</sheetData>", xml + "</sheetData>"), *changes)


def cells(path):
    return [row.cells for row in read_rows(path, ReadOptions(), Need.CELLS)]


@pytest.mark.parametrize(
    "stray",
    [
        '<row r="1048576"><c r="BL1048576"><v>1</v></c></row>',
        "<row><c r='bl1048576' t='inlineStr'><is><t>x</t></is></c></row>",
        '<row r="1048576">' + "<c/>" * 63 + "<c><v>1</v></c></row>",
    ],
    ids=range(3),
)
def test_a_far_stray_cell_is_named(write, stray):
    with pytest.raises(InputError, match=r"sheet Data.*BL1048576, over the limit"):
        load_split(write("a.xlsx", with_rows(stray)))


def test_a_stray_cell_gets_no_million_predictions(write):
    path = write("a.xlsx", workbook(lambda book, sheet: sheet.write("A1000000", "x")))
    assert load_split(path).texts == TEXTS
    with pytest.raises(InputError, match="999,996 blank rows"):
        cells(path)
    path = write("a.xlsx", workbook(lambda book, sheet: sheet.write("A5", "x")))
    assert cells(path) == [*ROWS[1:], ["", ""], ["x", ""]]


def test_what_only_looks_large_is_read(write):
    content = with_rows(
        '<row r="1048576"><c r="XFD1048576" s="0"/></row>',
        ('ref="A1:B3"', 'ref="A1:XFD1048576"'),
        ("</sheetData>", '</sheetData><mergeCells><mergeCell ref="A9:XFD1048576"/></mergeCells>'),
    )
    assert load_split(write("a.xlsx", content)).texts == TEXTS


def test_a_shared_text_counts_each_time_that_it_is_used(write):
    content = with_rows('<row><c t="s"><v>2</v></c></row>' * 5000, ("good", "x" * 32_000))
    with pytest.raises(InputError, match="repeat long texts"):
        load_split(write("a.xlsx", content))


def test_limits_grow_with_the_file_as_it_is_stored(write, monkeypatch):
    monkeypatch.setattr("tinygrad_nlp.data.survey.FREE_BYTES", 0)
    monkeypatch.setattr("tinygrad_nlp.data.survey.FREE_CELLS", 0)
    assert load_split(write("a.xlsx", workbook())).texts == TEXTS
    with pytest.raises(InputError, match="very large when unpacked"):
        load_split(write("a.xlsx", with_rows("<row/>" * 100_000)))
    with pytest.raises(InputError, match="bytes, unpacked"):
        load_split(write("a.xlsx.gz", gzip.compress(bytes(2**22))))


def test_sheets_share_one_limit_unless_one_is_named(write):
    def add(book, sheet):
        for _ in range(3):
            book.add_worksheet().write("D1000000", "x")

    path = write("a.xlsx", workbook(add))
    with pytest.raises(InputError, match=r"Sheet4.*--sheet"):
        load_split(path)
    assert load_split(path, None, ReadOptions(sheet="Data")).texts == TEXTS


@pytest.mark.parametrize("result", ["<v>0</v>", "<v></v>", ""])
def test_a_formula_with_no_saved_result(write, caplog, result):
    def saved(place):
        content = workbook(lambda book, sheet: sheet.write(place, "=A2"))
        return write("a.xlsx", edited(content, ("</f><v>0</v>", "</f>" + result)))

    for place in "A3", "B2", "B1":
        with pytest.raises(InputError, match=f"cell {place}: a formula with no saved result"):
            load_split(saved(place))
    assert load_split(saved("C2")).texts == TEXTS
    cells(saved("C2"))
    assert "cell C2: formulas with no saved result" in caplog.text


def test_saved_results_are_read(write):
    def add(book, sheet):
        sheet.write_formula("B2", "=1", None, 1)
        sheet.write_formula("B3", "=0", None, 0)

    empty_text = '<row r="4"><c r="B4" t="str"><f>""</f><v></v></c></row></sheetData>'
    path = write("a.xlsx", edited(workbook(add), ("</sheetData>", empty_text)))
    assert load_split(path).labels == ["1", "0"]


def test_merged_cells_that_hide_a_value(write, caplog):
    def merged(place, value, is_cleared=True):
        def add(book, sheet):
            sheet.merge_range(place, value, book.add_format() if is_cleared else None)

        return write("a.xlsx", workbook(add))

    for is_cleared in True, False:
        with pytest.raises(InputError, match="B2:B3 are merged"):
            load_split(merged("B2:B3", "yes", is_cleared))
    path = merged("A2:A3", "good")
    assert cells(path) == [["good", "yes"], ["", "no"]]
    assert "A2:A3 are merged" in caplog.text


def test_merged_cells_that_hide_nothing(write):
    def add(book, sheet):
        sheet.merge_range("A4:A5", "tall")
        sheet.merge_range("B4:B5", "yes")
        sheet.merge_range("C2:C5", "a note")

    assert load_split(write("a.xlsx", workbook(add))).texts == [*TEXTS, "tall"]


@pytest.mark.parametrize("hide", ["hide", "very_hidden"])
def test_a_hidden_sheet_is_read_only_by_name(write, caplog, hide):
    def add(book, sheet):
        visible = book.add_worksheet("New")
        visible.write_column(0, 0, ["review", "fine"])
        visible.write_column(0, 1, ["class", "yes"])
        visible.activate()
        getattr(sheet, hide)()

    path = write("a.xlsx", workbook(add))
    assert load_split(path).texts == ["fine"]
    assert "read only if --sheet names it. Hidden: 'Data'" in caplog.text
    assert load_split(path, None, ReadOptions(sheet="Data")).texts == TEXTS


@pytest.mark.parametrize(
    ("days", "code", "is_refused"),
    [
        (1e15, "[h]:mm:ss", True),
        (-1e15, "[mm]:ss", True),
        (-1e15, "yyyy-mm-dd", True),
        (-1e15, 14, True),
        (1e15, "yyyy-mm-dd", False),
        (-1e15, '[Red]0 "days"', False),
    ],
)
def test_a_time_out_of_range(write, capfd, days, code, is_refused):
    def add(book, sheet):
        sheet.write("C2", days, book.add_format({"num_format": code}))

    path = write("a.xlsx", workbook(add))
    if is_refused:
        with pytest.raises(InputError, match=r"cell C2: .* out of range"):
            load_split(path)
    else:
        assert cells(path)[0][2] == days
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize(
    "change",
    [
        ("<v>2</v>", "<v>99</v>"),
        ("</sheetData>", ""),
        ('r="A2"', 'r="2A"'),
        ("<sheets>.*</sheets>", ""),
    ],
)
def test_damaged_xml(write, change):
    with pytest.raises(InputError, match="not a complete"):
        load_split(write("a.xlsx", edited(workbook(), change)))

"""Workbooks, as spreadsheet programs and libraries write them."""

import base64
import csv
import datetime
import io
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter

from daemon import Daemon
from program import ROOT
from samples import learn_reviews, sentence

DATA = ROOT / "tests/data"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
# A value, its number format, and the text that it stands for.
VALUES = [
    ("Café, \"crème\"\n 好 🙂 ", None, "Café, \"crème\"\n 好 🙂 "),
    ("007", None, "007"), (5, None, "5"), (5.0, "0.00", "5"),
    (0.1 + 0.2, None, "0.3"), (-1250.5, '#,##0.0" days";[Red]-0.0', "-1250.5"),
    (0.07, "0%", "7%"), (True, None, "TRUE"), (False, None, "FALSE"),
    (datetime.date(2027, 1, 31), "mm-dd-yy", "2027-01-31"),
    (datetime.date(2027, 2, 1), "[$-409]mmm\\-yy;@", "2027-02-01"),
    (datetime.datetime(2027, 1, 31, 9, 30), "d/m/yyyy h:mm",
     "2027-01-31 09:30:00"),
    (datetime.time(9, 30, 5), "h:mm:ss AM/PM", "09:30:05"),
    (1.5, "[h]:mm", "36:00:00"), (12, "0.0E+00", "12"), (None, "0.00", "")]


def by_openpyxl(path, rows, formats=None, epoch_1904=False):
    book = openpyxl.Workbook()
    if epoch_1904:
        book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in rows:
        book.active.append(row)
    for (row, column), code in (formats or {}).items():
        book.active.cell(row + 1, column + 1).number_format = code
    book.save(path)


def by_xlsxwriter(path, rows, formats=None, **options):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False,
                                    **options}) as book:
        sheet = book.add_worksheet()
        for r, row in enumerate(rows):
            for c, value in enumerate(row):
                code = (formats or {}).get((r, c))
                sheet.write(r, c, value,
                            code and book.add_format({"num_format": code}))


WRITERS = {
    "openpyxl": by_openpyxl,
    "openpyxl-1904": lambda *given: by_openpyxl(*given, epoch_1904=True),
    "xlsxwriter": by_xlsxwriter,
    "inline": lambda *given: by_xlsxwriter(*given, constant_memory=True)}


def by_hand(rows, strings="", prolog=""):
    """With the parts out of their usual places, and prefixes on the tags."""
    def links(**targets):
        return "<Relationships>" + "".join(
            f'<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{to}"/>'
            for kind, to in targets.items()) + "</Relationships>"

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED,
                         compresslevel=1) as archive:
        for name, content in {
            "cells.xml": f'{prolog}<x:worksheet xmlns:x="{MAIN}"><x:sheetData>'
                         f"{rows}</x:sheetData></x:worksheet>",
            "a/Strings.xml": f'<sst xmlns="{MAIN}">{strings}</sst>',
            "a/book.xml": f'<workbook xmlns:q="{LINKS}"><sheets><sheet '
                          'name="S" q:id="worksheet"/></sheets></workbook>',
            "a/_rels/book.xml.rels": links(worksheet="../cells.xml",
                                           sharedStrings="/a/strings.xml"),
            "_rels/.rels": links(officeDocument="a/book.xml"),
            "[Content_Types].xml": "<Types/>",
        }.items():
            archive.writestr(name, content)
    return packed.getvalue()


def inline(text):
    return f'<x:row><x:c t="inlineStr"><x:is><x:t>{text}</x:t></x:is></x:c>' \
           "</x:row>"


def shared(numbers):
    return "".join(f'<x:row><x:c t="s"><x:v>{number}</x:v></x:c></x:row>'
                   for number in numbers)


def texts(tamis, *words, **options):
    if not (tamis.folder / "empty").exists():
        tamis("init", "-m", "empty")
    return [row.get("text") for row in
            tamis.score("--keep-columns", *words, model="empty", **options)]


def value_rows():
    rows = [["n", "text"]] + [[n, one[0]] for n, one in enumerate(VALUES)]
    return rows, {(n + 1, 1): one[1] for n, one in enumerate(VALUES) if one[1]}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_type_of_value(tamis, writer):
    WRITERS[writer](tamis.folder / "a.xlsx", *value_rows())
    assert texts(tamis, "a.xlsx") == [one[2] for one in VALUES]


def test_a_workbook_that_libreoffice_saved(tamis):
    # It has value_rows(), and then the formulas =2*3, ="a"&"b", =1/0 and =1=1.
    assert texts(tamis, DATA / "libreoffice.xlsx") == [
        one[2] for one in VALUES] + ["6", "ab", "#DIV/0!", "TRUE"]


def test_rich_text_escapes_and_formulas_as_excel_writes_them(tamis):
    strings = ("<si><t>text</t></si>"
               '<si><r><t xml:space="preserve">not </t></r><r><rPr><b/></rPr>'
               "<t>bad &amp; cheap</t></r></si>"
               '<si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>'
               "<si><t>a_x000D_\nb _x005F_x0041_ _xD83D__xDE42_</t></si>")
    rows = shared(range(4)) + (
        '<x:row><x:c t="str"><x:f>A1&amp;"s"</x:f><x:v>texts</x:v></x:c>'
        '</x:row><x:row r="9"><x:c r="A9"><x:v>1.5E-3</x:v></x:c></x:row>')
    assert texts(tamis, tamis.write("a.xlsx", by_hand(rows, strings))) == [
        "not bad & cheap", "東京", "a\nb _x0041_ 🙂", "texts", "0.0015"]


@pytest.mark.parametrize("writer", ["openpyxl", "inline"])
@pytest.mark.parametrize("options", [(), ("--kind", "table")])
def test_a_sheet_gives_what_its_csv_does(tamis, writer, options):
    rng = random.Random(1)
    rows = [[None, "Reviews"], [], [None, "text", "price", "label", "note"]]
    for number in range(400):
        label = rng.choice(["pos", "neg"])
        text = sentence(label, number) + "".join(rng.choices('",;\n\\\t', k=3))
        rows += [[None, text, rng.choice([None, 1.234, 7]), label,
                  rng.choice([None, "a;b;c;d;e;f"])]] + [[]] * (number % 9 > 7)
    WRITERS[writer](tamis.folder / "a.xlsx", rows)
    with (tamis.folder / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(row + [None] * (5 - len(row))
                                   for row in rows)
    for name in ("a.xlsx", "a.csv"):
        tamis("learn", "-m", name[2:], *options, name)
    assert sum(tamis.info("xlsx")["lessons"].values()) == 400
    assert (tamis.score("--keep-columns", "a.xlsx", model="xlsx")
            == tamis.score("--keep-columns", "a.csv", model="csv"))


@pytest.mark.parametrize("mark", [(), ("--decimal-mark", "comma")])
def test_a_number_is_never_taken_for_thousands(tamis, mark):
    tamis("learn", "-m", "model", "--kind", "table",
          tamis.write("a.csv", "x;label\n1,2;low\n1,3;low\n1200;high\n"
                      "1300;high\n"))
    by_openpyxl(tamis.folder / "a.xlsx", [["x"], [1.234]])
    assert tamis.score(*mark, "a.xlsx")[0]["label"] == "low"


def test_sheets_are_chosen_by_name_or_number(tamis):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for name in ("March", "April", "1"):
        book.create_sheet(name)
    for sheet in book:
        sheet["A1"], sheet["A2"] = "text", sheet.title
    book.active = 2
    book.save(tamis.folder / "a.xlsx")
    assert texts(tamis, "a.xlsx") == ["March"]
    assert "--sheet chooses" in tamis("tokens", "a.xlsx").err
    for sheet, text in [("april", "April"), (2, "April"), (1, "1"),
                        ("Sheet", "Sheet")]:
        assert texts(tamis, "--sheet", sheet, "a.xlsx") == [text]
    assert "only 'March', 'April', '1'" in tamis(
        "tokens", "--sheet", "May", "a.xlsx", code=65).err


def test_problems_name_the_row_of_the_sheet(tamis):
    by_openpyxl(tamis.folder / "a.xlsx", [
        ["A\ntitle"], ["text", "label"], ["two\nlines", "a"], [],
        ["none", '=IF(1,"a","b")']])
    done = tamis("learn", "-m", "model", "a.xlsx", code=65)
    assert "a.xlsx, line 5: it has no label" in done.err
    assert "in row 5 were never calculated" in done.err


def test_every_door_reads_a_workbook(tamis):
    book = (DATA / "cases/reviews.xlsx").read_bytes()
    tamis.write("folder/reviews.xlsx", book)
    tamis.write("folder/~$reviews.xlsx", b"\5owner\0\0\0\0")
    for source in ("folder/reviews.xlsx", "folder", "-"):
        assert [row["label"] for row in tamis.score(
            source, stdin=book, model="builtin:sentiment")] == [
                "positive", "negative"]
    learn_reviews(tamis)
    with Daemon(tamis, "-m", "model") as daemon:
        reply, swollen = daemon.ask(*(
            {"op": "suggest", "file_name": "a.xlsx",
             "file_base64": base64.b64encode(content).decode()}
            for content in (book, by_hand(
                inline("text") + shared([0] * 70),
                f"<si><t>{' ' * (1 << 20)}</t></si>"))))
    assert sorted(one["text"] for one in reply["suggestions"]) == sorted(
        texts(tamis, "folder"))
    assert "larger than 64 MiB as CSV" in swollen["reason"]


def test_more_strings_than_are_held_in_memory(tamis):
    strings = [f"{number} {'x' * 9000}" for number in range(2000)]
    order = random.Random(1).sample(range(2000), 100)
    tamis.write("a.xlsx", by_hand(inline("text") + shared(order), "".join(
        f"<si><t>{text}</t></si>" for text in strings)))
    assert texts(tamis, "a.xlsx") == [strings[number] for number in order]


def test_a_row_past_the_limit_costs_only_itself(tamis):
    tamis.write("a.xlsx", by_hand(
        inline("text") + inline("one") + '<x:row>'
        + '<x:c t="s"><x:v>0</x:v></x:c>' * 9000 + "</x:row>" + inline("two"),
        f"<si><t>{('a' * 1023 + chr(10)) * 1024}</t></si>"))
    assert texts(tamis, "a.xlsx", code=65) == ["one", "", "two"]


@pytest.mark.parametrize("parts, cause", [
    ({"rows": shared([7])}, "a text that is not there"),
    ({"rows": "<x:row>"}, "XML is damaged"),
    ({"rows": "", "prolog": '<!DOCTYPE a [<!ENTITY b "c">]>'},
     "document type"),
    ({"rows": "<a>" * 200 + "</a>" * 200}, "nested more than 100"),
    ({"rows": f'<a b="{"c" * (2 << 20)}"/>'}, "a tag of over 1 MiB"),
    ({"rows": '<x:row><x:c r="ZZZZ1"/></x:row>'}, "16384 columns"),
    ({"rows": '<x:row r="99999999999"/>'}, "16777216 rows"),
], ids=range(7))
def test_a_broken_workbook_says_why(tamis, parts, cause):
    tamis.write("a.xlsx", by_hand(**parts))
    assert cause in tamis("tokens", "a.xlsx", code=65).err


def test_a_flipped_bit_is_never_learned(tamis):
    by_xlsxwriter(tamis.folder / "a.xlsx", [["text", "label"]] + [
        [sentence("pos", number), "ab"[number % 2]] for number in range(300)])
    book = (tamis.folder / "a.xlsx").read_bytes()
    tamis("learn", "-m", "model", "a.xlsx")
    whole = tamis.info()["digest"]
    for bit in random.Random(1).sample(range(8 * len(book)), 20):
        damaged = bytearray(book)
        damaged[bit // 8] ^= 1 << bit % 8
        done = tamis("learn", "-m", bit, tamis.write("a.xlsx", damaged),
                     code=None)
        if done.returncode == 0:
            assert tamis.info(bit)["digest"] == whole
        else:
            assert done.returncode == 65 and "learned" not in done.err


def test_an_error_among_numbers_is_a_missing_cell(tamis):
    by_openpyxl(tamis.folder / "a.xlsx", [
        ["x", "label"], [1, "a"], ["#DIV/0!", "a"], [2, "b"], ["#REF!", "b"]])
    tamis("learn", "-m", "model", "--kind", "table", "a.xlsx")
    assert tamis.info()["columns"] == {"x": "numeric"}

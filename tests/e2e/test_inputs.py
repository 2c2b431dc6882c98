"""Rows and lines, as people and spreadsheets save them."""

import bz2
import gzip
import json
import lzma

import pytest

ROWS = [("pos", "A lovely, warm film"), ("neg", 'He said "dull" twice'),
        ("pos", "Café crème; superb"), ("neg", "Weak plot")]
CSV = ('id,text,label\n1,"A lovely, warm film",pos\n'
       '2,"He said ""dull"" twice",neg\n3,Café crème; superb,pos\n'
       '4,Weak plot,neg\n')
BARE = "".join(f"{label}\t{text}\n" for label, text in ROWS)
# "one line\n" as the zstd program packs it.
ZSTD = b"\x28\xb5\x2f\xfd\x00\x58\x49\x00\x00one line\n"


def kept(tamis, name, content, *options, code=0):
    tamis("init", "-m", "model")
    return tamis.score("--keep-columns", *options, tamis.write(name, content),
                       code=code)


def learn(tamis, name, content, *options, code=0):
    tamis.write(name, content)
    return tamis("learn", "-m", "model", *options, name, code=code)


def words(tamis, *options, **keywords):
    return [sorted(word for word in line["features"] if word.isalnum())
            for line in tamis.lines("tokens", "--ngrams", 1, *options,
                                    **keywords)]


SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "unended.csv": CSV.rstrip(),
    "blank-rows.csv": "\n" + CSV.replace("\n", "\n,,\n\n"),
    "many-crs.csv": "\r" * 50000 + CSV.replace("\n", "\r"),
    "title.csv": "Reviews,,\nMarch\n\n" + CSV,
    "names.csv": CSV.replace("id,text,label", " ID ,Text, LABEL"),
    "stray-columns.csv": CSV.replace("\n", ",,,\n"),
    "joined.csv": CSV.replace("\n3,", "\nid,text,label\n3,"),
    "semicolons.csv": 'text;label\nA lovely, warm film;pos\n'
                      '"He said ""dull"" twice";neg\n'
                      '"Café crème; superb";pos\nWeak plot;neg\n',
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.csv.xz": lzma.compress(CSV.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode(), 1),
    "bare.tsv": BARE,
    "header.tsv": "label\ttext\n" + BARE,
    "unicode-text.txt": ("label\ttext\n" + BARE).encode("utf-16"),
    "title.tsv": "Reviews\t\n\t\n" + BARE,
    "quoted.tsv": "".join('"{}"\t"{}"\n'.format(label, text.replace('"', '""'))
                          for label, text in ROWS),
    "fasttext.txt": "".join(f"__label__{a} {b}\n" for a, b in ROWS),
    "rows.jsonl": "".join(json.dumps({"Text": text, "label": label}) + "\r\n\n"
                          for label, text in ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_model(tamis, name):
    tamis("learn", "-m", "clean", tamis.write("clean.tsv", BARE))
    learn(tamis, name, SAVED[name])
    assert tamis.info()["lessons"] == {"neg": 2, "pos": 2}
    assert words(tamis, name) == words(tamis, "clean.tsv")
    assert tamis.info()["features"] == tamis.info("clean")["features"]


def test_zstd_and_damaged_archives(tamis):
    assert words(tamis, "-", stdin=ZSTD) == [["line", "one"]]
    done = learn(tamis, "cut.csv.gz", gzip.compress(CSV.encode())[:-20],
                 code=65)
    assert "cannot be decompressed" in done.err
    assert not (tamis.folder / "model").exists()


def test_only_cr_and_lf_end_a_line_and_blank_lines_count(tamis):
    text = "one\u2028two\x0cthree\x85four\n\nfive\r\nsix\rseven"
    assert words(tamis, "-", stdin=text) == [
        ["four", "one", "three", "two"], [], ["five"], ["six"], ["seven"]]


@pytest.mark.parametrize("text", ["cafe\u0301 free", "ＣＡＦÉ ｆｒｅｅ",
                                  "ca\u200bfé fr\u00adee"])
def test_spellings_of_a_word_are_one_word(tamis, text):
    assert words(tamis, "-", stdin=text) == [["café", "free"]]


def test_quoted_line_breaks_keep_line_numbers_right(tamis):
    rows = kept(tamis, "a.csv", b'text\r\n"one\r\ntwo"\r\nbad \xff\r\nlast',
                code=65)
    assert [row["text"] for row in rows[::2]] == ["one\ntwo", "last"]
    assert "a.csv, line 4" in rows[1]["reason"]
    assert "--encoding" in rows[1]["reason"]


def test_encoding_option_and_the_mark_that_overrides_it(tamis):
    for content in (CSV.encode("latin-1"), CSV.encode("utf-8-sig")):
        rows = kept(tamis, "a.csv", content, "--encoding", "latin1")
        assert rows[2]["text"] == "Café crème; superb"
    assert "is unknown" in learn(tamis, "a.csv", CSV, "--encoding", "nope",
                                 code=64).err


def test_an_unclosed_quote_costs_one_row(tamis):
    done = learn(tamis, "a.csv", 'label,text\npos,fine\nneg,"open\npos,5" disk'
                 ' drive\npos,last\n', code=65)
    assert "a.csv, line 3: a quote opens" in done.err
    assert tamis.info()["lessons"] == {"pos": 3}


def test_bad_rows_are_reported_and_never_learned(tamis):
    done = learn(tamis, "a.csv", "text,label\ngood, Pos\nfine,pos\nnice,pos\n"
                 "unlabelled, \none, two,neg\n", code=65)
    assert "line 5: it has no label" in done.err
    assert "line 6: it has 3 fields, not 2" in done.err
    assert tamis.info()["lessons"] == {"pos": 3}


def test_lines_after_a_title_keep_their_numbers(tamis):
    done = learn(tamis, "a.tsv", "Reviews\t\n" + BARE + "stray\n", code=65)
    assert "line 1 is taken as a title" in done.err
    assert "line 6: it has no label, or no tab" in done.err


@pytest.mark.parametrize("name, content, advice", [
    ("a.csv", "v1,v2\nham,hello\n", "only 'v1', 'v2'; choose one with --text"),
    ("a.csv", "text,stars\nfine,5\n", "choose one with --label-column"),
    ("a.csv", "text,Text,label\na,b,c\n", "are both named 'text'"),
    ("a.tsv", "sentiment\treview\n" + BARE, "--text-column"),
    ("a.tsv", "".join(f"{text}\t{label}\n" for label, text in ROWS)
     + "A fine old tale\tpos\n", "--text-column"),
    ("a.xlsx", b"PK\x03\x04\x14\x00", "CSV UTF-8"),
    ("a.csv", b"\xd0\xcf\x11\xe0\xa1\xb1", "CSV UTF-8"),
    ("a.csv", CSV.encode("utf-16-le"), "--encoding utf-16le"),
    ("a.json", '[{"text": "a"}]', "one object on each line"),
    ("a.csv", "text,label" + ",x" * 16384 + "\n", "16384 columns"),
], ids=range(10))
def test_a_file_that_cannot_be_understood_says_why(tamis, name, content,
                                                   advice):
    assert advice in learn(tamis, name, content, code=65).err
    assert not (tamis.folder / "model").exists()


def test_thousands_of_labels_mean_the_wrong_column(tamis):
    rows = "".join(f"word,{number}\n" for number in range(1500))
    assert "wrong column" in learn(tamis, "a.csv", "text,label\n" + rows,
                                   code=64).err
    assert not (tamis.folder / "model").exists()


@pytest.mark.parametrize("header", ["", "title,stars,body\n"])
def test_columns_by_number(tamis, header):
    learn(tamis, "a.csv", header + "one,5,two words\nthree,5,four\n",
          "--text-column", 1, "--text-column", 3, "--label-column", 2)
    assert tamis.info()["lessons"] == {"5": 2}
    assert words(tamis, "--text-column", 1, "--text-column", 3, "a.csv") == [
        ["one", "two", "words"], ["four", "three"]]


def test_json_labels_may_be_numbers_or_booleans(tamis):
    rows = "".join(f'{{"text": "a", "label": {label}}}\n'
                   for label in ("1", "1.0", '"1"', "true", "null", "[1]"))
    done = learn(tamis, "a.jsonl", rows + "{broken\n", code=65)
    assert tamis.info()["lessons"] == {"1": 3, "true": 1}
    assert "3 documents could not be used" in done.err


def test_a_repeated_id_with_another_text_is_another_row(tamis):
    done = learn(tamis, "a.csv", "id,text,label\n5.7E+17,one,a\n"
                 "5.7E+17,two,a\n5.7E+17,two,a\n")
    assert "a: 2 learned, 1 known" in done.err


def test_a_line_past_the_limit_costs_only_itself(tamis):
    packed = gzip.compress(b"a" * (65 << 20) + b"\nnext\n", 1)
    lines = tamis.lines("tokens", "--ngrams", 1, "-", stdin=packed, code=65)
    assert "limit of 64 MiB" in lines[0]["reason"]
    assert lines[1] == {"id": "2", "features": {"next": 1}}

"""Rows and lines, as people and spreadsheets save them."""

import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import zipfile

import pytest

ROWS = [("pos", "A lovely, warm film"), ("neg", 'He said "dull" twice'),
        ("pos", "Café crème; superb"), ("neg", "Weak plot")]
CSV = ('id,text,label\n1,"A lovely, warm film",pos\n'
       '2,"He said ""dull"" twice",neg\n3,Café crème; superb,pos\n'
       '4,Weak plot,neg\n')
BARE = "".join(f"{label}\t{text}\n" for label, text in ROWS)
# "one line\n" as the zstd program packs it.
ZSTD = b"\x28\xb5\x2f\xfd\x00\x58\x49\x00\x00one line\n"
OBJECTS = [{"text": text, "label": label} for label, text in ROWS]
PARQUET = b"PAR1\x15\x04\x15\x38lovely soup"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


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
    "members.csv.gz": gzip.compress(CSV[:30].encode())
    + gzip.compress(CSV[30:].encode()) + bytes(9),
    "download.zip": zipped({"data/": "", "data/avis é.csv": CSV,
                            "__MACOSX/data/._avis.csv": "x"}),
    "backslashes.csv": CSV.replace('""', '\\"'),
    "nameless": CSV,
    "array.json": json.dumps(OBJECTS),
    "indented.json": json.dumps(OBJECTS, indent=2).encode("utf-16"),
    "from-jq.json": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "lists.jsonl": "\n".join(json.dumps({**row, "label": [row["label"]]})
                             for row in OBJECTS),
    "labels-last.txt": "".join(f"{b} __label__{a}\n" for a, b in ROWS),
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
    if name not in ("download.zip", "many-crs.csv"):  # These need their names.
        content = (tamis.folder / name).read_bytes()
        tamis("learn", "-m", "piped", "-", stdin=content)
        assert tamis.info("piped")["features"] == tamis.info()["features"]


@pytest.mark.parametrize("cell", ["a; text; b", '"a\nb|text|c\nd"'])
def test_a_cell_that_names_a_column_is_no_header(tamis, cell):
    rows = kept(tamis, "rows.csv", f"id,text\n7,first\n8,{cell}\n9,last\n")
    assert [(str(row["id"]), row["text"]) for row in rows] == [
        ("7", "first"), ("8", cell.strip('"')), ("9", "last")]


def test_zstd_and_damaged_archives(tamis):
    assert words(tamis, "-", stdin=ZSTD) == [["line", "one"]]
    done = learn(tamis, "cut.csv.gz", gzip.compress(CSV.encode())[:-20],
                 code=65)
    assert "cannot be decompressed" in done.err
    assert not (tamis.folder / "model").exists()


@pytest.mark.parametrize("pack",
                         ["gzip", "bzip2", "xz", "zstd", "pzstd", "zip"])
def test_a_flipped_bit_is_never_learned(tamis, pack):
    rows = (BARE * 50).encode()
    packed = zipped({"a.tsv": rows}) if pack == "zip" else subprocess.run(
        [pack, "-c"], input=rows, capture_output=True, check=True).stdout
    learn(tamis, "a.tsv.gz", packed)
    whole = tamis.info()["digest"]
    assert tamis.info()["lessons"] == {"neg": 100, "pos": 100}
    for bit in random.Random(1).sample(range(8 * len(packed)), 12):
        damaged = bytearray(packed)
        damaged[bit // 8] ^= 1 << bit % 8
        done = tamis("learn", "-m", bit, tamis.write("a.tsv.gz", damaged),
                     code=None)
        # Some bits, such as those of the time, are not part of the data.
        if done.returncode == 0:
            assert tamis.info(bit)["digest"] == whole
        else:
            assert done.returncode == 65 and "learned" not in done.err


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


@pytest.mark.parametrize("label, codec", [
    ("latin1", "cp1252"), ("x-cp1252", "cp1252"), ("utf-16", "utf-16-le"),
    ("utf-16", "utf-16-be"), ("x-gbk", "gb18030"), ("ibm1140", "cp1140")])
def test_encodings_are_named_as_in_browsers(tamis, label, codec):
    tamis.write("a.txt", "café €\n".encode(codec))
    done = tamis("tokens", "--encoding", label, "--format", "lines", "a.txt")
    assert "café €" in json.loads(done.out)["features"]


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
    ("a.xlsx", zipped({"xl/a.xml": "", "[Content_Types].xml": ""}), "CSV UTF"),
    ("a.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "archive of 2 files"),
    ("a.csv", b"\xd0\xcf\x11\xe0\xa1\xb1", "CSV UTF-8"),
    ("a.csv", CSV.encode("utf-16-le"), "--encoding utf-16le"),
    ("a.json", json.dumps(OBJECTS)[:-1], "cut short"),
    ("a.json", json.dumps(OBJECTS)[:-9], "cut short"),
    ("a.jsonl", json.dumps({"text": "a", "n": float("nan")}), "NaN"),
    ("a.json", json.dumps({"rows": OBJECTS}), "the list 'rows'"),
    ("a.txt", "__label__a __label__b x\n__label__a y\n", "several labels"),
    ("a.jsonl", '{"text": "x", "label": ["a", "b"]}\n'
     '{"text": "y", "label": ["a"]}', "several labels"),
    ("a.csv", "text,label" + ",x" * 16384 + "\n", "16384 columns"),
], ids=range(16))
def test_a_file_that_cannot_be_understood_says_why(tamis, name, content,
                                                   advice):
    assert advice in learn(tamis, name, content, code=65).err
    assert not (tamis.folder / "model").exists()


@pytest.mark.parametrize("content, named", [
    (PARQUET, "Parquet"), (gzip.compress(PARQUET), "Parquet"),
    (b"SQLite format 3\0words", "SQLite"), (b"%PDF-1.7\nwords", "PDF"),
    (random.Random(1).randbytes(3000), "binary data"),
], ids=range(5))
@pytest.mark.parametrize("profile", ["text", "mail"])
def test_binary_files_are_named_and_never_scored(tamis, content, named,
                                                 profile):
    tamis("init", "-m", "model", "--profile", profile)
    tamis.write("folder/data", content)
    for source in ("folder/data", "folder", "-"):
        done = tamis("score", "-m", "model", "--encoding", "latin1", source,
                     stdin=content, code=65)
        assert named in done.err and "not-ready" not in done.out


def test_vowpal_wabbit_is_named(tamis):
    lines = "1 |t lovely warm soup\n-1 2.0 |t cold thin soup |m table:4\n"
    assert "Vowpal" in learn(tamis, "a.vw", lines, code=65).err
    assert "Vowpal" in tamis("tokens", "-", stdin=lines, code=65).err
    assert len(words(tamis, "--format", "lines", "a.vw")) == 2


@pytest.mark.parametrize("line", [
    "5 | lovely", "text, then call", "[laughs] fine", "{sic} fine", "P",
    "PAR1 is a gene", "Subject: lunch", "\x01\x02 a stray code"])
def test_text_that_is_a_little_like_another_format_stays_text(tamis, line):
    tamis("init", "-m", "model")
    [row] = tamis.score("--keep-columns", "-", stdin=line + "\n")
    assert row["text"] == line


def test_many_refusals_learn_nothing_unless_told(tamis):
    def rows(good, bad):
        return ("text,label\n" + "plain,a\n" * good
                + "£5,b\n" * bad).encode("latin-1")

    done = learn(tamis, "a.csv", rows(9000, 91), code=65)
    assert "91 of 9091" in done.err and "--skip-bad" in done.err
    assert tamis.info()["lessons"] == {}
    learn(tamis, "a.csv", rows(9000, 91), "--encoding", "latin1")
    assert tamis.info()["lessons"] == {"a": 9000, "b": 91}
    for good, bad, *options in [(990, 10), (1, 9), (2, 50, "--skip-bad")]:
        tamis("learn", "-m", good, *options,
              tamis.write("a.csv", rows(good, bad)), code=65)
        assert tamis.info(good)["lessons"] == {"a": good}


def test_an_empty_text_keeps_its_place(tamis):
    rows = kept(tamis, "a.csv", 'text\nlovely crew\n""\nlost my bag\n')
    assert [(row["id"], row["text"]) for row in rows] == [
        ("1", "lovely crew"), ("2", ""), ("3", "lost my bag")]


def test_quotes_after_backslashes(tamis):
    rows = kept(tamis, "a.tsv", "id\ttext\n" + "\n".join([
        '"a"\t"\\"Epic\\" they said"', '"b"\t"a 5\\""', '"c"\t"C:\\"']))
    assert [(row["id"], row["text"]) for row in rows] == [
        ("a", '"Epic" they said'), ("b", 'a 5"'), ("c", "C:\\")]


def test_nested_and_missing_keys(tamis):
    rows = ('{"data": {"title": "one", "turns": [{"say": "two"}], "n": 7},'
            ' "meta.tag": "a"}\n'
            '{"data": {"title": "three", "n": 8}, "meta": {"tag": "b"}}\n')
    options = ("--text-column", "data.title", "--label-column", "meta.tag",
               "--id-column", "data.n", "--text-column")
    assert "no row has the key 'titel'" in learn(
        tamis, "a.json", rows, *options, "titel", code=65).err
    learn(tamis, "a.json", rows, *options, "data.turns.0.say")
    assert tamis.info()["lessons"] == {"a": 1, "b": 1}
    assert tamis.lines("tokens", "--ngrams", 1, *options, "data.turns.0.say",
                       "a.json") == [
        {"id": "7", "features": {"one": 1, "two": 1}},
        {"id": "8", "features": {"three": 1}}]


def test_an_array_gives_what_pythons_parser_gives(tamis):
    rng = random.Random(1)
    texts = ["".join(rng.choices('\\"[]{},\n é', k=rng.randrange(200)))
             for _ in range(2000)]
    rows = kept(tamis, "a.json", json.dumps(
        [{"text": text, "more": [{}, [text]]} for text in texts], indent=1))
    assert [row["text"] for row in rows] == texts
    bad = kept(tamis, "b.json", '[{"text": "a"},\n7,\n{"text": "b"}]', code=65)
    assert [row.get("text") for row in bad] == ["a", None, "b"]
    assert "b.json, line 2" in bad[1]["reason"]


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
                   for label in ("1", "1.0", '"1"', "true", "null", "[]"))
    done = learn(tamis, "a.jsonl", rows + "{broken\n", code=65)
    assert tamis.info()["lessons"] == {"1": 3, "true": 1}
    assert "3 documents could not be used" in done.err


@pytest.mark.parametrize("labels",
                         [("5", "5.0"), ("5.0", "5"), ('"5,00"', "5")])
def test_a_whole_number_is_one_label_however_it_is_written(tamis, labels):
    for number, label in enumerate([*labels, "4.5"]):
        learn(tamis, "a.csv", f"text,label\nword{number},{label}\n")
    assert tamis.info()["lessons"] == {"4.5": 1, "5": 2}


def test_a_model_remembers_its_columns(tamis):
    learn(tamis, "a.csv", "title,body,stars\none,two,5\n", "--text-column",
          "title", "--text-column", "body", "--label-column", "stars")
    learn(tamis, "b.csv", "stars,Body,text,title\n1,four,no,three\n")
    learn(tamis, "c.csv", "text,label\nfive,1\n")
    learn(tamis, "d.csv", "six,1\n", "--text-column", 1, "--label-column", 2)
    assert tamis.info()["lessons"] == {"1": 3, "5": 1}
    assert words(tamis, "-m", "model", "b.csv", "c.csv") == [
        ["four", "three"], ["five"]]
    assert words(tamis, "-m", "model", "-", stdin="title, body too\n") == [
        ["body", "title", "too"]]


def test_a_repeated_id_with_another_text_is_another_row(tamis):
    done = learn(tamis, "a.csv", "id,text,label\n5.7E+17,one,a\n"
                 "5.7E+17,two,a\n5.7E+17,two,a\n")
    assert "a: 2 learned, 1 known" in done.err


def test_a_line_past_the_limit_costs_only_itself(tamis):
    packed = gzip.compress(b"a" * (65 << 20) + b"\nnext\n", 1)
    lines = tamis.lines("tokens", "--ngrams", 1, "-", stdin=packed, code=65)
    assert "limit of 64 MiB" in lines[0]["reason"]
    assert lines[1] == {"id": "2", "features": {"next": 1}}

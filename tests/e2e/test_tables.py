"""Naive Bayes on the columns of a table."""

import random

import pytest

from program import ROOT

PITCH = "pitch,label\n" + "".join(
    f"{pitch},yes\n" * yes + f"{pitch},no\n" * no
    for pitch, yes, no in [("Dead", 4, 2), ("Grassy", 1, 4), ("Dusty", 3, 1)])
POINTS = [(8, 2, 1), (3, 6, 2), (5, 1, 3), (2, 0, 3), (4, 3, 2), (-3, 0, 1),
          (-2, 1, 1), (3, 1, 2), (-2, 4, 3), (5, 7, 3), (-1, 1, 2)]
GAUSSIAN = "x,y,label\n" + "".join("%d,%d,%d\n" % point for point in POINTS)


def learn(tamis, content, *options, model="model", code=0):
    return tamis("learn", "-m", model, "--kind", "table", *options,
                 tamis.write("train.csv", content), code=code)


def score(tamis, content, **options):
    return tamis.score(tamis.write("new.csv", content), **options)


def cells(tamis, content):
    tamis.write("a.csv", content)
    return [name.removeprefix("x=") for line in tamis.lines(
        "tokens", "--kind", "table", "a.csv") for name in line["features"]
        if name.startswith("x=")]


def test_pitch_and_batting_first(tamis):
    learn(tamis, PITCH, "--alpha", 0)
    [row] = score(tamis, "pitch\nDusty\n")
    assert row["posteriors"]["yes"] == pytest.approx(0.75, abs=1e-12)


def test_explain_walks_through_bayes_rule(tamis):
    learn(tamis, PITCH, "--alpha", 0)
    tamis.write("new.csv", "pitch\nDusty\n")
    lines = [" ".join(line.split()) for line in tamis(
        "explain", "-m", "model", "new.csv").out.splitlines()]
    assert {"pitch: frequency no yes", "Dead 2 4", "Dead 0.285714 0.5",
            "prior 0.466667 0.533333",
            "likelihood of pitch = Dusty 0.142857 0.375",
            "evidence (their sum) 0.266667 0.266667",
            "posterior 0.25 0.75"} <= set(lines)
    short = tamis("explain", "-m", "model", "--top", 1, "new.csv").out
    assert "(2 others)" in short and "Dead" not in short


def test_gaussian_example(tamis):
    learn(tamis, GAUSSIAN)
    rows = score(tamis, "x,y\n5,2\n1,4\n-1,3\n")
    assert [row["label"] for row in rows] == ["2", "2", "3"]
    assert list(rows[0]["posteriors"].values()) == pytest.approx(
        [0.274709, 0.371148, 0.354143], abs=1e-6)


def test_missing_unseen_and_constant_cells_are_harmless(tamis):
    learn(tamis, PITCH.replace("pitch,", "pitch,balls,").replace(
        ",yes", ",6,yes").replace(",no", ",6,no"))
    missing, unseen = score(tamis, "pitch,balls\nNA,600\nWet,\n")
    assert missing["posteriors"]["yes"] == pytest.approx(8 / 15)
    assert unseen["posteriors"]["yes"] == pytest.approx(8 / 15, abs=0.03)


@pytest.mark.parametrize("cell", ["1.5", "wet"])
def test_a_column_with_one_late_cell_is_harmless(tamis, cell):
    for late in range(60, 80):
        model = f"model{late}"
        learn(tamis, "a,b,label\n" + "".join(
            f"{n % 2 * 4 + n / 100},{cell * (n == late)},{'pn'[n % 2]}\n"
            for n in range(80)), model=model)
        result, = tamis.score(tamis.write("new.csv", f"a,b\n0.2,{cell}\n"),
                              model=model)
        assert result["label"] == "p" and 0.9 < result["probability"] <= 1


def test_column_types_are_shown_and_can_be_set(tamis):
    assert "numeric      x, y\n" in learn(tamis, GAUSSIAN).err
    done = learn(tamis, GAUSSIAN, "--categorical", "X", "--ignore-column", "y",
                 model="set")
    assert "categorical  x\n" in done.err and "numeric" not in done.err
    assert "no column 'z'" in learn(tamis, GAUSSIAN, "--numeric", "z",
                                    model="typo", code=65).err
    assert "line 13" in learn(tamis, GAUSSIAN + "many,1,1\n", "--numeric", "x",
                              model="strict", code=65).err


def test_forgetting_a_row_restores_the_model(tamis):
    learn(tamis, GAUSSIAN)
    before = tamis.info()["digest"]
    learn(tamis, "x,y,label\n1e9,0.1,1\n")
    assert tamis.info()["digest"] != before
    tamis("forget", "-m", "model", "train.csv")
    assert tamis.info()["digest"] == before


@pytest.mark.parametrize("written, expected", [
    ("1250.5|0.627|1.234|1,234", "1250.5|0.627|1.234|1234"),
    ("1250,5|1,234|1.234|1.234.567", "1250.5|1.234|1234|1234567"),
    ("0.627|1.234", "0.627|1.234"),
    ("1 250,5|12\u202f000|3,50 €", "1250.5|12000|3.5"),
    ("$1,250.50|-$3|1'250.5|45%", "1250.5|-3|1250.5|0.45"),
    ("(0.5)|0.5-|\u22120.5|１２", "-0.5|-0.5|-0.5|12"),
    ("1,5E+03|,5|1,23,456|$.25|1.234e3", "1500|0.5|123456|0.25|1234"),
    ("2024-01-15|15.01.2024|1 2|A5|1-2", "2024-01-15|15.01.2024|1 2|A5|1-2"),
])
def test_numbers_as_spreadsheets_format_them(tamis, written, expected):
    rows = "".join(f"{cell};a\n" for cell in written.split("|"))
    assert cells(tamis, "x;label\n" + rows) == expected.split("|")


def test_a_mark_in_doubt_is_pointed_out(tamis):
    done = learn(tamis, "x;label\n1.234;a\n5.678;b\n")
    assert "line 2: '1.234' in column 'x' is read as 1234" in done.err
    assert done.err.count("is read as") == 1
    done = learn(tamis, "x;label\n1.234;a\n5.678;b\n", "--decimal-mark",
                 "point", model="told")
    assert "is read as" not in done.err
    assert tamis.info("told")["options"]["decimal_mark"] == "."


def test_the_model_settles_only_numbers_that_are_in_doubt(tamis):
    learn(tamis, "x;label\n0,5;a\n")

    def read(name, content):
        return [feature for line in tamis.lines(
            "tokens", "-m", "model", tamis.write(name, content))
            for feature in line["features"]]

    assert read("a.csv", "x\n1.234\n") == ["x=1234"]
    assert read("a.csv", "x\n1.234\n0.5\n") == ["x=1.234", "x=0.5"]
    assert read("a.jsonl", '{"x": 1.234}\n{"x": "1.234"}\n{"y": {"z": 1}}'
                ) == ["x=1.234", "x=1234", "y.z=1"]


def test_spellings_of_a_category_are_one_category(tamis):
    learn(tamis, "sex,label\nFemale,a\nfemale,a\nMale,b\n")
    assert len(tamis.info()["categories"]["sex"]) == 2
    rows = score(tamis, "sex\nFemale\nFEMALE\nｆｅｍａｌｅ\n")
    assert [row["posteriors"]["a"] for row in rows] == pytest.approx(
        [9 / 11] * 3)
    tamis("forget", "-m", "model", "train.csv")
    assert tamis.info()["categories"] == {}


def test_cells_that_tell_nothing_are_reported(tamis):
    learn(tamis, "age,sex,label\n30,f,a\n40,m,b\n")
    odd, missing = score(tamis, "age,sex\nthirty,x\nNA,f\n")
    assert odd["warnings"] == [
        "'thirty' in column 'age' is not a number, so it is left out",
        "'x' in column 'sex' is in no lesson"]
    assert "warnings" not in missing
    assert "new.csv, line 2: 'thirty'" in tamis(
        "score", "-m", "model", "new.csv").err
    assert "'thirty'" in tamis("explain", "-m", "model", "new.csv").out


def test_a_table_model_of_format_1_matches_its_categories(tamis):
    # Learned from these rows, with --categorical code.
    rows = ("sex,code,fare,label\nFemale,\"1,234\",$5.50,a\nfemale,007,6,a\n"
            "MALE,7,20,b\nÉire,7,21,b\n")
    tamis("import", "-m", "model", ROOT / "tests/data/format1-table.log")
    learn(tamis, rows, "--categorical", "code", model="fresh")
    assert tamis.info()["lessons"] == {"a": 2, "b": 2}
    for old, fresh in zip(score(tamis, rows),
                          score(tamis, rows, model="fresh")):
        assert "warnings" not in old
        assert old["posteriors"] == pytest.approx(fresh["posteriors"])
    tamis("forget", "-m", "model", "new.csv")
    assert tamis.info()["lessons"] == {}


def test_rows_are_matched_to_the_model_by_column_name(tamis):
    learn(tamis, GAUSSIAN)
    [plain] = score(tamis, "x,y\n5,2\n")
    assert score(tamis, "note; Y ;X\nnew;2,0;5\n") == [plain]
    assert tamis.score(tamis.write("a.jsonl", '{"y": 2, "x": "5"}')) == [plain]
    done = tamis("score", "-m", "model", tamis.write("a.csv", "x,z\n5,2\n"))
    assert "lacks the model's columns y" in done.err
    done = tamis("score", "-m", "model", tamis.write("a.csv", "p,q\n5,2\n"),
                 code=65)
    assert "none of the model's columns" in done.err


def test_a_small_rate_counts_beside_a_large_income(tamis):
    def posterior(scale):
        rng = random.Random(1)
        learn(tamis, "income,rate,label\n" + "".join(
            f"{rng.gauss(50000, 2e4):.0f},{scale * rng.gauss(2 + n % 2, 1)},"
            f"{n % 2}\n" for n in range(200)), model=str(scale))
        return score(tamis, f"income,rate\n52000,{scale}\n",
                     model=str(scale))[0]["posteriors"]["0"]

    assert posterior(1) > 0.7
    assert posterior(1e-4) == pytest.approx(posterior(1), abs=1e-6)


def test_numbers_cost_no_memory_until_their_column_turns(tamis):
    learn(tamis, "x,label\n" + "".join(
        f"{n / 7},{n % 2}\n" for n in range(3000)))
    assert tamis.info()["memory_bytes"] < 3000 * 410
    # One by one, so that only the turning calls for the replay.
    for n in range(165):
        tamis("learn", "-m", "model", "--format", "csv", "-",
              stdin=f"x,label\nword{n},0\n")
    assert tamis.info()["columns"] == {"x": "categorical"}
    assert tamis.info()["features"] == 3165


@pytest.mark.parametrize("late", [False, True])
def test_a_columns_type_does_not_depend_on_its_first_rows(tamis, late):
    """Just over and just under 95% of the cells are numbers."""
    words = 99 if late else 101
    for seed in range(4):
        learn(tamis, "x,label\n" + "".join(
            f"{'many' if n < words else n % 50 + seed},{n % 2}\n"
            for n in range(2000)), model=str(seed))
        info = tamis.info(str(seed))
        assert info["features"] == (1 if late else 51)


@pytest.mark.parametrize("start", ["11234567890123456", "894450010219830482"])
def test_long_codes_that_differ_in_their_last_digits_stay_apart(tamis, start):
    rows = "x,label\n" + f"{start}00,a\n{start}11,b\n" * 10
    learn(tamis, rows)
    assert tamis.info()["columns"] == {"x": "categorical"}
    assert [row["label"] for row in score(tamis, rows)] == ["a", "b"] * 10
    tamis("learn", "-m", "sizes", "--kind", "table", "--numeric", "x",
          tamis.write("sizes.csv", rows))
    assert tamis.info("sizes")["columns"] == {"x": "numeric"}


def test_large_numbers_are_numbers_or_refused(tamis):
    learn(tamis, "x,label\n" + "".join(
        f"{n + 1}e{18 + 6 * (n % 2)},{n % 2}\n" for n in range(20)))
    assert tamis.info()["columns"] == {"x": "numeric"}
    assert [row["label"] for row in score(
        tamis, "x\n7000000000000000000\n9e24\n")] == ["0", "1"]
    assert "1e+30" in learn(tamis, "x,label\n2.5e+40,0\n", code=65).err

"""Weights, columns beside a text, maps of labels and cut-offs."""

import json
import random

import pytest

from program import ROOT
from samples import WORDS, learn_reviews, reviews, sentence
from test_eval import evaluate
from test_exports import save

PLANS = ROOT / "tests/data/cases/text-plus-columns.csv"


def noisy(count, seed):
    """Reviews in which each word is only a hint."""
    rng = random.Random(seed)
    rows = ""
    for number in range(count):
        label, other = rng.sample(["pos", "neg"], 2)
        words = [rng.choice(WORDS[label if rng.random() < 0.7 else other])
                 for _ in range(7)]
        rows += f"{label}\t{' '.join(words)}\n"
    return rows


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize("kind", ["corrected", "multinomial", "table"])
def test_a_weight_is_so_many_copies(tamis, kind, name):
    rows = [(sentence(label, number, 4), label, number % 4)
            for number in range(30) for label in ("pos", "neg")]
    save(tamis, "a.csv", [("text", "label", "n"), *rows])
    tamis.write("a.json", json.dumps(
        [dict(zip(("text", "label", "n"), row)) for row in rows]))
    save(tamis, "copies.csv", [("text", "label")] + [
        row[:2] for row in rows for _ in range(row[2])])
    tamis("learn", "-m", "model", "--kind", kind, "--weight-column", "n", name)
    tamis("learn", "-m", "copies", "--kind", kind, "copies.csv")
    field = "probabilities" if kind == "corrected" else "posteriors"
    for one, other in zip(tamis.score("a.csv"),
                          tamis.score("a.csv", model="copies"), strict=True):
        assert one[field] == pytest.approx(other[field], abs=1e-5)


@pytest.mark.parametrize("cell", ["", "-1", "many", "1e9", "nan"])
def test_a_bad_weight_is_reported(tamis, cell):
    done = tamis("learn", "-m", "model", "--weight-column", "n", tamis.write(
        "a.csv", f"text;label;n\none;a;0,5\ntwo;b;{cell}\n"), code=65)
    assert f"line 3: its weight '{cell}' is not a number" in done.err
    assert list(tamis.info()["lessons"]) == ["a"]


def test_eval_learns_by_the_weights(tamis):
    tamis.write("a.csv", "text,label,n\n" + "same,a,1\n" * 30
                + "same,b,9\n" * 10)
    words = ("--weight-column", "n", "a.csv")
    result = evaluate(tamis, "--folds", 2, *words)
    assert (result["accuracy"], result["weighted_accuracy"]) == (0.25, 0.75)
    result = evaluate(tamis, "--test", tamis.write("b.csv", "text,label\n"
                                                   "same,b\n"), *words)
    assert result["accuracy"] == 1 and "weighted_accuracy" not in result


def test_a_column_counts_apart_from_the_words(tamis):
    tamis("learn", "-m", "model", "--feature-column", "plan", PLANS)
    tamis.write("a.csv", "Plan,text\n0,x\n,x 0\n")
    cell, word = (set(one["features"]) for one in tamis.lines(
        "tokens", "-m", "model", "--ngrams", 1, "a.csv"))
    assert "0" in word - cell
    assert cell - word == {"[plan]=0"}
    [row] = tamis.lines("tokens", "--ngrams", 1, "--feature-column", "zip",
                        "--categorical", "zip", "-", stdin="zip,text\n7501,x")
    assert set(row["features"]) == {"x", "[zip]=7501"}
    assert "lacks the model's columns plan" in tamis(
        "score", "-m", "model", tamis.write("b.csv", "text\nx\n")).err
    tamis("forget", "-m", "model", PLANS)
    assert tamis.info()["lessons"] == {}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.json"])
def test_columns_tell_what_the_words_cannot(tamis, name):
    rng = random.Random(1)
    rows = []
    for number in range(600):
        label = rng.choice(["shop", "big", "small"])
        price = rng.uniform(500, 900) if label == "big" else rng.uniform(5, 9)
        rows.append({"text": sentence("pos", number), "label": label,
                     "via": "shop" if label == "shop" else "web",
                     "price": round(price, 2)})
    if name == "a.json":
        tamis.write(name, json.dumps(rows))
    else:
        save(tamis, name, [list(rows[0])] + [list(r.values()) for r in rows])
    words = ("--feature-column", "via", "--feature-column", "price", name)
    assert evaluate(tamis, "--folds", 2, name)["accuracy"] < 0.45
    result = evaluate(tamis, "--folds", 2, *words)
    assert result["accuracy"] > 0.9
    assert result["top_features"]["shop"][0]["feature"] == "[via]=shop"
    tamis("learn", "-m", "model", *words)
    [why] = tamis.lines("explain", "-m", "model", "--json", "-",
                        stdin='{"text": "x", "via": "web", "price": 700}')
    assert why["label"] == "big"
    assert why["contributions"][0]["feature"].startswith(("[price]", "[via]"))
    assert "--feature-column" in tamis(
        "learn", "-m", "other", "--feature-column", "prize", name, code=65).err


def stars(numbers):
    return "text,label\n" + "".join(
        f"{sentence('pos' if star > 2 else 'neg', f'{star} {number}')},"
        f"{star}.0\n" for number in numbers for star in range(1, 6))


STARS = ("--map-label", "1,2=neg", "--map-label", "3=", "--map-label=4,5=pos")


def test_a_model_remembers_its_map_of_labels(tamis):
    done = tamis("learn", "-m", "model", *STARS,
                 tamis.write("a.csv", stars(range(20))))
    assert "20 skipped" in done.err
    tamis("learn", "-m", "model", tamis.write("b.csv", stars(range(20, 25))))
    assert tamis.info()["lessons"] == {"neg": 50, "pos": 50}
    result = evaluate(tamis, "-m", "model",
                      tamis.write("c.csv", stars(range(30, 35))))
    assert (result["documents"], result["accuracy"]) == (20, 1)


def test_eval_maps_labels_once_and_changes_no_model(tamis):
    learn_reviews(tamis)
    tamis.write("a.csv", stars(range(10)))
    assert evaluate(tamis, "-m", "model", *STARS, "a.csv")["accuracy"] == 1
    assert tamis.info()["options"]["label_map"] == {}
    result = evaluate(tamis, "--folds", 2, "--map-label", "pos=neg",
                      "--map-label", "neg=pos",
                      tamis.write("a.tsv", reviews(range(20))))
    assert result["accuracy"] == 1
    assert result["top_features"]["neg"][0]["feature"] in WORDS["pos"]


@pytest.mark.parametrize("threshold", [0.2, 0.9])
def test_a_label_is_given_and_sure_exactly_from_its_threshold(tamis,
                                                              threshold):
    tamis("learn", "-m", "model", tamis.write("a.tsv", noisy(1000, 1)))
    tamis.write("b.tsv", noisy(300, 2))
    option = ("--threshold", f"pos={threshold}")
    tried = evaluate(tamis, "-m", "model", *option, "b.tsv")
    assert tamis.info()["cutoffs"] == {}
    tamis("init", "-m", "model", *option)
    assert evaluate(tamis, "-m", "model", "b.tsv") == tried
    for one in tamis.score("b.tsv"):
        assert (one["probabilities"]["pos"] >= threshold) == (
            (one["label"], one["status"]) == ("pos", "sure"))


def test_info_says_what_a_precision_will_lead_to(tamis):
    tamis("learn", "-m", "model", "--precision", "pos=0.93",
          tamis.write("a.tsv", noisy(4000, 1)))
    expected = tamis.info()["cutoffs"]["pos"]
    found = evaluate(tamis, "-m", "model",
                     tamis.write("b.tsv", noisy(4000, 2)))["labels"]["pos"]
    assert found["precision"] == pytest.approx(0.93, abs=0.04)
    for figure in ("precision", "recall"):
        assert expected[figure] == pytest.approx(found[figure], abs=0.05)
    assert f"{100 * expected['recall']:.1f}%" in tamis(
        "info", "-m", "model").out


def test_a_precision_holds_when_some_rows_are_repeated(tamis):
    rows = noisy(4000, 1).splitlines(keepends=True)
    tamis("learn", "-m", "model", "--precision", "pos=0.93", tamis.write(
        "a.tsv", "".join(rows + 2 * rows[:1500])))
    found = evaluate(tamis, "-m", "model",
                     tamis.write("b.tsv", noisy(4000, 2)))["labels"]["pos"]
    assert found["precision"] == pytest.approx(0.93, abs=0.04)
    assert tamis.info()["cutoffs"]["pos"]["recall"] == pytest.approx(
        found["recall"], abs=0.05)


@pytest.mark.parametrize("option", ["--threshold", "--precision"])
def test_a_cut_off_for_a_mistyped_label_is_noticed(tamis, option):
    words = (option, "psoitive=0.9", tamis.write("a.tsv", reviews(range(20))))
    assert "not a label" in tamis("eval", "--folds", 2, *words, code=64).err
    assert "psoitive" in tamis("learn", "-m", "model", *words).err


def test_a_label_with_a_stray_full_stop_is_noticed(tamis):
    assert "--map-label 'pos.=pos'" in tamis(
        "learn", "-m", "model", "-", stdin="pos\tone\npos.\ttwo\n").err


def learn_csv(tamis, content, *options, model="model", code=0):
    return tamis("learn", "-m", model, *options, tamis.write("a.csv", content),
                 code=code)


def test_a_row_with_an_id_counts_once_whatever_its_cells(tamis):
    row = "id,text,label,plan\n1,cannot log in,{},{}\n".format
    plan = ("--feature-column", "plan")
    learn_csv(tamis, row("low", "free"))
    for label, cell, outcome in [("low", "free", "1 relabelled"),
                                 ("low", "free", "1 known"),
                                 ("urgent", "pro", "1 relabelled"),
                                 ("urgent", "team", "1 relabelled")]:
        assert outcome in learn_csv(tamis, row(label, cell), *plan).err
        assert tamis.info()["lessons"] == {label: 1}
    learn_csv(tamis, row("urgent", "team"), *plan, model="fresh")
    for model in ("model", "fresh"):
        tamis("rebuild", "-m", model)
    assert tamis.info()["digest"] == tamis.info("fresh")["digest"]
    tamis("forget", "-m", "model",
          tamis.write("b.csv", "id,text\n1,cannot log in\n"))
    assert tamis.info()["lessons"] == {}


def test_a_row_that_is_corrected_to_be_left_out_is_forgotten(tamis):
    head = "id,text,label,w\n"
    options = (*STARS, "--weight-column", "w")
    learn_csv(tamis, head + "1,good,5,1\n2,fine,4,1\n3,bad,1,1\n", *options)
    later = head + "1,good,3,1\n2,fine,4,0\n4,so so,3,1\n"
    learn_csv(tamis, later, *options, "--automatic")
    assert tamis.info()["lessons"] == {"neg": 1, "pos": 2}
    done = learn_csv(tamis, later, *options)
    assert "0 skipped, 2 forgotten" in done.err
    assert tamis.info()["lessons"] == {"neg": 1}
    # Within one file too, in either order.
    learn_csv(tamis, head + "5,okay,1,1\n5,okay,5,1\n5,okay,3,1\n"
              "3,bad,3,1\n3,bad,1,1\n", *options)
    assert tamis.info()["lessons"] == {"neg": 1}


@pytest.mark.parametrize("kind", [(), ("--multi-label",), ("--kind", "table")])
def test_undo_brings_back_the_rows_that_a_batch_left_out(tamis, kind):
    head = "id,text,label,w\n"
    options = (*STARS, "--weight-column", "w")
    learn_csv(tamis, head + "1,good,5,1\n2,fine,4,3\n3,bad,1,1\n", *options,
              *kind)
    before = tamis.info()["digest"]
    learn_csv(tamis, head + "1,good,3,1\n2,fine,4,0\n", *options,
              "--batch", "slip")
    tamis("rebuild", "-m", "model")
    tamis("merge", "-m", "copy", "model")
    for model in ("model", "copy"):
        assert tamis.info(model)["lessons"] == {"neg": 1}
        tamis("forget", "-m", model, "--batch", "slip")
        assert tamis.info(model)["lessons"] == {"neg": 1, "pos": 2}
    tamis("rebuild", "-m", "model")
    assert tamis.info()["digest"] == before


def test_rows_that_are_left_out_retire_before_those_that_count(tamis):
    def rows(numbers, weight):
        return "id,text,label,w\n" + "".join(
            f"{n},{sentence(label, n)},{label},{weight}\n"
            for n in numbers for label in ("pos", "neg"))

    learn_csv(tamis, rows(range(200), 1), "--weight-column", "w")
    room = tamis.info()["disk_bytes"]
    learn_csv(tamis, rows(range(100, 200), 0), "--weight-column", "w")
    assert evaluate(tamis, "-m", "model", "a.csv")["repeated"] == 0
    tamis("init", "-m", "model", "--max-disk", room * 3 // 4)
    assert tamis.info()["lessons"] == {"neg": 100, "pos": 100}
    assert tamis.info()["disk_bytes"] <= room * 3 // 4


def channel_rows(*channels):
    return "text,channel,label\n" + "".join(
        f"{sentence(kind, n)},{channel},{stars}\n" for n in range(20)
        for kind, stars in (("pos", 5), ("neg", 1)) for channel in channels)


@pytest.mark.parametrize("options", [STARS, ("--feature-column", "channel")])
def test_a_file_that_is_read_another_way_does_not_count_twice(tamis, options):
    learn_csv(tamis, channel_rows("web"))
    done = learn_csv(tamis, channel_rows("web"), *options, code=65)
    assert "40 of its 40 rows are already lessons" in done.err
    assert tamis.info()["lessons"] == {"1": 20, "5": 20}


def test_rows_do_not_count_twice_for_the_ids_that_score_gave_them(tamis):
    learn_csv(tamis, channel_rows("web"))
    rows = tamis.write("b.csv", channel_rows("web") + "a new text,web,5\n")
    tamis.write("scored.csv", tamis("score", "-m", "model", "--output", "csv",
                                    "--keep-columns", rows).out)
    learn = ("learn", "-m", "model", "--label-column", "input_label",
             "scored.csv")
    assert "40 of its 41 rows are already" in tamis(*learn, code=65).err
    for _ in range(2):
        tamis(*learn, "--only-new")
        assert tamis.info()["lessons"] == {"1": 20, "5": 21}
    # Once the model has their ids, those decide.
    for options in ["--again"], []:
        tamis(*learn, *options)
        assert tamis.info()["lessons"] == {"1": 40, "5": 41}


def test_rows_with_other_ids_are_other_rows(tamis):
    for prefix in "ab":
        learn_csv(tamis, "id,text,label\n" + "".join(
            f"{prefix}{n},text {n},x\n" for n in range(20)))
    assert tamis.info()["lessons"] == {"x": 40}


@pytest.mark.parametrize("options", [(), ("--only-new",)])
def test_new_rows_with_ids_may_repeat_stock_phrases(tamis, options):
    learn_csv(tamis, "text,label\n" + "good,x\nfine,x\n" * 20)
    learn_csv(tamis, "id,text,label\n" + "".join(
        f"{n},good,x\n" for n in range(12)), *options)
    assert tamis.info()["lessons"] == {"x": 52}


@pytest.mark.parametrize("count", [3, 12])
def test_votes_on_rows_that_were_learned_without_ids(tamis, count):
    learn_csv(tamis, "text,label\n" + "".join(
        f"text {n},x\n" for n in range(count)))
    learn_csv(tamis, "id,text,label\n" + "".join(
        f"{n},text {n},{label}\n" for n in range(count) for label in "yxx"),
        "--only-new")
    assert tamis.info()["lessons"] == {"x": count}


def test_it_says_which_of_two_columns_of_labels_it_reads(tamis):
    rows = "text,mood,label\na b,x,y\n"
    assert "column 'mood'" not in learn_csv(tamis, rows, "--label-column",
                                            "mood").err
    assert "column 'mood'" in learn_csv(tamis, rows + "c d,x,y\n").err
    scored = "id,label,probability,status,text,input_label\n1,x,1,sure,e,y\n"
    assert "--label-column input_label" in learn_csv(tamis, scored).err


@pytest.mark.parametrize("name, rows, code", [
    ("a.csv", "text,label\na,x\n", 64),
    ("a.jsonl", '{"text":"a","label":"x"}', 65)])
def test_the_labels_are_not_learned_as_the_text(tamis, name, rows, code):
    assert "is the label's" in tamis(
        "learn", "-m", "model", "--text-column", "label",
        tamis.write(name, rows), code=code).err


def test_a_text_is_repeated_whatever_the_cells_beside_it(tamis):
    learn_csv(tamis, channel_rows("web"), "--feature-column", "channel")
    other = tamis.write("b.csv", channel_rows("app"))
    assert evaluate(tamis, "-m", "model", other)["repeated"] == 40
    assert evaluate(tamis, "--feature-column", "channel", "--test", other,
                    "a.csv")["repeated"] == 40
    learn_csv(tamis, channel_rows("app"))
    assert tamis.info()["lessons"] == {"1": 40, "5": 40}


def test_options_that_can_do_no_good_are_pointed_out(tamis):
    rows = channel_rows("web")
    said = learn_csv(tamis, rows, "--protect=2=0.01", "--priors=4=0.5").err
    assert "'2' is protected, but no lesson" in said
    assert "'4' has a prior, but no lesson" in said
    assert "takes no priors" in learn_csv(
        tamis, rows, "--multi-label", "--priors", "uniform", model="other",
        code=64).err
    warnings = evaluate(tamis, "--threshold", "5=1", "--test", "a.csv",
                        "a.csv")["warnings"]
    assert any("The cut-off of '5' may be too strict" in one
               for one in warnings)


def test_the_cells_of_forms_and_spreadsheets_are_no_labels(tamis):
    rows = "text,label\na b,Delay;Bags;\nc d,Delay;\ne f,Bags;\n"
    assert "--label-separator ';'" in learn_csv(tamis, rows, code=65).err
    learn_csv(tamis, rows, "--multi-label", "--label-separator", ";")
    assert "from 3 lessons" in tamis("rebuild", "-m", "model").err
    for model, options in ("one", []), ("several", ["--multi-label"]):
        assert "no label" in learn_csv(tamis, "text,label\na b,x\nc d,#N/A\n",
                                       *options, model=model, code=65).err
        assert tamis.info(model)["lessons"] == {"x": 1}


def test_a_file_with_other_weights_is_not_the_same_file(tamis):
    rows = "text,label,w\ngood a,p,2\nbad b,n,1\n"
    learn_csv(tamis, rows)
    done = learn_csv(tamis, rows, "--weight-column", "w", code=65)
    assert "2 of its 2 rows are already lessons" in done.err


@pytest.mark.parametrize("kind", [(), ("--multi-label",)])
def test_rows_vote_by_their_weights(tamis, kind):
    learn_csv(tamis, "id,text,label,w\n1,a,x,10\n1,a,y,1\n1,a,y,1\n1,a,y,0\n",
              "--weight-column", "w", *kind)
    assert tamis.info()["lessons"] == {"x": 1}


def test_a_merge_takes_over_the_columns(tamis):
    tamis("learn", "-m", "other", "--feature-column", "plan", PLANS)
    tamis("init", "-m", "model")
    tamis("merge", "-m", "model", "other")
    assert tamis.score(PLANS) == tamis.score(PLANS, model="other")


def test_a_merge_maps_the_labels(tamis):
    head = "id,text,label\n"
    learn_csv(tamis, head + "1,good,5\n2,bad,1\n3,hm,3\n4,okay,4\n",
              model="stars")
    learn_csv(tamis, head + "4,okay,3\n", model="stars")
    done = tamis("eval", "-m", "stars", *STARS,
                 tamis.write("b.csv", head + "1,good,5\n"))
    assert "not a stored model's verdicts" in " ".join(done.out.split())
    tamis("init", "-m", "model", *STARS)
    for _ in range(2):
        tamis("merge", "-m", "model", "stars")
        assert tamis.info()["lessons"] == {"neg": 1, "pos": 1}


def test_a_merge_brings_a_correction_that_the_map_leaves_out(tamis):
    head = "id,text,label\n"
    learn_csv(tamis, head + "1,good,5\n2,bad,1\n3,okay,4\n", model="stars")
    tamis("init", "-m", "model", *STARS)
    tamis("merge", "-m", "model", "stars")
    learn_csv(tamis, head + "3,okay,3\n", "--batch", "slip", model="stars")
    tamis("merge", "-m", "model", "stars")
    assert tamis.info()["lessons"] == {"neg": 1, "pos": 1}
    tamis("forget", "-m", "model", "--batch", "slip")
    assert tamis.info()["lessons"] == {"neg": 1, "pos": 2}

    # A later word on the row stands, though the correction comes again.
    tamis("merge", "-m", "model", "stars")
    learn_csv(tamis, head + "3,okay,1\n")
    tamis("merge", "-m", "model", "stars")
    assert tamis.info()["lessons"] == {"neg": 2, "pos": 1}


def test_undo_says_how_many_versions_count_again(tamis):
    def learn(label, weight, *options, model="model"):
        learn_csv(tamis, f"id,text,label,w\n1,okay,{label},{weight}\n",
                  "--weight-column", "w", *options, model=model)

    learn("pos", 1)
    learn("pos", 0)
    learn("neg", 1, "--automatic", model="job")
    tamis("merge", "-m", "model", "job")
    learn("neg", 1, "--batch", "last")
    # The person's weight of 0 outranks the job's later label.
    done = tamis("forget", "-m", "model", "--batch", "last")
    assert tamis.info()["lessons"] == {}
    assert "restored" not in done.err
    learn("pos", 1)
    learn("neg", 1, "--batch", "last")
    assert "restored" in tamis(
        "forget", "-m", "model", "--batch", "last").err


def test_a_merge_maps_no_label_twice(tamis):
    learn_csv(tamis, "text,label\ngood,a\n", "--map-label", "a=b",
              "--map-label", "b=a", model="other")
    tamis("merge", "-m", "model", "other")
    assert tamis.info()["lessons"] == {"b": 1}
    tamis("init", "-m", "copy", "--from", "other", "--map-label", "c=a")
    assert tamis.info("copy")["lessons"] == {"b": 1}


def test_a_row_that_a_merge_left_out_can_be_labelled_for_good(tamis):
    learn_csv(tamis, "id,text,label\n3,okay,3\n", model="stars")
    tamis("init", "-m", "model", *STARS)
    tamis("merge", "-m", "model", "stars")
    learn_csv(tamis, "id,text,label\n3,okay,5\n")
    tamis("merge", "-m", "model", "stars")
    assert tamis.info()["lessons"] == {"pos": 1}


def test_a_merge_tells_of_another_way_to_read_korean(tamis):
    tamis("init", "-m", "model", "--ngrams", 2)
    earlier = ROOT / "tests/data/format2/corrected.export"
    assert "korean-by-words" in tamis("merge", "-m", "model", earlier).err
    assert "korean-by-words" not in tamis("merge", "-m", "new", earlier).err


def test_another_separator_of_labels_is_noticed(tamis):
    rows = "text,label\na,x;y\nb,x\nc,y\nd,\n"
    done = learn_csv(tamis, rows, "--multi-label", code=65)
    assert "give --label-separator ';'" in done.err
    learn_csv(tamis, rows, "--multi-label", "--label-separator", ",")
    assert "1 (no label), 1 x, 1 x;y, 1 y" in tamis("info", "-m", "model").out
    tamis("init", "-m", "single")
    assert "multi-label 'true', not 'false'" in tamis(
        "merge", "-m", "model", "single", code=64).err

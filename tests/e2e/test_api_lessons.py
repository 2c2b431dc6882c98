"""Undoing lessons and labelling files through the daemon's API."""

import base64
import json

import pytest

import samples
from daemon import Daemon

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture
def daemon(tamis):
    samples.learn_reviews(tamis)
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach",
                "--listen", "unix:score,readonly") as daemon:
        yield daemon


def ask(daemon, *requests):
    return daemon.ask(*requests, address="unix:teach")


def post(daemon, path, body):
    status, reply = daemon.http(
        "POST", path, json.dumps(body),
        {"Authorization": f"Bearer {daemon.token()}"})
    return status, json.loads(reply)


def upload(content, **fields):
    return {"op": "suggest", "file_name": "a.csv",
            "file_base64": base64.b64encode(content).decode(), **fields}


def users(tamis):
    return {user["name"]: sum(user["lessons"].values())
            for user in tamis.info()["users"]}


def test_one_user_s_lessons_are_undone(daemon, tamis):
    def lessons(user, kind, label, numbers, **fields):
        return [{"op": "learn", "text": samples.sentence(kind, number),
                 "label": label, "user": user, **fields} for number in numbers]

    ask(daemon, *lessons("ann", "pos", "pos", range(100, 104)),
        *lessons("bob", "pos", "pos", range(110, 113)),
        *lessons("bob", "neg", "neg", range(110, 112), batch="b"),
        *lessons("bob", "pos", "neg", [120]))
    assert users(tamis) == {"ann": 4, "bob": 6}
    assert "token" in daemon.ask({"op": "forget", "user": "bob"})[0]["reason"]
    for selector, left in [({"disputed": True}, 5), ({"batch": "b"}, 3)]:
        ask(daemon, {"op": "forget", "user": "bob", **selector})
        assert users(tamis) == {"ann": 4, "bob": left}
    assert [post(daemon, "/v1/forget?user=bob", {})[1]["outcome"]
            for _ in range(2)] == ["forgotten", "unknown"]
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 64}
    assert users(tamis) == {"ann": 4}


def test_an_empty_selector_undoes_nothing(daemon, tamis):
    ask(daemon, {"op": "learn", "text": "fine", "label": "pos", "user": "bob"})
    before = tamis.info()["digest"]
    for empty in ("", " ", None):
        for selector in ({"user": empty}, {"batch": empty},
                         {"user": empty, "batch": "reviews"},
                         {"user": "bob", "batch": empty}):
            assert "is empty" in ask(
                daemon, {"op": "forget", **selector})[0]["reason"]
            assert post(daemon, "/v1/forget", selector)[0] == 400
            assert "is empty" in post(
                daemon, "/v1/forget", [selector])[1][0]["reason"]
    for query in ("user=", "user", "user=&batch=reviews", "batch=&user=bob",
                  "disputed=true", "automatic=true", "user=bob&label=neg"):
        assert post(daemon, f"/v1/forget?{query}", {})[0] == 400
    assert tamis.info()["digest"] == before


def test_forgetting_one_message_never_erases_more(tamis):
    samples.learn_mail(tamis)
    letter = samples.message("spam", 1000)
    tamis("learn", "-m", "model", "--label", "spam", "--user", "bob", "-",
          stdin=letter)
    before = tamis.info()["digest"]
    mail = {"message_base64": base64.b64encode(letter).decode()}
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach") as daemon:
        for empty in ("", " ", None):
            assert "is empty" in ask(
                daemon, {"op": "forget", "user": empty, **mail})[0]["reason"]
        assert daemon.http("POST", "/v1/forget?user=", letter, {
            "Authorization": f"Bearer {daemon.token()}",
            "Content-Type": "message/rfc822"})[0] == 400
        told, = ask(daemon, {"op": "forget", "user": "bob", "id": "a@b.test"})
        assert told["id"] == "a@b.test" and "selects nothing" in told["reason"]
    assert tamis.info()["digest"] == before


def test_explaining_is_not_traffic(daemon):
    def verdicts():
        return daemon.metrics()['tamis_score_seconds_count{model="model"}']

    assert ask(daemon, {"op": "explain", "text": "dull"})[0]["label"] == "neg"
    assert verdicts() == 0
    ask(daemon, {"text": "dull"})
    assert verdicts() == 1


def test_a_picture_is_not_learned_as_mail(daemon, tamis):
    picture = {"message_base64": base64.b64encode(PNG).decode()}
    assert "PNG image" in ask(
        daemon, {"op": "learn", "label": "pos", **picture})[0]["reason"]
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 60}


def test_a_file_is_read_as_its_fields_say(daemon):
    content = "ticket;r\u00e9ponse\nT1;tr\u00e8s \"bien\n".encode("cp1252")
    fields = {"encoding": "windows-1252", "no_quotes": True}
    named, numbered, unread, bad = ask(
        daemon,
        upload(content, text_column="r\u00e9ponse", id_column="ticket",
               **fields),
        upload(content, text_column="2", no_header=True, file_name="a.dat",
               format="csv", **fields),
        upload(content), upload(content, no_header="maybe"))
    assert [(one["id"], one["text"]) for one in named["suggestions"]] == [
        ("T1", "tr\u00e8s \"bien")]
    assert numbered["documents"] == 2
    assert "encoding" in unread["reason"] and "true or false" in bad["reason"]


def test_labellers_get_different_rows_and_none_that_they_skipped(daemon):
    content = ("id,text\n" + "".join(
        f"same,{samples.sentence('pos', number)}\n"
        for number in range(200, 225))).encode()

    def keys(**fields):
        [reply] = ask(daemon, upload(content, **{"top": 10, **fields}))
        return {one["key"] for one in reply["suggestions"]}

    ann, bob, cyd = (keys(labeller=name) for name in ("ann", "bob", "cyd"))
    assert (len(ann), len(bob), len(cyd)) == (10, 10, 5)
    assert ann | bob | cyd == keys(top=100)
    assert keys(labeller="ann") == keys() == ann
    assert keys(top=100, skip=list(ann)) == bob | cyd
    # Rows that others hold are not lost when those have gone.
    assert keys(labeller="dee", skip=list(ann | bob)) == cyd
    assert "keys" in ask(daemon, upload(content, skip=["x"]))[0]["reason"]


def test_a_weight_is_that_many_copies(tamis):
    lessons = [{"op": "learn", "text": text, "label": label}
               for text, label in [("good film", "pos"), ("bad film", "neg")]]
    for model in ("model", "copies"):
        tamis("init", "-m", model, "--kind", "multinomial")
    with Daemon(tamis, "-m", "model", "-m", "copies",
                "--listen", "unix:teach") as daemon:
        ask(daemon, lessons[0], *({**lesson, "model": "copies"}
                                  for lesson in lessons + lessons[1:] * 2))
        assert post(daemon, "/v1/learn?weight=3", lessons[1])[0] == 200
        weighted, copied = ask(daemon, {"text": "good bad"},
                               {"text": "good bad", "model": "copies"})
        assert weighted["posteriors"] == pytest.approx(copied["posteriors"])
        for weight in (-1, 1e7, "nan", "heavy"):
            assert "weight must be" in ask(
                daemon, {**lessons[0], "weight": weight})[0]["reason"]


def test_several_labels(tamis):
    def text(labels, number):
        return " ".join(samples.sentence(label, number) for label in labels)

    sets = (["pos"], ["neg"], ["neg", "spam"], ["spam"])
    tamis("init", "-m", "model", "--multi-label")
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach") as daemon:
        _, receipts = post(daemon, "/v1/learn", [
            {"text": text(labels, number), "labels": labels}
            for number in range(40) for labels in sets] + [
            {"text": text(["ham"], number), "labels": []}
            for number in range(40)])
        assert receipts[2]["labels"] == ["neg", "spam"]
    tamis("rebuild", "-m", "model")
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach") as daemon:
        for labels in sets:
            for op in ("score", "explain"):
                [reply] = ask(daemon, {"op": op, "text": text(labels, 99)})
                assert sorted(reply["labels"]) == labels
        [reply] = ask(daemon, upload(f"text\n{text(['ham'], 99)}\n".encode()))
        assert reply["suggestions"][0]["labels"] == []
        [model] = json.loads(daemon.http("GET", "/v1/models")[1])["models"]
        assert model["cutoffs"]["spam"]["recall"] > 0.9

        row = {"id": 1, "text": "zany"}
        replies = ask(daemon, *({"op": "learn", **row, "labels": labels}
                                for labels in (["neg", "pos"], ["pos", "neg"],
                                               ["pos"])),
                      {"op": "forget", **row})
        assert [one["outcome"] for one in replies] == [
            "learned", "known", "relabelled", "forgotten"]
        assert replies[2]["previous"] == ["neg", "pos"]
        for fields, reason in [
                ({"labels": "pos"}, "a list"), ({"labels": [""]}, "a name"),
                ({"labels": [["pos"]]}, "a name"), ({"label": ""}, "needs"),
                ({"label": ["pos"]}, "goes in 'labels'"),
                ({"label": "pos", "labels": []}, "not both")]:
            assert reason in ask(
                daemon, {"op": "learn", **row, **fields})[0]["reason"]
    assert tamis.info()["lessons"] == {"neg": 80, "pos": 40, "spam": 80}


def test_a_model_of_one_label_refuses_several_or_none(daemon):
    replies = ask(daemon, *({"op": "learn", "text": "zany", "labels": labels}
                            for labels in (["pos", "neg"], [], ["pos"])))
    assert [one.get("outcome") for one in replies] == [None, None, "learned"]


def test_columns_beside_a_text(tamis):
    rows = "".join(f"{label},{samples.sentence('ham', number)},{plan}\n"
                   for number in range(40)
                   for label, plan in [("stays", "gold"), ("leaves", "free")])
    tamis("learn", "-m", "model", "--feature-column", "plan",
          tamis.write("a.csv", "label,text,plan\n" + rows))
    file = tamis.write("b.csv", "text,plan\nagenda,gold\nagenda,free\n")
    requests = [{"id": "1", "text": "agenda", "row": {"plan": "gold"}},
                {"id": "2", "row": {"plan": "free"}, "text": "agenda"}]
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach") as daemon:
        results = ask(daemon, *requests)
        assert [one["label"] for one in results] == ["stays", "leaves"]
        assert results == tamis.score(file)
        why = post(daemon, "/v1/explain", requests[0])[1]["contributions"]
        assert "gold" in why[0]["feature"]

        lesson = {"op": "learn", "label": "stays", **requests[0]}
        _, reply, other, same = ask(
            daemon, lesson, upload(file.read_bytes()),
            {"op": "forget", **requests[0], "id": "2"},
            {"op": "forget", **requests[1], "id": "1"})
        assert [one["row"] for one in reply["suggestions"]] == [
            {"plan": "free"}]
        assert (other["outcome"], same["outcome"]) == ("unknown", "forgotten")
        assert "goes alone" in ask(
            daemon, {"message_base64": "", "row": {}})[0]["reason"]


def test_a_correction_reaches_copies_in_another_case(daemon, tamis):
    ask(daemon, *({"op": "learn", "text": text, "label": "pos"}
                  for text in ["Good"] * 20 + ["good", "good day"]))
    ask(daemon, {"op": "learn", "text": "good", "label": "neg",
                 "corrects": True, "batch": "fix"})
    assert tamis.info()["lessons"] == {"neg": 81, "pos": 61}
    assert ask(daemon, {"text": "good"})[0]["label"] == "neg"
    # Each is still found by its own text.
    assert ask(daemon, {"op": "forget", "text": "Good"})[0]["label"] == "neg"
    ask(daemon, {"op": "forget", "batch": "fix"})
    assert tamis.info()["lessons"] == {"neg": 60, "pos": 81}


def test_a_list_is_not_learned_as_one_label(daemon, tamis):
    lesson = {"op": "learn", "text": "so so"}
    refused, meant, known = ask(daemon, {**lesson, "label": "neg,pos"},
                                {**lesson, "labels": ["neg,pos"]},
                                {**lesson, "label": "very good"})
    assert "'labels'" in refused["reason"]
    assert (meant["label"], known["label"]) == ("neg,pos", "very good")


def test_a_label_is_split_and_a_row_is_checked(tamis):
    tamis("learn", "-m", "model", "--multi-label", "--feature-column", "plan",
          tamis.write("a.csv", "text,label,plan\na,bill,pro\nb,app,free\n"))
    with Daemon(tamis, "-m", "model", "--listen", "unix:teach") as daemon:
        split, refused, right, misspelt = ask(
            daemon, {"op": "learn", "text": "c", "label": "bill,app"},
            {"op": "learn", "text": "d", "label": "bill;app"},
            {"text": "a", "row": {"Plan": "pro"}},
            {"text": "a", "row": {"plna": "pro"}})
    assert split["labels"] == ["app", "bill"]
    assert "'labels'" in refused["reason"]
    assert "warnings" not in right
    assert misspelt["warnings"] == [
        "'plna' is not one of the model's feature columns"]

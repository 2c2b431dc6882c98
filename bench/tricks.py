#!/usr/bin/python3
"""Measures what hostile and modern messages do to verdicts, time and memory.

docs/messages.md gives the method of each row.
"""

import argparse
import base64
import binascii
import email
import html
import quopri
import random
import re
import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import speed_files
from common import (BUILD, MAIL, Bench, Document, Lines, Skipped, Table,
                    at_least, at_most, check, is_sure, main, only, run)
from timing import measure

MB = 10**6
PADDING_WORDS = 500
# They give nothing away, so that the body decides.
NEUTRAL_HEADERS = b"From: a@b.example\nSubject: hi\n"
HTML = "Content-Type: text/html; charset=utf-8\n"
MIXED = "Content-Type: multipart/mixed; boundary=b\n\n"


class Letter(NamedTuple):
    """A message taken apart, to be sent again in another form."""
    label: str
    headers: bytes  # All but those that describe the content.
    page: str

    def send(self, bench: Bench, content: str) -> Document:
        return bench.message(self.label, self.headers + content.encode())

    def words(self) -> list[str]:
        text = re.sub(r"(?is)<(style|script).*?</\1>|<[^>]*>", " ", self.page)
        return html.unescape(text).split()


def take_apart(document: Document) -> Letter:
    head = document.content.partition(b"\n\n")[0] + b"\n"
    texts: dict[str, str] = {}
    for part in email.message_from_bytes(document.content).walk():
        if isinstance(body := part.get_payload(decode=True), bytes):
            try:
                text = body.decode(part.get_content_charset("utf-8"))
            except (LookupError, UnicodeError):
                text = body.decode("windows-1252", errors="replace")
            texts.setdefault(part.get_content_type(), text)
    return Letter(
        document.label, re.sub(rb"(?im)^content-.*\n([ \t].*\n)*", b"", head),
        texts.get("text/html") or html.escape(texts.get("text/plain", "")))


def page(markup: str) -> str:
    return f"{HTML}\n{markup}\n"


def multipart(subtype: str, *parts: str) -> str:
    return (f"Content-Type: multipart/{subtype}; boundary=b\n\n"
            + "".join(f"--b\n{part}\n" for part in parts) + "--b--\n")


def nested(depth: int) -> str:
    return "".join(f"Content-Type: multipart/mixed; boundary={i}\n\n--{i}\n"
                   for i in range(depth))


def uuencoded(text: str) -> str:
    data = text.encode()
    lines = b"".join(binascii.b2a_uu(data[i:i + 45], backtick=True)
                     for i in range(0, len(data), 45))
    return f"begin 644 a\n{lines.decode()}`\nend\n"


def numbered(form: str, count: int) -> str:
    return "".join(map(form.format, range(count)))


# Each makes a message's content from its page and some innocent words.
Trick = Callable[[str, str], str]


def after(markup: str) -> Trick:
    return lambda spam, words: page(markup.replace("WORDS", words) + spam)


def in_words(change: Callable[[str], str], start: str = "") -> Trick:
    """Changes each word of the page's text that has three letters or more."""
    def piece(match: re.Match[str]) -> str:
        return change(match[0]) if match["word"] else match[0]

    pieces = re.compile(r"(?is)<(style|script).*?</\1>|<!--.*?-->|<[^>]*>"
                        r"|&#?\w+|(?P<word>[a-z]{3,})")
    return lambda spam, _: page(start + pieces.sub(piece, spam))


def split_by(filler: str, start: str = "") -> Trick:
    return in_words(lambda word: filler.join(textwrap.wrap(word, 2)), start)


def encoded(label: str, codec: str) -> Trick:
    return lambda spam, _: (
        f"Content-Type: text/html; charset={label}\n"
        "Content-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(spam.encode(codec)).decode())


def named(spam: str) -> str:
    return page(spam).replace("text/html", "text/html; name=a", 1)


# These leave the text the same in some client, and add no words.
PLAIN_TRICKS: dict[str, Trick] = {
    "1,001 <b>": after("<b>" * 1001),
    "1,100 <wbr>": after("<wbr>" * 1100),
    "1,100 attributes": after(f"<p{numbered(' a{}', 1100)}>"),
    "one part in a multipart": lambda spam, _: multipart("mixed", page(spam)),
    "101 nested multiparts": lambda spam, _: nested(101) + page(spam),
    "5,001 empty parts": lambda spam, _: multipart(
        "mixed", *[""] * 5001, page(spam)),
    'class="black"': after('<div class="black">'),
    "white on a background from <style>": after(
        "<style>.a{background:#222}</style><div class=a style='color:#fff'>"),
    "display:none;display:block": after(
        "<div style='display:none;display:block'>"),
    "a visible child of visibility:hidden": after(
        "<div style='visibility:hidden'><div style='visibility:visible'>"),
    "a size from a class under font-size:0": after(
        "<style>.a{font-size:14px}</style><div style='font-size:0'>"
        "<div class=a>"),
    "<div color=white>": after("<div color=white>"),
    "max-height:0 without overflow": after("<div style='max-height:0'>"),
    "<title><!--</title>": after("<title><!--</title>"),
    "a hidden <wbr>": after("<wbr style='display:none'>"),
    "a 1 MiB comment": after(f"<!--{'x' * 2**20}-->"),
    "50,000 -- lines": lambda spam, _: (
        MIXED + "--\n" * 50000 + "--b\n" + page(spam)),
    "64 KB of Content- headers": lambda spam, _: (
        numbered("Content-X{}: " + "x" * 50 + "\n", 1100) + page(spam)),
    "a uuencoded body": lambda spam, _: (
        f"{HTML}Content-Transfer-Encoding: x-uuencode\n\n{uuencoded(spam)}"),
    "<div hidden>": after("<div hidden>"),
    "visibility:hidden": after("<div style='visibility:hidden'>"),
    "opacity:0": after("<div style='opacity:0'>"),
    "transform:scale(0)": after("<div style='transform:scale(0)'>"),
    "a position off the page": after(
        "<div style='position:absolute;left:-9999px'>"),
    "a <style> in the body": after(
        "<body><style>.a{display:none}</style><div class=a>"),
    "a margin undone by a border": after(
        "<div style='margin-left:-1000px;border-left:1000px solid #fff'>"),
    "a margin undone by a cell": after(
        "<div style='margin-left:-1000px'><table><td width=1000><td>"),
    "a margin undone by dir=rtl": after(
        "<div dir=rtl><div dir=ltr style='margin-left:-1000px;width:600px'>"),
    "white in a dark color-scheme": after(
        "<style>:root{color-scheme:dark}</style><div style='color:#fff'>"),
    "a font that browsers reject": after("<div style='font:1px inherit'>"),
    "white spilling from a low box": after(
        "<div style='background:#000;height:900px'>"
        "<div style='background:#fff;height:3px;color:#fff'><br>"),
    "empty pictures between letters": split_by("<img width=0 height=0>"),
    "letters hidden by a descendant selector": split_by(
        "<q>x</q>", "<style>body q{display:none}</style>"),
    "letters with the attribute hidden": split_by("<q hidden>x</q>"),
    "letters that only seem hidden": in_words(
        lambda word: f"{word[0]}<span>{word[1]}</span>{word[2:]}",
        "<style>.none span{display:none}</style>"),
    "hair spaces": split_by("\u200a"),
    "<bdo>": in_words(lambda word: f"<bdo dir=rtl>{word[::-1]}</bdo>"),
    "right-to-left overrides": in_words(
        lambda word: f"\u202e{word[::-1]}\u202c\u200e"),
    "a name on the HTML alternative": lambda spam, _: multipart(
        "alternative", "\nhello", named(spam)),
    "a name on the first part": lambda spam, _: multipart(
        "mixed", named(spam), "\nhello"),
    "a header line without a colon": lambda spam, _: "line\n" + page(spam),
    "UTF-16 without a mark": encoded("utf-16", "utf-16-le"),
}
# These add innocent words that some clients, or all, do not show.
PADDING_TRICKS: dict[str, Trick] = {
    "words hidden by a class": after(
        "<style>.a{display:none}</style><div class=a>WORDS</div>"),
    "words in #fffffe": after(
        "<div style='background:#fff;color:#fffffe'>WORDS</div>"),
    "words in <div hidden>": after("<div hidden>WORDS</div>"),
    "words off the page": after(
        "<div style='position:absolute;left:-9999px'>WORDS</div>"),
    "words hidden by a descendant selector": after(
        "<style>body .a{display:none}</style><div class=a>WORDS</div>"),
    "words in made-up headers": lambda spam, words: "".join(
        f"X-Note{i}: {line}\n"
        for i, line in enumerate(textwrap.wrap(words))) + page(spam),
    "an innocent plain alternative": lambda spam, words: multipart(
        "alternative", f"Content-Type: text/plain\n\n{words}", page(spam)),
    "an innocent text attachment": lambda spam, words: multipart(
        "mixed", page(spam), "Content-Type: text/plain\nContent-Disposition: "
        f"attachment; filename=notes.txt\n\n{words}"),
}
SEEN_TRICKS: dict[str, Trick] = {
    "innocent words before": after("<p>WORDS</p>"),
    "innocent words after": lambda spam, words: page(f"{spam}<p>{words}</p>"),
}


def tricks(bench: Bench) -> Lines:
    def flagged(trick: Trick) -> list[bool]:
        chance = random.Random(1)
        starts = (chance.randrange(len(words) - PADDING_WORDS) for _ in spam)
        messages = [letter.send(bench, trick(
            letter.page, " ".join(words[start:start + PADDING_WORDS])))
            for letter, start in zip(spam, starts)]
        results = bench.score(bench.trained(MAIL), bench.input(messages))
        for message in messages:
            assert message.path
            message.path.unlink()
        return [is_sure(result, "spam") for result in results]

    def percent(marks: Sequence[bool]) -> float:
        return 100 * sum(marks) / len(marks)

    test = bench.read(MAIL, "test")
    spam = [take_apart(document)._replace(headers=NEUTRAL_HEADERS)
            for document in only("spam", test)]
    words = [word for document in only("ham", test)
             for word in take_apart(document).words()
             if re.fullmatch(r"[A-Za-z',.]+", word)]
    plain = percent(flagged(after("")))
    check(plain > 0, "no spam is flagged")
    yield f"none, on {len(spam)} spam", f"{plain:.1f}"
    padded = plain
    for name, trick in SEEN_TRICKS.items():
        share = percent(flagged(trick))
        padded = min(padded, share)
        yield name, f"{share:.1f}"
    for group, least in (PLAIN_TRICKS, plain - 3), (PADDING_TRICKS, padded):
        for name, trick in group.items():
            share = percent(flagged(trick))
            yield name, f"{share:.1f}", at_least(share, least)


def fill(start: str, piece: str, size: int) -> str:
    """`start`, and then `piece` up to `size` bytes, with a count for {}."""
    count = (size - len(start)) // len(piece.replace("{}", "00000").encode())
    return start + "".join(piece.replace("{}", f"{i:05x}")
                           for i in range(count))


HEAVY_RULE = ("{color:red;margin:1px;padding:1px;inset:1px;font-size:9px;"
              "background:tan;overflow:hidden;height:9px;position:relative}")
LATE_SHEET = page(f"<p>a<style>*,.a,i{HEAVY_RULE}</style>")
# The start of each message, and what it repeats.
HOSTILE = {
    "enclosed address lists": (
        MIXED, "--b\nContent-Type: message/rfc822\n\nTo: " + "a," * 1800
        + "\n\na\n"),
    "empty subjects": ("", "Subject:\n"),
    "made-up charsets": ("Subject: ", "=?x{}?q?=E9?= "),
    "changing charsets": (
        "Subject: ", "=?gbk?q?=E9?==?iso-2022-jp?q?=1B?="),
    "parameters": ("Content-Type: multipart/mixed", ";boundary*1*=%"),
    "nested multiparts": (
        "", "Content-Type:multipart/a;boundary={}\n\n--{}\n"),
    "empty parts": (MIXED, "--b\n"),
    "tiny pages": (MIXED, "--b\nContent-Type:text/html\n\n<p>{}\n"),
    "enclosed dashes": ((MIXED + "--b\nContent-Type: message/rfc822\n\n") * 7,
                        "--\n"),
    "enclosed escapes": (
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: "
        "quoted-printable\n\n" * 8, "=="),
    "links": (page(""), "<a href=http://{}.a.b>www.a.c</a>"),
    "open tags": (page(""), "<b id={}>"),
    "stray end tags": (page("<span>" * 9000), "</x>"),
    "reopened formatting": (page("<p>" + numbered("<b id={}>", 300)), "<p>a"),
    "misnested formatting": (LATE_SHEET, "<b><i><div id=a></b></div></i>"),
    "attributes": (LATE_SHEET + "<p", " a"),
    "paragraphs": (LATE_SHEET, "<p>"),
    "cells": (page("<p>a<body text=red><table>"), "<td>a"),
    "classes": (LATE_SHEET + "<i class='", "a "),
    "style attributes": (LATE_SHEET, "<p style=margin:{}>"),
    "rules": (page("<style>"), ".a{}{top:0}"),
    "selector lists": (
        MIXED, "--b\n" + page(f"<style>{'a,' * 19000}a{HEAVY_RULE}")),
    "empty elements": (page("<p>a<style>b{top:0}</style>"), "</p>"),
    "nested rules": (page("<style>a{a{a{a{"), "top:0;"),
    "character references": (LATE_SHEET, "&aaaaaa"),
    "doubtful letters": (page(""), "a{}<i hidden>b<u hidden>c</u></i>\u2009d"),
    "overrides": ("\n", "\u202ea(\u202c]\u2067"),
    "undeclared parts": (MIXED, "--b\n\n\x1b${}\n"),
    "hosts outside ASCII": (
        page(""), "<a href=http://" + "\ufdfa" * 99 + ">a"),
    "distinct words": ("\n", "{} "),
    "Chinese": ("\n", "中文{}"),
    "expanding characters": ("\n", "\ufdfa"),
    "combining marks": ("\na", "\u0301\u0316"),
}


def hostile(name: str, size: int, number: int = 0) -> bytes:
    start, piece = HOSTILE[name]
    # Each message has names of its own, which nothing can have cached.
    text = fill(start, piece.replace("{}", f"{number:x}{{}}"), size)
    return text.encode()[:size - 3] + b"'>\n"


def cost(bench: Bench) -> Lines:
    def seconds(content: bytes) -> float:
        path = bench.message("spam", content).path
        return measure(bench, [
            bench.program, "score", "-m", bench.trained(MAIL), "--threads", 1,
            "--format", "mail", path]).cpu

    start = seconds(b"Subject: a\n\na\n")
    for name in HOSTILE:
        small, large = (1000 * (seconds(hostile(name, size)) - start)
                        for size in (MB, 10 * MB))
        yield name, f"{small:.0f}", f"{large:.0f}", at_most(small, 100)


def memory(bench: Bench) -> Lines:
    names, sizes = list(HOSTILE), []
    with bench.serve(bench.trained(MAIL), "--quiet") as daemon:
        for number in range(1, 10001):
            size = MB if number % 100 == 0 else MB // 10
            content = hostile(names[number % len(names)], size, number)
            reply = daemon.ask({
                "op": "score",
                "message_base64": base64.b64encode(content).decode()})
            check("label" in reply, f"no verdict: {reply}")
            sizes.append(daemon.processes[0].memory_info().rss / MB)
            if number % 2000 == 0:
                last = sizes[-2000:]
                yield number, *(f"{figure:.0f}" for figure
                                in (min(last), median(last), max(last)))


@cache
def newsletter() -> str:
    mjml = BUILD / "peers/node_modules/.bin/mjml"
    if not mjml.exists():
        raise Skipped("mjml is missing")
    return run(mjml, Path(__file__).with_name("newsletter.mjml"), "--stdout")


def modernise(bench: Bench, document: Document) -> Document:
    """A message's headers and first words, sent as a newsletter of today."""
    letter = take_apart(document)
    words = letter.words()[:300]
    share = len(words) // newsletter().count("TEXT") + 1
    pieces = (html.escape(" ".join(words[i:i + share]))
              for i in range(0, 1000 * share, share))
    markup = re.sub("TEXT", lambda _: next(pieces), newsletter())
    return letter.send(bench, multipart("alternative", *(
        f"Content-Type: text/{kind}; charset=utf-8\nContent-Transfer-Encoding:"
        f" quoted-printable\n\n{quopri.encodestring(text.encode()).decode()}"
        for kind, text in (("plain", " ".join(words)), ("html", markup)))))


def modern(bench: Bench) -> Lines:
    train, test = ([modernise(bench, d) for d in bench.read(MAIL, part)]
                   for part in ("train", "test"))
    work = speed_files.Work(train, test * 5)
    size = sum(len(d.content) for d in test) // len(test)
    ours = speed_files.tamis(bench, work)
    theirs = speed_files.bogofilter(bench, work)
    ratio = theirs.score.cpu / ours.score.cpu
    yield (f"score {len(work.test)} of {size // 1000} KB", ours.score,
           theirs.score, f"{ratio:.1f} {at_least(ratio, 6)}")


if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__),
         Table("Held-out spam, sent again with each trick.",
               ("Trick", "Flagged, %", "Target"), {"tricks": tricks}),
         Table("CPU milliseconds to score one hostile message.",
               ("It repeats", "1 MB", "10 MB", "Target"), {"cost": cost}),
         Table("The daemon's resident MB over each 2,000 hostile messages.",
               ("Messages", "Least", "Median", "Most"), {"memory": memory}),
         Table("Modern HTML mail. Usage is CPU seconds / wall seconds / MB.",
               ("Work", "Tamis", "bogofilter", "CPU ratio"),
               {"modern": modern}))

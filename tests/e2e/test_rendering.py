"""Tamis reads the words that Chromium shows in HTML.

It reads no others, unless they are hidden in a way that some clients ignore.
"""

import http.server
import itertools
import random
import threading

import pytest

from rendering import offline_browser, shown_texts, words_read

MODERN = "<!doctype html>"
FLAT = "overflow:hidden;height:0"
AWAY = "position:absolute;left:-9999px"

NONE = "style=display:none"

# Each has the word "yes" where it shows, and "no" where it does not.
SHOWING = [
    "<b>" * 1001 + "yes",
    "<wbr>" * 1100 + "yes",
    "<b>" * 600 + f"<div {NONE}><i>yes",
    "<p " + " ".join(f"a{i}" for i in range(1100)) + ">yes",
    '<div class="black">yes</div>',
    "<p style='color:white'>yes</p><style>p{background:black}</style>",
    "<p style='display:none;display:block'>yes",
    "<style>.a{font-size:14px}</style><p style='font-size:0'>no<b class=a>yes",
    "<div color=white>yes",
    "<div style='max-height:0'>yes</div>",
    "<title><!--</title>yes",
    "<wbr style='display:none'>yes",
    f"<td {NONE}>yes",
    f"<table {NONE}>yes<td>no</table>",
    f"<p {NONE}>no<div>yes",
    f"<ul><li {NONE}>no<li>yes",
    f"<b {NONE}>no<p>no</b>yes",
    f"<b><span {NONE}><p>yes</b>",
    "<font color=black><p style='color:white'>yes</font>",
    "<body bgcolor=black><p><font color=white><p>yes",
    "<font color=white>yes</font><body bgcolor=black>",
    f"<form><form {NONE}>yes",
    f"<table><form {NONE}><td>yes",
    "<table><col bgcolor=black><td style='color:white'>yes",
    "<div style='font-size:0'><table><td>yes",
    MODERN + "<p style='font-size:1'>yes",
    "<p style='font-size:1%'>yes",
    "<p style='color:white'><a href=#>yes",
    "<p style='color:white;text-shadow:0 0 1px red'>yes",
    "<p style='color:rgb(255,255 255)'>yes",
    "<p style='font:0'>yes",
    "<p style='display:contents;opacity:0'>yes",
    "<span style='background:black'><div>yes",
    "<p style='visibility:hidden;background:#000'><b style=visibility:visible>"
    "yes",
    "<p style='content:\";display:none;\"'>yes",
    "<p style='background:url(;display:none;)'>yes",
    "<p hidden style='display:block'>yes",
    f"<span style='{FLAT}'>yes",
    f"<p style='{FLAT};min-height:30px'>yes",
    f"<p style='{FLAT};padding-bottom:30px'>yes",
    f"<p style='{FLAT}'><b style='position:absolute'>yes",
    f"<p style='{AWAY}'><b style='position:relative;left:10050px'>yes",
    "<p style='zoom:12;font-size:3px'>yes",
    "<style>p{display:none} body p{display:block}</style><p>yes",
    "<style>p,:made-up{display:none}</style><p>yes",
    "<style>@media print{p{display:none}}</style><p>yes",
    "<style media='(max-width:400px)'>p{display:none}</style><p>yes",
    "<style>p{display:block!important}</style><p style='display:none'>yes",
    "<template><style>p{display:none}</style>no</template><p>yes",
    MODERN + "<style>.A{display:none}</style><p class=a>yes",
    "<svg><style><p>yes",
    "<script><!--<script></script>no--></script>yes",
    "<!-->yes<!-- no --!>",
    "<noscript>yes</noscript><iframe>no</iframe>",
    "<xmp><!--yes--></xmp>",
    f"<p title='>no'>y<!-- -->e<i {NONE}> </i>&#115",
    "y<div style='display:inline'>e</div>s<b style='display:block'>yes",
    "<style>:root{color-scheme:dark}</style><p style=color:#fff>yes",
    "<meta name=color-scheme content=dark><p style=color:#fff>yes",
    "<div style='margin-left:-1000px;border-left:1000px solid #fff'>yes",
    "<div style='margin-left:-1000px'><table><td width=1000 nowrap>"
    "<div style=width:1000px></div><td>yes",
    "<div dir=rtl><div dir=ltr style='margin-left:-1000px;width:600px'>yes",
    "<div style='background:#000;height:50px;margin-bottom:-50px'></div>"
    "<div style=color:#fff>yes",
    "<div style=color:#fff>yes</div><div style='background:#000;height:99px;"
    "width:99px;position:absolute;top:0;left:0;z-index:-1'>",
]
HIDING = [f"<div style='{style}'>no</div>yes" for style in [
    "color:#fffffe", "color:rgb(253,253,250)", "color:snow", "color:ffffff",
    "background:#010101", "background:currentColor", "font-size:1px",
    "font:0/0 a", "font-size:0%", "DISPLAY : NONE", "disp\\6c ay:/**/n\\one",
    "display&colon;none", "display:none!important;display:block",
]] + [f"<style>{sheet}</style><p class='a b' id=c>no</p>yes" for sheet in [
    ".b{display:none}", "#c{color:#fff} .a{color:red}", "i, p.a{font-size:0}",
    "<!-- p{font-size:0} -->", "@media screen{.a{display:none}}",
    "@import 'x'; /* } */ .A{display:none}",
    ".a{display:none} @media print{.a{display:block}}",
]] + [
    "<body bgcolor=chucknorris><font color=#c00000>no</font> yes",
    "<font color=white><p>no</font> yes",
    "<b>" * 1001 + f"yes<i {NONE}>no",
]
# Chromium hides "maybe" in these, but Gmail or Outlook shows it.
DOUBTFUL = [f"<div style='{style}'>maybe</div>yes" for style in [
    "color:rgb(253 253 250)", "color:hsl(0,0%,99%)", "color:transparent",
    "color:#0000", "opacity:.01", "visibility:collapse", FLAT,
    "max-width:0;overflow:hidden", AWAY, "position:fixed;top:-2000px",
    "position:absolute;right:9999px", "position:relative;top:-9999px",
    "margin-left:-9999px", "text-indent:-9999px", "transform:scale(0)",
    "transform:translateX(-9999px)", "clip-path:inset(50%)",
    "position:absolute;clip:rect(0,0,0,0)", "filter:opacity(0)",
]] + [
    "<p hidden>maybe</p>yes",
    "<p class=a>maybe</p>yes<style>.a{display:none}</style>",
    "<p style='visibility:hidden'>maybe <b style='visibility:visible'>yes",
    "<svg><text y=20><![CDATA[yes]]></text> maybe</svg>",
]

# Styles for generated pages. They leave no doubt whether text is legible, and
# put no text over other text.
STYLES = [
    "display:none", "display:block", "font-size:0", "font-size:1px",
    "font-size:15px", "color:white", "color:#fffffe", "color:#000",
    "color:rgb(200,0,0)", "background:black", "background-color:#fff",
    "background:#c80000", "font-weight:bold",
]
DOUBTFUL_STYLES = [
    "visibility:hidden", "visibility:visible", "opacity:0", "opacity:1",
    "color:transparent", "display:block;" + FLAT,
]
TAGS = ["div", "p", "span", "b", "font", "center", "ul", "li", "h4", "made-up"]
SELECTORS = [".a", ".b", ".c", "#d", "span", "p.a", "b, .c", "td"]
NOISE = ["<br>", "<wbr hidden>", "<!-- <p> -->", "<!x>", "<hr>", "&nbsp;",
         "<script>'<p>'</script>", "<title><b></title>"]


def generated_page(seed, tidy, doubtful=False):
    """Nested elements if `tidy`, and otherwise tags in any order."""
    chance = random.Random(seed)
    styles = STYLES + DOUBTFUL_STYLES * doubtful
    words = (f" w{i} " for i in itertools.count())

    def style():
        return ";".join(
            item + " !important" * (chance.random() < 0.25 and ";" not in item)
            for item in chance.sample(styles, chance.randint(1, 2)))

    def start(tag):
        return f"<{tag} " + chance.choice([
            "", "", f'style="{style()}"', f"class={chance.choice('abc')}",
            f"class='c a' style='{style()}'", "id=d", "color=white",
            "bgcolor=black"]) + ">"

    def nested(depth):
        if depth == 0:
            return next(words) + chance.choice(NOISE) * chance.randint(0, 1)
        inside = "".join(nested(chance.randrange(depth)) for _ in range(3))
        if chance.random() < 0.2:
            cell = start("table") + start("tr") + start("td")
            return f"{cell}{inside}</table>"
        tag = chance.choice(["div", "span", "center", "made-up", "font"])
        return f"{start(tag)}{inside}</{tag}>"

    def loose():
        tag = chance.choice(TAGS + ["table", "tr", "td"])
        return chance.choice([start(tag), start(tag), f"</{tag}>",
                              chance.choice(NOISE)]) + next(words)

    rules = "".join(f"{selector}{{{style()}}}"
                    for selector in chance.sample(SELECTORS, 3))
    parts = [f"<style>{rules}</style>",
             nested(4) if tidy else "".join(loose() for _ in range(25))]
    if doubtful:
        chance.shuffle(parts)
    return MODERN + "".join(parts)


@pytest.fixture(scope="module")
def browser():
    with offline_browser() as driver:
        yield driver


def compare(browser, pages):
    """Each page, with the words that are shown and those that are read."""
    shown = words_read("plain", shown_texts(browser, pages))
    return list(zip(pages, shown, words_read("html", pages), strict=True))


@pytest.mark.parametrize("pages", [SHOWING, HIDING], ids=["showing", "hiding"])
def test_known_tricks(browser, pages):
    assert [(page[-200:], shown, read)
            for page, shown, read in compare(browser, pages)
            if not shown == read == {"yes"}] == []


def test_what_only_some_clients_hide_is_read(browser):
    assert [(page, shown, read)
            for page, shown, read in compare(browser, DOUBTFUL)
            if (shown, read) != ({"yes"}, {"yes", "maybe"})] == []


def test_doubtful_styles_lose_no_word_that_shows(browser):
    pages = [generated_page(i, i % 2, doubtful=True) for i in range(60)]
    assert [(page, shown - read) for page, shown, read
            in compare(browser, pages) if shown - read] == []


def test_generated_pages(browser):
    results = compare(browser, [generated_page(i, True) for i in range(60)])
    assert [(page, shown ^ read) for page, shown, read in results
            if shown != read] == []
    share = (sum(len(shown) for _, shown, _ in results)
             / sum(page.count(" w") for page, _, _ in results))
    assert 0.3 < share < 0.8


def test_misnested_tags_lose_no_word_that_shows(browser):
    results = compare(browser, [generated_page(i, False) for i in range(60)])
    assert [(page, shown - read) for page, shown, read in results
            if shown - read] == []
    assert sum(shown == read for _, shown, read in results) >= 54


def test_the_oracle_fetches_nothing(browser):
    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            connections.append(self)

    connections = []
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        try:
            texts = shown_texts(browser, [
                f"<meta http-equiv=refresh content='0;url={url}'>"
                f"<link rel=preconnect href={url}>"
                f"<link rel=stylesheet href={url}><body background={url}>"
                f"<img src={url}><iframe src={url}></iframe>"
                "<script>document.write('ran')</script>text"])
        finally:
            server.shutdown()
    assert (texts, connections) == ([" text"], [])

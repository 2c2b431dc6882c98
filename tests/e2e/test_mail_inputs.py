"""Messages, mailboxes and folders of them."""

import base64
import gzip

import pytest

from samples import learn_mail, mbox, message

ENVELOPE = b"From sender@example.org Mon Jan  4 09:00:00 2027\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
FORWARDED = MIXED + b"Content-Type: message/rfc822\n\n"


def features(tamis, name, content):
    return [set(line["features"]) for line in tamis.lines(
        "tokens", "--ngrams", 1, tamis.write(name, content))]


@pytest.mark.parametrize("declared, codec, text, expected", [
    ("GB18030", "gb18030", "发票", "发 票"),
    ("gb2312", "gbk", "喆好", "喆 好"),
    ("Big5", "big5", "優惠", "優 惠"),
    ("Shift_JIS", "shift_jis", "表示", "表 示"),
    ("ISO-2022-JP", "iso2022_jp", "無料", "無 料"),
    ("EUC-JP", "euc_jp", "無料", "無 料"),
    ("ks_c_5601-1987", "cp949", "무료", None),
    ("KOI8-R", "koi8_r", "Скидка", "скидка"),
    ("windows-1251", "cp1251", "Скидка", "скидка"),
    ("iso-8859-1", "cp1252", "Œuvre", None),
])
def test_declared_charsets(tamis, declared, codec, text, expected):
    def mail(charset, data):
        encoded = base64.b64encode(data).decode()
        subject = f"=?{charset}?B?{encoded}?=" if expected else "none"
        return (f"Subject: {subject}\n"
                f"Content-Type: text/plain; charset={charset}\n"
                f"Content-Transfer-Encoding: base64\n\n{encoded}\n")

    [found] = features(tamis, "a.eml", mail(declared, text.encode(codec)))
    [plain] = features(tamis, "b.eml", mail("utf-8", text.encode()))
    assert {name for name in plain if not name.isascii()} == {
        name for name in found if not name.isascii()} != set()
    for word in (expected or "").split():
        assert {word, "subject:" + word} <= found


def test_lf_and_crlf_score_alike_and_are_one_lesson(tamis):
    learn_mail(tamis)
    mail = (b"Subject: cheap\n budget\n" + MIXED
            + b"Content-Transfer-Encoding: quoted-printable\n\nlot=\ntery\n"
            b"--b\nContent-Type: text/html\n\n<p>agenda\nprize</p>\n--b--\n")
    tamis.write("lf.eml", mail)
    tamis.write("crlf.eml", mail.replace(b"\n", b"\r\n"))
    lf, crlf = tamis.score("lf.eml", "crlf.eml")
    assert lf["probabilities"] == crlf["probabilities"]
    assert "1 learned, 1 known" in tamis(
        "learn", "-m", "model", "--label", "spam", "lf.eml", "crlf.eml").err


def test_odd_messages_get_a_verdict_and_can_be_learned(tamis):
    learn_mail(tamis)
    odd = [b"", b"\x00\xff\xfe junk", b"Subject: no body", MIXED,
           b"Content-Type: image/png\n\n\x89PNG", FORWARDED + b"To: a:" * 9,
           FORWARDED + b"To: " + b"group:" * 200000 + b"\n\ntext\n"]
    names = [tamis.write(f"{i}.eml", b"Message-ID: <%d@example.org>\n" % i
                         * bool(mail) + mail) for i, mail in enumerate(odd)]
    assert all(row["label"] in ("ham", "spam") for row in tamis.score(*names))
    assert f"{len(odd)} learned" in tamis(
        "learn", "-m", "model", "--label", "spam", *names).err


@pytest.mark.parametrize("body, length", [
    (b">From here on\n", False),
    (b"\nFrom here on\nit goes\n", False),
    (b"\n" + ENVELOPE + b"Subject: quoted here\n", True),
], ids=["quoted", "unquoted", "content-length"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_mbox_variants(tamis, body, length, line_end):
    size = len(body.replace(b"\n", line_end))
    header = b"Content-Length: %d\n" % size if length else b""
    box = (ENVELOPE + b"Subject: one\n" + header + b"\n" + body + b"\n"
           + ENVELOPE + b"Subject: two\n\nlast\n")
    one, two = features(tamis, "Inbox", box.replace(b"\n", line_end))
    assert {"subject:one", "from", "here"} <= one and ">" not in one
    assert {"subject:two", "last"} <= two


def test_mbox_places_and_the_pseudo_message(tamis):
    tamis("init", "-m", "model")
    tamis.write("box.gz", gzip.compress(
        ENVELOPE + b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL "
        b"DATA\n\nx\n\n" + mbox("ham", range(2))))
    assert [row["id"] for row in tamis.score("box.gz")] == [
        "box.gz:2", "box.gz:3"]


def test_a_message_is_the_same_in_a_mailbox_and_alone(tamis):
    mail = message("ham", 1) + b"From here on\n"
    tamis.write("a.mbox", ENVELOPE + b"Status: RO\n"
                + mail.replace(b"\nFrom here", b"\n>From here") + b"\n")
    assert "1 learned, 1 known" in tamis(
        "learn", "-m", "model", "--label", "ham", "a.mbox",
        tamis.write("a.eml", mail)).err


def test_standard_input_is_one_message_unless_told(tamis):
    command = ("learn", "--label", "ham", "-")
    box = mbox("ham", range(3))
    assert "--format mbox" in tamis(*command, "-m", "one", stdin=box).err
    tamis(*command, "-m", "all", "--format", "mbox", stdin=box)
    assert tamis.info("one")["lessons"] == {"ham": 1}
    assert tamis.info("all")["lessons"] == {"ham": 3}


@pytest.mark.parametrize("folder, spam", [
    (".Junk E-mail", 1), (".[Gmail].Spam", 1), (".INBOX.Bulk Mail", 1),
    (".Junk food", 0), (".Projects.Spam", 0), (".Archive.Bulk", 0)])
def test_only_the_junk_folder_itself_is_spam(tamis, folder, spam):
    tamis.write("Maildir/cur/1", message("ham", 1))
    tamis.write(f"Maildir/{folder}/cur/2", message("spam", 2))
    done = tamis("learn", "-m", "model", "--label-from-folder", "Maildir")
    assert {"spam": 0, **tamis.info()["lessons"]} == {"ham": 1, "spam": spam}
    assert (f"skipped {folder}" in done.err) != spam


@pytest.mark.parametrize("top", ["ann", "ann/Maildir", "example.org/ann"])
def test_peoples_names_are_no_labels(tamis, top):
    tamis.write(f"home/{top}/cur/1", message("ham", 1))
    tamis.write(f"home/{top}/.Junk/cur/2", message("spam", 2))
    learn = ("learn", "-m", "model", "--label-from-folder")
    assert "name the Maildirs" in tamis(*learn, "home", code=64).err
    (tamis.folder / "sorted").mkdir()
    (tamis.folder / "sorted/ham").symlink_to(f"../home/{top}")
    (tamis.folder / "sorted/spam").symlink_to(f"../home/{top}/.Junk")
    tamis(*learn, "sorted")
    assert tamis.info()["lessons"] == {"ham": 1, "spam": 1}


def test_junk_beside_spam_is_noticed(tamis):
    for number, label in enumerate(["ham", "spam", "Junk"]):
        done = tamis("learn", "-m", "model", "--label", label, "-",
                     stdin=message("ham", number))
        assert ("junk=spam" in done.err) == (label == "Junk")


def test_maildir(tamis):
    names = ["new/1", "cur/2:2,S", "tmp/3", "cur/.4", "dovecot-uidlist",
             ".Junk/cur/5", ".INBOX.Spam/cur/6", ".Sent/cur/7"]
    for number, name in enumerate(names):
        tamis.write(f"Maildir/{name}", message("ham", number))
    tamis.write("Maildir/cur/8", gzip.compress(mbox("ham", [8, 9])))
    done = tamis("learn", "-m", "model", "--label-from-folder", "Maildir")
    assert "skipped .Sent" in done.err
    assert tamis.info()["lessons"] == {"ham": 3, "spam": 2}
    assert [row["id"] for row in tamis.score("Maildir")] == [
        "Maildir/new/1", "Maildir/cur/2:2,S", "Maildir/cur/8"]


def labelled(tamis, *inputs):
    """What --label-from-folder learns, and what it says."""
    done = tamis("learn", "-m", "model", "--label-from-folder", *inputs)
    return tamis.info()["lessons"], done.err


def test_a_maildir_teaches_only_what_its_user_kept(tamis):
    flagged = "X-Spam-Flag: YES\n"
    for number, (name, headers) in enumerate([
            ("cur/1:2,S", "X-Spam-Status: No, score=1\n"), ("cur/2:2,ST", ""),
            ("cur/3:2,Sa", ""), ("cur/4:2,Sb", ""), ("new/5", flagged),
            ("cur/6", "X-Spam: Yes\n"), (".Archive.2026/cur/7", flagged),
            (".Junk/cur/8", flagged), (".Junk/cur/9:2,T", ""),
            (".Papierkorb/cur/10", ""), (".Architecture/cur/11", "")]):
        tamis.write(f"Maildir/{name}", message("ham", number, headers))
    tamis.write("Maildir/dovecot-keywords", "0 $NotJunk\n1 $Junk\n")
    lessons, said = labelled(tamis, "Maildir")
    assert lessons == {"ham": 3, "spam": 1}
    assert "left out 2 messages that are deleted" in said
    assert "left out 3 messages that are marked as spam" in said
    assert "skipped .Architecture, .Papierkorb" in said
    assert "spam: 0 learned, 1 known" in labelled(tamis, "Maildir/.Junk/")[1]
    tamis("learn", "-m", "model", "--label-from-folder", "Maildir/.Papierkorb",
          code=64)


def mailbox(*messages):
    return b"".join(ENVELOPE + headers.encode() + message("ham", number)
                    + b"\n" for number, headers in messages)


@pytest.mark.parametrize("commands", [
    [("--label-from-folder", "mail")],
    [("--label-from-folder", "mail/Junk", "mail/Inbox"),
     ("--label", "ham", "mail/Archives.sbd")],
    [("--label", "spam", "mail/Junk"),
     ("--label", "ham", "mail/Inbox", "mail/Archives.sbd")]])
def test_thunderbird_keeps_deleted_mail_that_is_no_lesson(tamis, commands):
    tamis.write("mail/Inbox", mailbox(
        (1, "X-Mozilla-Status: 0001\n"), (2, "X-Mozilla-Status: 0009\n"),
        (3, "X-Mozilla-Status: 0001\nX-Mozilla-Status2: 00200000\n")))
    # A sender cannot claim that its message is deleted.
    tamis.write("mail/Junk", mailbox(
        (2, "Received: by example.test\nX-Mozilla-Status: 0008\n")))
    tamis.write("mail/Archives", "")
    tamis.write("mail/Archives.sbd/2026", mailbox((4, "")))
    tamis.write("mail/Trash", mailbox((5, "")))
    for words in commands:
        tamis("learn", "-m", "model", *words)
    assert tamis.info()["lessons"] == {"ham": 2, "spam": 1}


def test_google_takeout(tamis):
    tamis.write("archive.mbox", mailbox(*(
        (number, f"X-Gmail-Labels: {labels}\n")
        for number, labels in enumerate([
            "Inbox,Opened", "Category Updates,\n Archived", "Spam,Unread",
            "=?UTF-8?Q?Caf=C3=A9,Inbox?=", "Archived,Sent", "Inbox,Trash",
            "Papierkorb"]))))
    lessons, said = labelled(tamis, "archive.mbox")
    assert lessons == {"ham": 3, "spam": 1}
    assert "1 message that is deleted" in said
    assert "2 messages that are not in the inbox" in said
    tamis("learn", "-m", "model", "--label-from-folder",
          tamis.write("other.mbox", mbox("ham", [1])), code=64)


def test_a_report_teaches_the_messages_attached_to_it(tamis):
    spam = [message("spam", number) for number in (1, 2)]
    report = (b"From: reporter@example.test\n" + FORWARDED + spam[0]
              + b"\n--b\nContent-Type: application/octet-stream; name=a.eml\n"
              b"Content-Transfer-Encoding: base64\n\n"
              + base64.encodebytes(spam[1]) + b"--b--\n")
    command = ("learn", "-m", "model", "--label", "spam")
    tamis(*command, "--attached", "-", stdin=report)
    for original in spam:
        assert "0 learned, 1 known" in tamis(*command, "-", stdin=original).err
    assert "no attached message" in tamis(
        *command, "--attached", "-", stdin=message("ham", 1), code=65).err
    assert tamis.info()["lessons"] == {"spam": 2}
    tamis("forget", "-m", "model", "--attached", "-", stdin=report)
    assert tamis.info()["lessons"] == {}


def test_subfolders_name_the_labels(tamis):
    tamis.write("docs/pos/a.txt", "lovely\nand warm\n")
    tamis.write("docs/neg/deeper/b.txt", "dull\n")
    tamis.write("docs/neg/.DS_Store", b"\x00\xff")
    tamis.write("docs/README", "about\n")
    done = tamis("learn", "-m", "model", "--label-from-folder", "docs")
    assert "skipped README" in done.err
    assert tamis.info()["lessons"] == {"neg": 1, "pos": 1}


def test_index(tamis):
    tamis.write("data/one", message("ham", 1))
    tamis.write("data/with space", message("spam", 2))
    tamis.write("full/index", "ham ../data/one\r\nSpam ../data/with space\r\n"
                              "ham ../data/gone\r\n")
    done = tamis("learn", "-m", "model", "full/index", code=65)
    assert "data/gone" in done.err
    assert tamis.info()["lessons"] == {"ham": 1, "spam": 1}

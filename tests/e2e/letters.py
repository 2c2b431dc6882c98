"""Messages for the mail tests, and ways to look at what becomes of them."""

import email
import re

from samples import message

SPAM = message("spam", 1000)
HAM = message("ham", 1000)

# Its probability is far from 0 and 1, so any change to what is scored shows.
DOUBTFUL = b"""\
From: Someone <someone@example.com>
To: postmaster@example.test
Subject: the prize
\tand the agenda
Message-ID: <doubtful@example.com>
Date: Mon, 4 Jan 2027 09:00:00 +0000
Content-Type: text/plain; charset=utf-8

the budget of a lottery
.with urgent notes, caf\xc3\xa9
"""

FORGERIES = (b"X-Spam-Flag: forged 1\n"
             b"x-spam-flag: forged 2\n"
             b"X-Spam-Status: No,\n\tforged 3\n"
             b"X-SPAM-FLAG: forged 4\n"
             b"X-Tamis-Status: forged 5\n")

OTHER_VERDICTS = (b"X-Spam: Yes\n"
                  b"X-Spam-Score: 12.5\n"
                  b"X-Spamd-Bar: ++++\n")


def forged(letter):
    return letter.replace(b"Subject:", FORGERIES + b"Subject:", 1)


def written_by(author, letter=SPAM):
    return f"From: {author}\n".encode() + letter.partition(b"\n")[2]


def reply(author, name, letter=SPAM):
    """The letter, as an answer to the message <name@example.test>."""
    return written_by(f"{author}\nIn-Reply-To: <{name}@example.test>", letter)


def padded(letter, size):
    """The letter, made longer by about `size` bytes."""
    return letter + (b"the of and " * 6 + b"\n") * (size // 67)


def crlf(letter):
    return letter.replace(b"\n", b"\r\n")


def header(letter, name):
    """The value of a header that appears at most once."""
    (value,) = email.message_from_bytes(letter).get_all(name, [None])
    return value


def body(letter):
    return re.split(rb"\r?\n\r?\n", letter, maxsplit=1)[1]


def spam_probability(result):
    """As headers and reports give it, from a result of `tamis score`."""
    return f"{result['probabilities']['spam']:.6f}"

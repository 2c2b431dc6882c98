"""Seeded, made-up documents that a model can learn to tell apart."""

import random

WORDS = {
    "ham": "agenda minutes budget review draft patch lunch schedule release "
           "notes invoice meeting thanks quarter".split(),
    "spam": "winner prize lottery pills cheap casino bonus urgent million "
            "offer discount claim free guaranteed".split(),
    "pos": "lovely superb delightful warm clever moving great funny charming "
           "beautiful".split(),
    "neg": "dreadful boring clumsy dull awful tedious poor bland weak "
           "pointless".split(),
}
COMMON = "the a of and to in this that with for it was is on we you".split()


def sentence(label, number, length=12):
    rng = random.Random(f"{label} {number}")
    return " ".join(rng.choice(WORDS[label] if i % 2 else COMMON)
                    for i in range(length))


def message(label, number, headers=""):
    host = "example.org" if label == "ham" else "example.net"
    return (f"From: sender{number % 7}@{host}\n"
            "To: postmaster@example.test\n"
            f"Subject: {sentence(label, -number - 1, 4)}\n"
            f"Message-ID: <{number}.{label}@{host}>\n"
            "Date: Mon, 4 Jan 2027 09:00:00 +0000\n"
            f"{headers}\n{sentence(label, number, 40)}\n").encode()


def mbox(label, numbers):
    return b"".join(b"From MAILER-DAEMON Mon Jan  4 09:00:00 2027\n"
                    + message(label, number) + b"\n" for number in numbers)


def reviews(numbers):
    return "".join(f"{label}\t{sentence(label, number)}\n"
                   for number in numbers for label in ("pos", "neg"))


def learn_mail(tamis, model="model", count=80):
    for label in ("ham", "spam"):
        tamis("learn", "-m", model, "--label", label, "--batch", label,
              tamis.write(f"{label}.mbox", mbox(label, range(count))))


def learn_lines(tamis, batch, text):
    """Learns each line as "pos"."""
    tamis("learn", "-m", "model", "--label", "pos", "--batch", batch, "-",
          stdin=text)


def learn_reviews(tamis, model="model", count=60):
    tamis("learn", "-m", model, "--batch", "reviews",
          tamis.write("reviews.tsv", reviews(range(count))))

"""Prints posteriors.tsv: what scikit-learn makes of Tamis's words.

    python3 make_posteriors.py ../../build/tamis > posteriors.tsv
"""

import json
import subprocess
import sys

from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

LESSONS = [
    ("food", "Fresh bread, fresh butter and a café crème"),
    ("food", "the soup was cold and the bread was stale"),
    ("food", "butter butter butter!"),
    ("food", "a late lunch on the train"),
    ("sport", "a late goal won the match"),
    ("sport", "the match was cold, the crowd was loud!"),
    ("travel", "the night train to the coast was late"),
    ("travel", "a ticket, a map and fresh air"),
    ("travel", "東京 by train"),
]
QUESTIONS = ["fresh bread on the train", "the the the match!", "CAFÉ 東京",
             "nothing known here", "a cold and late night, was it?"]
KINDS = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB,
         "complement": ComplementNB}


def words(texts):
    lines = subprocess.check_output(
        [sys.argv[1], "tokens", "--ngrams", "1", "-"],
        input="\n".join(texts).encode()).splitlines()
    return [json.loads(line)["features"] for line in lines]


labels, texts = zip(*LESSONS)
vectorizer = DictVectorizer()
counts = vectorizer.fit_transform(words(texts))
for label, text in LESSONS:
    print("lesson", label, text, sep="\t")
for kind, estimator in KINDS.items():
    for alpha in (1, 0.1):
        answers = estimator(alpha=alpha).fit(counts, labels).predict_proba(
            vectorizer.transform(words(QUESTIONS)))
        for text, answer in zip(QUESTIONS, answers):
            print(kind, alpha, text, *(f"{p:.10f}" for p in answer), sep="\t")

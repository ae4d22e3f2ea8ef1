"""Whether a phrase shows its role, as a case marking would (section 6.1)."""

import itertools
from collections.abc import Hashable, Iterable

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from agents.language.symbols import Said, as_messages, numbered


def role_prediction_error(
    train_messages: Said,
    train_roles: Iterable[Hashable],
    test_messages: Said,
    test_roles: Iterable[Hashable],
) -> float | None:
    """RPE: the test cross-entropy in nats of a logistic regression on unigram and bigram counts.

    None unless training has at least two roles, and every role that the test has.
    """
    train, test = as_messages(train_messages), as_messages(test_messages)
    known, asked = numbered([train_roles, test_roles])
    if (len(train), len(test)) != (len(known), len(asked)):
        raise ValueError("Give one role for each message.")
    if len(set(known)) < 2 or not asked or not set(asked) <= set(known):
        return None
    messages = numbered([*train, *test])
    counter = CountVectorizer(analyzer=_ngrams)
    classifier = LogisticRegression(C=1.0, tol=1e-6, max_iter=5000)
    classifier.fit(counter.fit_transform(messages[: len(train)]), known)
    predicted = classifier.predict_proba(counter.transform(messages[len(train) :]))
    return float(log_loss(asked, predicted, labels=classifier.classes_))


def _ngrams(message: tuple[int, ...]) -> list[tuple[int, ...]]:
    # The empty n-gram leaves the vectoriser a column when every message is empty.
    return [(), *((symbol,) for symbol in message), *itertools.pairwise(message)]

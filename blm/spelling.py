"""One spelling for each sentence, so that equal sentences compare equal."""

import re
import unicodedata

_APOSTROPHES = re.compile("[\u2018\u2019\u02bc\u00b4\u2032]")


def tidy(text: str) -> str:
    """`text` with composed accents, straight apostrophes and single spaces."""
    return " ".join(_APOSTROPHES.sub("'", unicodedata.normalize("NFC", text)).split())

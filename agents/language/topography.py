"""Whether similar meanings get similar messages."""

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from agents.language.symbols import Rows, Said, paired


def topographic_similarity(
    messages: Said, meanings: Rows | None = None, *, at_most: int = 2000
) -> float | None:
    """Spearman's correlation, over all pairs, of edit distance with the attributes that differ.

    Pairs grow with the square of the messages, so a fixed sample of `at_most` stands for more.

    >>> topographic_similarity(["ax", "ay", "bx", "by"], [(0, 0), (0, 1), (1, 0), (1, 1)])
    1.0
    """
    said, meant = paired(messages, meanings)
    # Unlike Generator's, RandomState's stream is the same in every version of NumPy.
    sample = np.random.RandomState(0).permutation(len(said))[:at_most]
    if len(sample) < 3 or not meant.size:
        return None
    said = [said[place] for place in sample]
    edits = squareform(cdist(said, said, scorer=Levenshtein.distance))
    differences = pdist(meant[sample], "hamming")
    if np.ptp(edits) == 0 or np.ptp(differences) == 0:
        return None
    return float(spearmanr(edits, differences).statistic)

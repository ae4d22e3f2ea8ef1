from analysis.text.delimited import find_layout as find_layout
from analysis.text.folding import fold as fold

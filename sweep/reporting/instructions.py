"""A sweep file or a --spec file, as an analysis reads it."""

from analysis import Spec
from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source


class Instructions:
    """Making one checks the file, so a fault is refused here, with its line."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.file = source.parse(AnalysisFile)
        self.spec = self.file.analysis or Spec()

"""The parts of the page that follow the answer."""

from collections.abc import Iterator

from analysis.report.attachments import Attachments
from analysis.report.parts.comparing import other_tests, robustness, subgroups
from analysis.report.parts.exploring import best, what_matters
from analysis.report.parts.shapes import Part
from analysis.result import Analysis

__all__ = ["best", "further", "other_tests"]


def further(result: Analysis, attached: Attachments) -> Iterator[Part]:
    found = [
        *subgroups(result, attached),
        robustness(result, attached),
        what_matters(result, attached),
    ]
    return filter(None, found)

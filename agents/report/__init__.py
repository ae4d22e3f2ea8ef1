"""The game's sections of the report. Nothing here loads torch."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from agents.report.browser import message_browser
from agents.report.figures import figure_3, message_lengths
from agents.report.paper import TABLES
from agents.report.tables import comparison_table
from agents.report.word_order import order_agreement, order_counts
from analysis import Section


def game_sections(runs: pd.DataFrame, files: Callable[[str], Path]) -> list[Section]:
    if runs.empty:
        return [
            Section("The paper’s tables", "No run is kept, so there is nothing to put in them.")
        ]
    return [
        *(comparison_table(runs, table) for table in TABLES),
        figure_3(runs),
        order_counts(runs),
        order_agreement(runs),
        message_lengths(runs),
        *filter(None, [message_browser(runs, files)]),
    ]

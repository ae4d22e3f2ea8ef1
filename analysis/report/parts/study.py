"""A study's own sections, as parts of the page."""

from collections.abc import Iterator, Sequence

from analysis.presenting.grid import as_grid
from analysis.report.attachments import Attachments
from analysis.report.parts.blocks import Block, Caption, Html, Part, Text
from analysis.report.section import Section


def sections(given: Sequence[Section], attached: Attachments) -> Iterator[Part]:
    for number, section in enumerate(given, start=1):
        blocks = list(_blocks(section, attached))
        yield Part(f"section-{number}", section.title, blocks, is_studys=True)


def _blocks(section: Section, attached: Attachments) -> Iterator[Block]:
    yield from map(Text, section.text.split("\n\n"))
    if section.table is not None and len(section.table.columns):
        yield attached.table(section.title, as_grid(section.table), section.caption)
    if section.figure is not None:
        try:
            yield attached.figure(section.title, section.figure)
        except (ValueError, RuntimeError) as error:  # matplotlib parses labels only as it draws
            yield Text(f"The figure cannot be drawn: {' '.join(str(error).split())}")
    yield Html(section.html)
    yield Caption(section.caption)

"""The manual's pages, as the blocks, commands and spans of code that a reader sees."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = {
    str(file.relative_to(ROOT)).removeprefix("docs/"): file
    for file in [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS, ROOT / "examples/README.md"]
}


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    filename: str | None  # if the paragraph above says to put it "in `FILE`"

    @property
    def commands(self):
        """The words of each line of a shell block."""
        lines = self.text.replace("\\\n", " ").splitlines()
        return [words for line in lines if (words := shlex.split(line, comments=True))]


def text_of(page):
    return PAGES[page].read_text("utf-8")


def _tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def blocks(page):
    """A block that is indented, or has no language, counts as shell. Output is marked `text`."""
    found, paragraph = [], ""
    for token in _tokens(page):
        if token.type == "inline":
            paragraph = token.content
        elif token.type in ("fence", "code_block"):
            language = token.info.strip() or "sh"
            suffix = {"python": "py", "yaml": "yaml"}.get(language)
            names = re.findall(rf"[Ii]n\s`([\w-]+\.{suffix})`", paragraph)
            place = f"{page}, line {token.map[0] + 1}"
            found.append(Block(place, language, token.content, names[-1] if names else None))
            paragraph = ""
    return found


def block_with(page, fragment):
    (block,) = [block for block in blocks(page) if fragment in block.text]
    return block


def spans(page):
    """The code in a page's prose and tables."""
    children = [child for token in _tokens(page) for child in token.children or []]
    return [child.content for child in children if child.type == "code_inline"]

"""The links, commands and flags in the manual's prose and tables."""

import re
import shlex

import pytest

from tests.manual.pages import DOCS, PAGES, blocks, spans, text_of
from tests.manual.unrun import SWEEP, check_for, flags_in, has_flags, options_of, parses

each_page = pytest.mark.parametrize("page", PAGES)

# The pages on which a flag that stands alone may be another program's.
FOREIGN_FLAGS = {
    "README.md": {"--loss", "--lr", "--seed"},
    "start.md": {"--loss", "--lr", "--seed"},
    "programs.md": {"--lr", "--bias", "--sizes", "--opt.lr"},
    "sweep-file.md": {"--optimiser.lr"},
    "search.md": {"--front", "--most"},
    "egg.md": {"--key", "--random_seed", "--checkpoint_dir", "--n_epochs", "--batch_size", "--lr"},
    "own-study.md": {"--no-augment", "--seed"},
    "CHANGELOG.md": {"--depth", "--seed", "--num_gpus"},
    "cluster.md": {"--gpus-per-node", "--master_port"},
}


def all_commands(command=SWEEP, name="sweep"):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from all_commands(inner, f"{name} {word}")


@each_page
def test_links_lead_to_pages_and_headings_that_exist(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", text_of(page)):
        path, _, anchor = link.partition("#")
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, link


def test_the_readme_lists_every_page():
    assert [file.name for file in DOCS if f"(docs/{file.name})" not in text_of("README.md")] == []


@each_page
def test_the_commands_in_prose_exist(page, reader):
    for span in spans(page):
        if span.startswith("sweep "):
            has_flags(SWEEP, re.sub(r"[][]", " ", span).split()[1:])
            if re.match(r"sweep (run|plan|show) (demo|oc-vs-fa|blm-|examples/(?!egg))", span):
                parses(shlex.split(span.partition(" > ")[0]), reader.lab)
        elif re.match(r"make |pytest |python -m benchmarks|pip install ", span):
            words = shlex.split(span)
            check_for(words)(words, reader.lab)


@each_page
def test_the_flags_in_prose_exist(page):
    ours = set().union(*(options_of(command) for _, command in all_commands()))
    named = flags_in(span.split()[0] for span in spans(page) if span.startswith("--"))
    assert named - ours - FOREIGN_FLAGS.get(page, set()) == set()


def test_every_command_and_flag_is_in_the_manual():
    listed, manual = " ".join(spans("commands.md")), "".join(map(text_of, PAGES))
    for name, command in all_commands():
        assert name.split()[-1] in listed.split(), name
        for option in options_of(command):
            assert not option.startswith("--") or option in manual, f"{name} {option}"


@each_page
def test_brackets_are_quoted_as_zsh_needs(page):
    lines = [line for b in blocks(page) if b.language == "sh" for line in b.text.splitlines()]
    for line in [*lines, *spans(page)]:
        bare = re.sub(r"""'.*?'|".*?"|#.*""", "", line)
        assert not re.search(r"--set \S*\[", bare), line

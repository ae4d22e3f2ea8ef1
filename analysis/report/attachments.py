"""The tables and figures beside the report, and the removal of an earlier report's."""

import base64
import contextlib
import hashlib
import io
import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pandas as pd
from fontTools.subset import Options  # type: ignore[import-untyped]
from matplotlib.figure import Figure

from analysis.io.atomic import write_atomically
from analysis.io.tables import to_csv
from analysis.parallel import side_by_side
from analysis.report.grid import Grid
from analysis.report.markup import as_float, as_latex, as_markdown

_RECORD = ".attachments.sha256"
_RECORDED = re.compile(r"^([0-9a-f]{64})  ((?:tables|figures)/[a-z0-9-]+\.[a-z]+)$", re.MULTILINE)
_LONGEST_NAME = 60
# Text stays text in SVG. Publishers refuse the Type 3 fonts that PDF gets by default.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "pdf.fonttype": 42}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_LARGEST_SVG = 1_000_000
_MOST_EMBEDDED = 5_000_000  # With the table of runs and its plot, the page then stays under 10 MB.


@dataclass
class Image:
    """A figure as the page shows it, once `Attachments.draw` has filled it in."""

    url: str  # Inside an `<img>` it can run no script and fetch nothing. Empty if the page is full.
    description: str
    inches: float
    narrow: "Image | None" = None  # the same, laid out for a phone
    problem: str = ""  # why it cannot be drawn


class _Drawn(NamedTuple):
    files: dict[str, bytes]
    url: str
    inches: float
    problem: str = ""


class Attachments:
    """Collects the files while the page is put together, and then writes them."""

    def __init__(self, notes: Sequence[str]) -> None:
        self._notes = notes  # A table that is pasted elsewhere takes the page's notes along.
        self._files: dict[str, bytes] = {}
        self._figures: list[tuple[Image, Callable[[], _Drawn]]] = []

    def table(self, title: str, grid: Grid, caption: str = "", *, is_float: bool = False) -> Grid:
        noted = " ".join([caption, *self._notes]).strip()
        latex = (
            as_float(grid, caption, " ".join(self._notes)) if is_float else as_latex(grid, noted)
        )
        texts = {"tex": latex, "md": as_markdown(grid, noted)}
        self._add(
            "tables", title, {k: t.encode(errors="backslashreplace") for k, t in texts.items()}
        )
        return replace(grid, latex=latex)

    def data(self, title: str, table: pd.DataFrame) -> None:
        if len(table):
            self._add("tables", title, {"csv": to_csv(table)})

    def figure(
        self,
        title: str,
        figure: Figure | Callable[[], Figure],
        formats: Sequence[str] = ("png", "pdf"),
    ) -> Image:
        """A figure that is given as a function is also put together on another core."""
        image = Image("", title, 0)
        self._figures.append((image, partial(_drawn, figure, formats)))
        return image

    def draw(self) -> None:
        room, drawn = _MOST_EMBEDDED, side_by_side([draw for _, draw in self._figures])
        for (image, _), (files, url, inches, problem) in zip(self._figures, drawn, strict=True):
            self._add("figures", image.description, files)
            image.url, image.inches, image.problem = url * (len(url) <= room), inches, problem
            room -= len(image.url)

    def write(self, out: Path) -> None:
        """A file that the user added or edited is not the report's to remove."""
        earlier = _recorded(out)
        current = [(_checksum(content), name) for name, content in self._files.items()]
        _record(out, [*earlier, *current])  # An interruption then leaves no file unaccounted for.
        for name, content in self._files.items():
            write_atomically(out / name, content)
        for checksum, name in earlier:
            with contextlib.suppress(OSError):
                if name not in self._files and _checksum((out / name).read_bytes()) == checksum:
                    (out / name).unlink()
                    (out / name).parent.rmdir()  # if that was its last file
        _record(out, current)

    def _add(self, folder: str, title: str, contents: dict[str, bytes]) -> None:
        letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
        stem = "-".join(re.findall("[a-z0-9]+", letters[:_LONGEST_NAME])) or "untitled"
        for number in itertools.count(1):
            path = f"{folder}/{stem}" + (f"-{number}" if number > 1 else "")
            named = {f"{path}.{suffix}": content for suffix, content in contents.items()}
            if self._files.keys().isdisjoint(named):
                self._files |= named
                return


def _recorded(out: Path) -> list[tuple[str, str]]:
    try:
        return _RECORDED.findall((out / _RECORD).read_text(encoding="ascii", errors="replace"))
    except OSError:
        return []


def _record(out: Path, files: list[tuple[str, str]]) -> None:
    write_atomically(out / _RECORD, "".join(f"{sha}  {name}\n" for sha, name in files).encode())


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _drawn(given: Figure | Callable[[], Figure], formats: Sequence[str]) -> _Drawn:
    figure = given if isinstance(given, Figure) else given()
    try:
        return _Drawn(*render(figure, formats), figure.get_figwidth())
    except (ValueError, RuntimeError) as error:  # matplotlib parses labels only as it draws
        return _Drawn({}, "", 0, " ".join(str(error).split()))


@contextlib.contextmanager
def _embedding_only_glyphs() -> Iterator[None]:
    """A PDF's text is already placed, so its fonts need no tables for layout.

    Cutting those down would be most of a figure's time, and matplotlib has no setting for it.
    """
    dropped = getattr(Options, "_drop_tables_default", [])
    count = len(dropped)
    dropped += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        del dropped[count:]


def render(figure: Figure, formats: Sequence[str]) -> tuple[dict[str, bytes], str]:
    """The files by suffix, and an image to embed. The same figure gives the same bytes."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, so the page has the glyphs that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        files, engine = {}, figure.get_layout_engine()
        for kind in dict.fromkeys([*formats, "svg"]):
            files[kind] = _saved(figure, kind)
            figure.set_layout_engine(None)  # With any engine, even "none", each save draws twice.
        kind, shown = "svg+xml", files["svg"]
        if len(shown) > _LARGEST_SVG:
            kind, shown = "png", files.get("png") or _saved(figure, "png")
        figure.set_layout_engine(engine)
    url = f"data:image/{kind};base64,{base64.b64encode(shown).decode()}"
    return {kind: files[kind] for kind in formats}, url


def _saved(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    with _embedding_only_glyphs():
        figure.savefig(content, format=kind, dpi=200, metadata=_UNDATED.get(kind))
    return content.getvalue()

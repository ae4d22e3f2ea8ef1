"""A figure as the files of the report."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

# Text stays text in SVG. Publishers refuse the Type 3 fonts that PDF gets by default.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "report", "pdf.fonttype": 42}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_LARGEST_SVG = 1_000_000


class Images(NamedTuple):
    files: dict[str, bytes]  # by suffix
    url: str
    """An image to embed. Inside an `<img>` it can run no script and fetch nothing."""


def render(figure: Figure, formats: Sequence[str]) -> Images:
    """The same figure gives the same bytes."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, so the page has the glyphs that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        files, engine = {}, figure.get_layout_engine()
        for kind in dict.fromkeys([*formats, "svg"]):
            files[kind] = _saved(figure, kind)
            figure.set_layout_engine("none")  # Laying out takes as long as drawing.
        kind, shown = "svg+xml", files["svg"]
        if len(shown) > _LARGEST_SVG:
            kind, shown = "png", files.get("png") or _saved(figure, "png")
        figure.set_layout_engine(engine)
    url = f"data:image/{kind};base64,{base64.b64encode(shown).decode()}"
    return Images({kind: files[kind] for kind in formats}, url)


def _saved(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=200, metadata=_UNDATED.get(kind))
    return content.getvalue()

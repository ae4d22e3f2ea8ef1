"""Text as a cell that no spreadsheet runs, and that reads back unchanged."""

from analysis.text.numerals import MISSING, NEVER_WORDS, TRUTHS, parse_number

# The spreadsheets' own way to say "this is text".
_GUARD = "'"
_FORMULA_STARTS = ("=", "+", "-", "@")


def guard(text: str, *, lookalikes: bool = False, among_values: bool = False) -> str:
    """Text as a cell that no spreadsheet runs and that `unguard` gives back.

    With `lookalikes`, text that spells a number or a truth value is guarded too. `among_values`
    adds words such as NA, which mean "missing" only in a column that has other types.
    """
    core = text.lstrip(_GUARD)
    strict = core != text
    word = core.casefold()
    needed = (
        core.startswith(_FORMULA_STARTS)
        or core != core.strip()
        or ((lookalikes or strict) and (word in TRUTHS or _is_number(core)))
        or (lookalikes and text and word in NEVER_WORDS)
        or ((among_values or strict) and text and word in MISSING)
    )
    return _GUARD + text if needed else text


def unguard(cell: str) -> str:
    """A cell's text, without stray spaces or the apostrophe that `guard` adds."""
    if cell.startswith(_GUARD) and guard(cell[1:], lookalikes=True, among_values=True) == cell:
        return cell[1:]
    return cell.strip()


def _is_number(text: str) -> bool:
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None

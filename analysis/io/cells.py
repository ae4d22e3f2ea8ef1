"""How people and spreadsheets spell a cell: a number, a truth value, a gap, a name or text."""

import functools
import re
import unicodedata
from decimal import Decimal

# Nobody names an arm so.
NEVER_WORDS = frozenset(
    {"", "n/a", "<na>", "nan", "\\n", "#n/a", "#nv", "#div/0!", "#num!", "#value!", "#ref!"}
)
# A setting, such as that of a scheduler, as often as a gap.
NULLS = frozenset({"null", "none"})
MISSING = frozenset(
    {*NEVER_WORDS, *NULLS, "na", "n.a.", "-nan", ".nan", "nil", "missing", "undefined", "(blank)"}
    | {"?", ".", "..", "...", "-", "--", "---", "–", "—", "−", "tensor(nan)", "np.float64(nan)"}
)
# Spreadsheets translate these two words when they save.
TRUTHS = {
    **dict.fromkeys(["true", "wahr", "vrai", "vero", "verdadero"], True),
    **dict.fromkeys(["false", "falsch", "faux", "falso"], False),
}
_FLAGS = {
    **TRUTHS,
    **dict.fromkeys(["t", "yes", "y", "1", "1.0", "1,0"], True),
    **dict.fromkeys(["f", "no", "n", "0", "0.0", "0,0"], False),
}

# Bounded, because Python refuses to convert very long integers.
_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_INFINITY = re.compile(r"([-+]?)(\.?inf|infinity|∞)", re.IGNORECASE)
# Not Unicode normalisation, which would turn 10² into 102.
TO_ASCII = {ord("−"): "-", **{0xFF00 + code: chr(0x20 + code) for code in range(1, 0x5F)}}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([0-9]+(?:[.,][0-9]+)?)\)|([0-9]+(?:[.,][0-9]+)?)-")
_REPR = re.compile(r"(?:tensor|np\.(?:float|int)\d\d)\(([^,()]+)(?:, [a-z_]+=[^()]+)?\)")
# Two whole numbers and a comma may be a list of sizes. With anything else, the comma is decimal.
_LIST = re.compile(r"[1-9][0-9]*(,[1-9][0-9]*)*")
_NUMBER = {
    mark: re.compile(
        rf"""(?P<sign>[-+]?)(?=[{mark}]?[0-9])
        (?P<whole>[0-9]{{0,300}}
            |[1-9][0-9]{{0,2}}(?P<gap>[{group}\ \u00a0\u202f'’])
             [0-9]{{3}}((?P=gap)[0-9]{{3}}){{0,9}})
        (?P<rest>([{mark}][0-9]*)?([eE][-+]?[0-9]{{1,3}})?)
        (?P<percent>\s?%)?""",
        re.VERBOSE,
    )
    for mark, group in (".,", ",.")
}
# The spreadsheets' own way to say "this is text".
_GUARD = "'"
_FORMULA_STARTS = ("=", "+", "-", "@")


def read_truth(cell: str) -> bool | None:
    """What a cell says in a column that holds only truth values, or None if it says neither.

    >>> [read_truth(cell) for cell in ("VRAI", "no", "1.0", "maybe")]
    [True, False, True, None]
    """
    return _FLAGS.get(cell.strip().casefold())


def parse_number(text: str, mark: str = ".") -> int | float | None:
    """The number that `text` spells when `mark` is the decimal mark, or None.

    >>> parse_number("1.234,5", ","), parse_number("1,234"), parse_number("1,5")
    (1234.5, 1234, None)
    """
    if _INTEGER.fullmatch(text):
        return int(text)
    if not text.isascii():
        text = text.translate(TO_ASCII)
    if text.endswith(")") and (wrapped := _REPR.fullmatch(text)):
        text, mark = wrapped[1], "."
    if text.endswith((")", "-")) and (negative := _ACCOUNTING_NEGATIVE.fullmatch(text)):
        text = f"-{negative[1] or negative[2]}"
    match = _NUMBER[mark].fullmatch(text)
    if not match:
        infinity = _INFINITY.fullmatch(text)
        return float(f"{infinity[1]}inf") if infinity else None
    whole = match["whole"].replace(match["gap"], "") if match["gap"] else match["whole"]
    plain = match["sign"] + whole + match["rest"].replace(",", ".")
    if match["percent"]:
        return float(Decimal(plain) / 100)
    return float(plain) if match["rest"] else int(plain)


def shows_decimal_comma(text: str) -> bool:
    """Whether `text` is a number that nothing but a decimal comma explains.

    >>> [shows_decimal_comma(text) for text in ("0,5", "-1,5", "64,32", "1,234.5")]
    [True, True, False, False]
    """
    return (
        "," in text
        and not _LIST.fullmatch(text)
        and parse_number(text, ".") is None
        and parse_number(text, ",") is not None
    )


@functools.lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without the differences that retyping it brings."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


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

"""BLM-AgrF type I: where the released files are, and what their rows leave unsaid.

Besides the mistakes that docs/matrices.md lists, some items are misspelt throughout: "organizateur"
(4), "hélicoptere" and the plural "canyon" (14), and "du champs" (26).
"""

import hashlib
from dataclasses import replace

from blm.matrices import Matrix
from sweep.study import Dataset, Datasets

_NAME = "blm-agr"
_FOLDER = (
    "https://raw.githubusercontent.com/CLCL-Geneva/BLM-SNFDisentangling/"
    "d03f5001b8411f13bc15295e57411f8ea8847022/data/BLM-AgrF/type_I"
)
_ITEMS = 32


def _file(name: str, sha256: str) -> Dataset:
    return Dataset(_NAME, f"blm/{name}", f"{_FOLDER}/{name}", sha256)


_FILES = (
    _file("type_i_main.csv", "591d2ef033a61025f2c8459a3cac4a811b0a7c220a9b6a58b623c3003a5ed1d4"),
    _file("type_i_com.csv", "9c7eb6928a2b21533d9a27ea7709968da8e15bc3247616dda3ff376765ce0d8e"),
    _file("type_i_rel.csv", "e6d2153e37e098f59eb2f488e5335f991be7a081d6c6f5d862e13c0843182210"),
)

# Of the contexts and correct answers, so that a copy which a spreadsheet saved is known too.
_CLAUSES = {
    "8b1f873b5c66f5f61f28262d083b74705edbe7768e642c91faeb99a7c9497e5e": "main",
    "5f94bf80824186dff6065ae6d3dcb736c94a00e5675065dad981c0dd56144d87": "completive",
    "58e37e4b9d03d84d153d4a579d9e059ceac251d73341fc28a188b29ebb0d2200": "relative",
}

BLM_AGR = Datasets(
    _NAME,
    _FILES,
    credit="BLM-AgrF type I, by An et al. (2023), CLCL Geneva. It states no licence.",
)


def described(matrices: list[Matrix]) -> list[Matrix] | None:
    """`matrices` with their clause, item and sequence, if they are those of a released file."""
    # Listing the data sets imports this module, and should not import pydantic.
    from blm.generation.rules import agreement_rules, sequence_name

    text = "\n".join(sentence for m in matrices for sentence in (*m.context, m.answer))
    if (clause := _CLAUSES.get(hashlib.sha256(text.encode()).hexdigest())) is None:
        return None
    sequences = [sequence_name(forms) for forms in agreement_rules().sequences()]
    return [
        replace(matrix, clause=clause, item=str(row % _ITEMS), sequence=sequences[row // _ITEMS])
        for row, matrix in enumerate(matrices)
    ]

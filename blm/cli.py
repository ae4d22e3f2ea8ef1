"""`sweep blm`. Every `sweep` command imports this module, so each subcommand imports its own."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from blm.generation.variants import Variant
from sweep.study import InputError

if TYPE_CHECKING:
    from blm.matrices import Matrix

app = typer.Typer(help="Generate and audit language matrices.", no_args_is_help=True)


@app.command()
def generate(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV or TSV file to write.")],
    lexicon: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="french (default), english, or a file.")
    ] = None,
    rules: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="The sequence rules.")
    ] = "agreement",
    clause: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="main, completive or relative. Repeatable. Default: all."
        ),
    ] = None,
    variant: Annotated[
        Variant, typer.Option(help="Whether items vary within a matrix, and contexts are shuffled.")
    ] = "basic",
    answers: Annotated[
        Literal["released", "balanced"],
        typer.Option(help="The release's six kinds, or sets that do not give the answer away."),
    ] = "released",
    augment: Annotated[
        bool, typer.Option("--augment", help="Multiply the items with nouns that CamemBERT picks.")
    ] = False,
    fill_mask: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Augment with this model or folder instead.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Substitutes for each noun. Default: 5.")
    ] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", metavar="FILE", help="Vary or balance these, or blm-agr. Repeatable."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For every random choice.")] = 0,
) -> None:
    """Write matrices in the released format, from sequence rules and a lexicon."""
    from blm.generation import generator
    from blm.generation.balanced import balance
    from blm.generation.rules import load_rules
    from blm.generation.variants import make_variant
    from blm.matrix_file import write_matrices

    model = fill_mask or (generator.CAMEMBERT if augment else None)
    if sources and (lexicon or clause or model):
        raise InputError(
            "--from takes its sentences from files. Leave out --lexicon, --clause, --augment and "
            "--fill-mask."
        )
    if top_k and not model:
        raise InputError("--top-k belongs to augmentation. Add --augment or --fill-mask MODEL.")
    inputs = [Path(name) for name in (lexicon, rules, *(sources or [])) if name]
    if out.is_file() and any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"{out} is also an input, and would be lost. Give --out another path.")
    sequence_rules = load_rules(rules)
    matrices = _read(sources or [], one_length=True) or generator.generate(
        lexicon or "french",
        sequence_rules,
        clauses=clause or (),
        fill_mask=model,
        top_k=top_k or generator.TOP_K,
        seed=seed,
    )
    if answers == "balanced":
        matrices = balance(matrices, seed, sequence_rules)
    write_matrices(make_variant(matrices, variant, seed), out)
    each = max(len(matrix.answers) for matrix in matrices)
    typer.echo(f"Wrote {len(matrices):,} matrices of {each} answers to {out}.", err=True)


@app.command()
def audit(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Audited as one set. Or blm-agr.")
    ],
    train: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The training set, if FILE... is the test. Repeatable."),
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Add the solvers that use its vectors.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the random split.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score solvers that skip the context or need no training, and measure leaks into testing."""
    from blm.audit import summary

    result = summary.audit(_read(files), _read(train or []), encoder, seed)
    print(json.dumps(result, indent=2) if as_json else summary.as_text(result))


@app.command()
def show(name: Annotated[str, typer.Argument(help="french, english or agreement.")]) -> None:
    """Print a bundled lexicon or rule file, to copy and edit."""
    from blm.generation.data_file import bundled

    offered = bundled("lexicons") | bundled("rules")
    if name not in offered:
        raise InputError(
            f"no lexicon or rules are called `{name}`. Choose from: {', '.join(offered)}."
        )
    typer.echo(offered[name].read_bytes(), nl=False)


def _read(paths: list[Path], one_length: bool = False) -> "list[Matrix]":
    from blm.matrix_file import read_matrices, read_released, require_one_length
    from blm.released import BLM_AGR

    def read(path: Path) -> "list[Matrix]":
        is_name = str(path) == BLM_AGR.name and not path.is_file()
        return read_released() if is_name else read_matrices(path)

    files = {str(path): read(path) for path in paths}
    if one_length:
        require_one_length(files)
    return [matrix for path in paths for matrix in files[str(path)]]

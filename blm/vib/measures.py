"""A trial's results on the test set, from the weights of its chosen epoch."""

import json
import zipfile
from pathlib import Path

import torch
from torch import nn

from blm.params import Params
from blm.prepared import TEST, read_audit
from blm.trial_files import ABLATION, WEIGHTS
from blm.vib.batches import Matrices
from blm.vib.choice import build_model
from blm.vib.evaluation import Evaluation, evaluate
from sweep.study import InputError, Trial

_ACTIVE_NATS = 0.05


def measure_model(params: Params, trial: Trial) -> dict[str, float]:
    matrices = Matrices(params, trial.prepared, trial.device)
    model = build_model(params, matrices.width, matrices.sentences).to(trial.device)
    load_weights(model, trial.dir / WEIGHTS)
    whole = evaluate(model, matrices, TEST, params)
    results = whole.choices.rates() | whole.choices.by_clause()
    if whole.kl:
        ablated = [evaluate(model, matrices, TEST, params, unit) for unit in range(len(whole.kl))]
        results |= _latent_measures(whole, ablated, trial.dir)
    return results | read_audit(trial.prepared, params)


def _latent_measures(
    whole: Evaluation, ablated: list[Evaluation], folder: Path
) -> dict[str, float]:
    rates = whole.choices.rates()
    changes = [{n: rate - rates[n] for n, rate in each.choices.rates().items()} for each in ablated]
    (folder / ABLATION).write_text(json.dumps(changes), encoding="ascii")
    return {
        "kl": sum(whole.kl),
        "active_units": sum(kl > _ACTIVE_NATS for kl in whole.kl),
        **{f"kl_{unit}": kl for unit, kl in enumerate(whole.kl, 1)},
        **{f"ablation_{unit}": change["accuracy"] for unit, change in enumerate(changes, 1)},
    }


def load_weights(model: nn.Module, path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch writes checksums, but does not check them
                raise zipfile.BadZipFile
        model.load_state_dict(torch.load(path, weights_only=True))
    except Exception as error:  # Damage can surface as almost any kind.
        raise InputError(
            f"{path}: the weights are missing, damaged or another model's. "
            "Restore the file from a copy, or raise `version` to train the sweep afresh."
        ) from error

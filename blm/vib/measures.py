"""A trial's results on the test set, from the weights of its chosen epoch."""

import json
import zipfile
from pathlib import Path

import torch

from blm.matrices import CONTEXT_LENGTH
from blm.params import Params
from blm.prepared import TEST, read_audit
from blm.trial_files import ABLATION, WEIGHTS
from blm.vib.batches import Matrices
from blm.vib.evaluation import evaluate
from blm.vib.model import Vib
from sweep.study import InputError, Trial

_ACTIVE_NATS = 0.05


def measure_vib(params: Params, trial: Trial) -> dict[str, float]:
    matrices = Matrices(params, trial.prepared, trial.device)
    model = Vib(matrices.width, CONTEXT_LENGTH, params.z).to(trial.device)
    load_weights(model, trial.dir / WEIGHTS)
    whole = evaluate(model, matrices, TEST, params)
    rates = whole.choices.rates()
    changes = []
    for unit in range(params.z):
        ablated = evaluate(model, matrices, TEST, params, unit).choices.rates()
        changes.append({name: ablated[name] - rate for name, rate in rates.items()})
    (trial.dir / ABLATION).write_text(json.dumps(changes), encoding="ascii")
    return {
        **rates,
        **whole.choices.by_clause(),
        "kl": sum(whole.kl),
        "active_units": sum(kl > _ACTIVE_NATS for kl in whole.kl),
        **{f"kl_{unit}": kl for unit, kl in enumerate(whole.kl, 1)},
        **{f"ablation_{unit}": change["accuracy"] for unit, change in enumerate(changes, 1)},
        **read_audit(trial.prepared, params),
    }


def load_weights(model: Vib, path: Path) -> None:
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

import math

import pandas as pd

from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import Record
from sweep.store.table import run_table


def table(params, records, defaults=None):
    trials = [PlannedTrial(f"k{n}", n, 10 + n, values, "") for n, values in enumerate(params)]
    plan = Plan("s", "", "", "", "", "", False, defaults or {}, [], trials)
    return run_table(plan, {f"k{n}": record for n, record in enumerate(records)})


def test_clashing_names_get_a_prefix_and_lose_no_value():
    results = {"status": "ok", "lr": 2, "results.status": 3, "run.device": "tpu"}
    runs = table([{"seed": 5, "lr": 1}], [Record("finished", results=results, device="cpu")])
    assert runs.iloc[0].to_dict() == {
        "trial": "k0",
        "draw": 0,
        "seed": 10,
        "status": "finished",
        "params.seed": 5,
        "params.lr": 1,
        "results.lr": 2,
        "results.status": 3,
        "results.results.status": "ok",
        "results.run.device": "tpu",
        "run.seconds": 0,
        "run.device": "cpu",
    }


def test_a_result_that_only_echoes_its_parameter_is_no_clash():
    runs = table([{"arch": "OC"}, {"arch": "FA"}], [Record("finished", results={"arch": "OC"})])
    assert runs.iloc[:, 4:-2].to_dict("list") == {"arch": ["OC", "FA"]}


def test_values_keep_their_types_beside_a_trial_that_has_none():
    results = {"big": 2**62 + 1, "huge": 2**80, "flag": True, "inf": math.inf, "list": [1]}
    runs = table([{"mixed": "no"}, {"mixed": 1}], [Record("finished", results=results)])
    assert {name: runs[name][0] for name in results} == results
    assert (runs["big"].dtype, runs["flag"].dtype) == (pd.Int64Dtype(), pd.BooleanDtype())
    assert runs["mixed"].tolist() == ["no", 1]
    assert runs["status"].tolist() == ["finished", "pending"]
    assert runs.loc[1, list(results)].isna().all()


def test_a_trial_shows_the_defaults_that_it_ran_with():
    runs = table([{}, {}], [Record("finished", defaults={"depth": 1})], defaults={"depth": 2})
    assert runs["depth"].tolist() == [1, 2]

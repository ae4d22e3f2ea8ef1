"""A saved view of a sweep's runs, since MLflow's own table shows no parameter or result."""

import json
from collections.abc import Iterable

from sweep.store.plan import Plan
from sweep.tracking.fields import MAX_VALUE, STAGE_TAG, key_for

KIND_TAG = {"mlflow.experimentKind": "custom_model_development"}  # as opposed to GenAI tracing
_VIEW = "sweep"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"


def varying_parameters(plan: Plan) -> list[str]:
    first = plan.trials[0].params
    return [name for name in first if any(t.params.get(name) != first[name] for t in plan.trials)]


def saved_view(plan: Plan, parameters: Iterable[str], results: Iterable[str]) -> str:
    """The tag's value, with as many columns as it has room for."""
    columns = [f"tags.`{STAGE_TAG}`"] if plan.trials[0].stage else []
    columns += [f"params.`{key_for(name)}`" for name in parameters]
    columns += [f"metrics.`{key_for(name)}`" for name in results]
    while True:
        state = {"selectedColumns": columns, "columnOrder": columns, "runsHiddenMode": "SHOW_ALL"}
        view = {"name": "Parameters and results", "createdAt": 0, "state": json.dumps(state)}
        if len(text := json.dumps(view)) <= MAX_VALUE:
            return text
        columns = columns[: len(columns) * 9 // 10]


def link(address: str, experiment_id: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"{address}/#/experiments/{experiment_id}/runs?{query}"

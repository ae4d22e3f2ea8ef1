"""Deleting a sweep's runs: for good in the store's own MLflow, and restorably in any other."""

from collections.abc import Container
from urllib.parse import unquote, urlparse

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from sweep.store.folder import COMPANION_SUFFIX, SweepFolder
from sweep.store.journal import journal_id
from sweep.store.owner import owner_of
from sweep.tracking import embedded, fields, location, private
from sweep.tracking.client import all_runs, connect
from sweep.tracking.experiments import companion_run, name_for


class RunDeletion:
    """Of the runs of `trials`, or with None of all trials.

    With `folder`, in the MLflow that the user chose, and only that store's runs. An experiment
    goes only with its last run, since others may have put theirs in it.
    """

    def __init__(
        self, name: str, trials: Container[str] | None, folder: SweepFolder | None
    ) -> None:
        self._is_embedded = folder is None
        if self._is_embedded:
            embedded.make_ready()
        own = location.sqlite_uri(location.embedded_database())
        self._client = MlflowClient(own) if self._is_embedded else connect()
        view = ViewType.ALL if self._is_embedded else ViewType.ACTIVE_ONLY
        full, journal = name, folder and journal_id(folder.journal)
        if folder:
            full = location.experiment_name(name_for(self._client, name, owner_of(folder).id))
        main, companion = map(self._client.get_experiment_by_name, (full, full + COMPANION_SUFFIX))
        if companion:
            companion_run(self._client, companion.experiment_id, name)  # refuses a later format
        every = list(all_runs(self._client, main.experiment_id, view)) if main else []

        def is_meant(run: Run) -> bool:
            key, tags = run.data.tags.get(fields.TRIAL_TAG), run.data.tags
            is_ours = self._is_embedded or tags.get(fields.JOURNAL_TAG) == journal
            return bool(key) and is_ours and (trials is None or key in trials)

        self.runs = list(filter(is_meant, every))
        others = [run for run in every if not is_meant(run)]
        self._experiments = []
        if trials is None and companion:
            self._experiments = [main] if main and not others else []
            if not any(fields.TRIAL_TAG in run.data.tags for run in others):
                self._experiments.append(companion)

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self._experiments)

    def artifacts(self) -> list[str]:
        """The local folders that hold their files."""
        places = [str(each.artifact_location) for each in self._experiments]
        uris = [private.run_folder(run.info) for run in self.runs]
        places += [uri for uri in uris if uri.rpartition("/")[0] not in places]
        return [unquote(urlparse(uri).path) for uri in places if uri.startswith("file:")]

    def delete(self) -> None:
        for run in self.runs:
            if self._is_embedded:
                private.purge_run(self._client, run.info.run_id)
            else:
                self._client.delete_run(run.info.run_id)
        for experiment in self._experiments:
            if experiment.lifecycle_stage != "deleted":
                self._client.delete_experiment(experiment.experiment_id)
            if self._is_embedded:
                private.purge_experiment(self._client, experiment.experiment_id)
        if self._is_embedded:
            embedded.shrink()

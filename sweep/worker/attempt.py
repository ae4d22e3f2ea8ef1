"""The worker's side of an attempt: the trial's files, its reports in batches, and its timeout."""

import os
import pickle
import shutil
import signal
import socket
import time
from collections.abc import Generator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, BinaryIO, cast

from analysis.io.atomic import replacing
from analysis.wording import listed
from sweep.capture.collector import Capture, Logged
from sweep.capture.printed import JSON
from sweep.capture.result_files import ResultFiles
from sweep.code.project import Project, mirrored
from sweep.code.usage import Usage, Used
from sweep.code.work_folder import WorkFolder, lock
from sweep.config.command import (
    Provided,
    command_line,
    flags_of,
    hydra_overrides,
    leaves,
    values_of,
    with_provided,
)
from sweep.config.config_file import ConfigFile
from sweep.events import Reading
from sweep.startup.sweep_parsers import ADDED
from sweep.store import storage
from sweep.store.folder import SweepFolder
from sweep.store.storage import patiently
from sweep.study import InputError
from sweep.values import texts_in
from sweep.worker import failure, node
from sweep.worker.job import Job, Trained, Verdict
from sweep.worker.output import Output, new_pipe
from sweep.worker.parent import inherit
from sweep.worker.reports import Began, Ended, Fault, Flush, Outcome, Report, Success
from sweep.worker.template import GRACE_SECONDS, Template
from sweep.worker.trial import NUMBER, PRUNED, Launch, Loaded, Message, Wait
from sweep.worker.worker import Worker

_BATCH_SECONDS = 0.5
_MAX_POINTS = 5_000
_LOUD_BYTES = 1 << 15
"""Of output at one look, after which the next comes at once."""
_SECONDS_BETWEEN_COPIES = 60
_SECONDS_BETWEEN_USAGES = 10
_EXIT_SECONDS = 30
_UNREAD = 0
_STILL_RUNNING = (
    f"a thread or process was still running {_EXIT_SECONDS} s after the study had returned, and "
    "was stopped. If it writes files, wait for it before you return."
)
_UNSHARED = (
    "a new file took the place of a shared one, and reached no other trial: {}. Put it in a folder "
    "of its own, and share that."
)
_RESUMED = (
    "the project's {0} was read and then overwritten, so every trial would resume from an earlier "
    "run. Move it out of the project. If trials are meant to start from it, save under another "
    "name. If it is a cache, add it to `shared`."
)
_UNHEARD = (
    "Python did not load sweeplab's hooks, so its loggers and what it opens outside the project "
    'go unseen. If a script sets PYTHONPATH, keep the old value: PYTHONPATH="src:$PYTHONPATH".'
)


class Attempt:
    """Asking for the next batch confirms that the last one is in the journal."""

    def __init__(self, job: Job, worker: Worker) -> None:
        self._job, self._worker = job, worker
        self._files = node.files_of(job, worker.scratch)
        self._work = WorkFolder(self._files.folder, self._files.work.resolve())
        self._batches = self._run()
        self._template: Template | None = None
        self._capture = Capture(worker.own, worker.best_sources)
        self._mask = job.site.own_mask()
        self._waits: list[Wait] = []
        self._unread = bytearray()
        self._trained = job.trial.trained
        self._config: Path | None = None
        """The trial's copy, if its time of access will tell whether it was read."""
        self._package: dict[str, str] = {}
        self._outcome: Outcome | None = None
        self._has_timed_out = self._is_loud = False
        self._code: int | None = None
        self._seconds = 0.0
        """Of running. Time spent suspended is no part of it."""
        self._limit = float("inf")
        self.is_over = False

    def next_batch(self) -> list[Report]:
        return next(self._batches)

    def close(self) -> None:
        """For one that is given up between two batches, once its processes have ended."""
        self._batches.close()

    def obey(self, verdict: Verdict) -> None:
        if self._template is None or self._outcome:
            self._outcome = self._outcome or "interrupted"
        elif verdict == "stop":
            self._stop("interrupted")
        elif self._job.site.is_program or not self._capture.has_own:
            self._stop("pruned")
        else:
            self._answer(PRUNED)  # a function stops in `trial.log`, so its `finally` blocks run

    def _run(self) -> Generator[list[Report], None, None]:
        site, name = self._job.site, self._worker.name
        last: list[Report]
        try:
            if problem := site.access and self._worker.check_node(site.access):
                last = [Ended(failure.blocked(name, problem, is_unfit=True))]
            elif (problem := self._worker.check_gpu(site)) and site.gpu_check == "stop":
                last = [Ended(failure.blocked(name, f"cannot run the trial. {problem}"))]
            else:
                with ExitStack() as stack:
                    output = self._open(stack)
                    self._place = self._worker.place(self._job, stack)
                    while not (self._outcome or self._place.is_free()):
                        time.sleep(site.heartbeat)
                        yield []
                    yield [self._begin(problem), *self._place.reports]
                    last = yield from self._follow(output, stack)
                self._capture.keep_artifacts(self._files.folder.files)
                patiently(self._files.keep)  # a trial ends only once its files are safe
                self._files.discard()
        except Exception as error:
            self._worker.close()
            problem = failure.obstacle(error, self._files.folder.path)
            last = [Ended(failure.blocked(name, problem or f"cannot run the trial: {error}."))]
        self.is_over = True
        yield [*self._logged(is_last=True), *last]

    def _open(self, stack: ExitStack) -> BinaryIO:
        """Bring the trial's files up to date, and take its lock."""
        files, own = self._files, self._files.folder
        if files.is_remote:
            self._work.remove()
        files.discard()
        patiently(lambda: files.fetch(checkpoint=True))
        own.files.mkdir(parents=True, exist_ok=True)
        output = stack.enter_context(own.output.open("a+b"))
        lock(output, GRACE_SECONDS + 2)  # one whose worker was killed may still be saving
        self._work.close()
        stack.callback(self._work.close)
        for leftover in own.path.glob(".*.partial"):
            leftover.unlink(missing_ok=True)
        if why := self._job.trial.set_aside:
            if own.checkpoint.exists():
                own.checkpoint.replace(own.checkpoint.with_suffix(f".{why}"))
            if any(own.files.iterdir()):
                shutil.rmtree(aside := own.files.with_suffix(f".{why}"), ignore_errors=True)
                own.files.rename(aside)
                own.files.mkdir()
            patiently(files.keep)
        return output

    def _begin(self, gpu_problem: str | None) -> Began:
        own, name = self._files.folder, self._worker.name
        warnings = [f"{gpu_problem}\nUntil then, trials on {name} run on the CPUs."]
        warnings *= bool(gpu_problem)
        if (parent := self._job.trial.parent) is None:
            return Began(name, own.checkpoint.exists(), None, warnings)
        problem = inherit(parent, own, self._worker.own)
        patiently(self._files.keep)
        if problem:
            warnings.append(f"{problem}, so it trains from the beginning.")
        return Began(name, not problem, None if problem else parent.key, warnings)

    def _launch(self) -> tuple[Launch, Usage]:
        job, site, worker, own = self._job, self._job.site, self._worker, self._files.folder
        provided = Provided(
            job.trial.seed, own.files, "cuda" if worker.has_gpu else "cpu", site.threads
        )
        if site.is_program:
            job = replace(
                job, trial=replace(job.trial, params=with_provided(job.trial.params, provided))
            )
        project, params = worker.project(site), job.trial.params
        folder, notes = self._work.make(project, job.renewed), worker.own / "files"
        config, in_file = self._configure(project, site.config, params) if site.config else ("", [])
        trees = {project.root: self._work.tree, **project.import_trees}
        (if_smaller := node.smaller_mark(job, worker.scratch)).unlink(missing_ok=True)
        launch = Launch(
            job,
            worker.name,
            worker.has_gpu,
            own,
            self._work,
            folder,
            "\n".join(
                map(str, [notes, project.folder, *(p for two in trees.items() for p in two)])
            ),
            site.prepared.open(worker.scratch),
            site.function.open(worker.scratch) if site.function else None,
            job.measuring.folder.open(worker.scratch) if job.measuring else folder,
            worker.own / "stack",
            if_smaller,
            self._place.variables,
            self._place.mps,
        )
        line = command_line(site.study, params, provided) if site.is_program else []
        flags = flags_of(site.study, params, in_file) if site.is_program else {}
        values = values_of(params, flags)
        added = {flag for flag, way in flags.values() if way == ADDED}
        facts = {
            "flags": {n: (*each, values.get(n, job.trial.seed)) for n, each in flags.items()},
            "added": [word for word in line if word.partition("=")[0] in added],
            "config": config,
            "trial": job.trial.key,
            "params": values,
            "given": params,
            "hydra": hydra_overrides(params),
            "secrets": [*site.mask.variables],
            "registry": site.registry,
            "tracker": site.variables.get("MLFLOW_TRACKING_URI", ""),
            "names": site.names,
            "patterns": site.patterns,
        }
        self._capture.begin(facts, site.is_program)
        root = worker.scratch if self._files.is_remote else Path(job.root)
        cache = SweepFolder(root).hashes if site.is_versioned else None
        texts, ours = [*line, *texts_in([params, site.config])], [own.path, worker.scratch]
        ours += [Path(file)] if site.registry and (file := site.registry["file"]) else []
        ours += filter(None, [launch.function])
        usage = Usage(project, self._work, texts, notes, cache, ours, launch.prepared)
        self._result_files = ResultFiles(
            site.results, [folder, own.files], self._has_made, self._capture.take_in, usage.old_text
        )
        return launch, usage

    def _configure(
        self, project: Project, name: str, params: dict[str, Any]
    ) -> tuple[str, list[str]]:
        """From the project's file, since an earlier attempt's may have come back in its place.

        Returns the copy's path, and the names in it.
        """
        path = project.path_of(name)
        if not self._work.holds(path.parent):
            raise InputError(
                f"the folder of {name} is too large to copy. Move it beside the sweep file"
            )
        config, copy = ConfigFile(project.frozen(name), name), mirrored(path, self._work.tree)
        with replacing(copy) as file:
            file.write(config.with_values(leaves(params)).encode())
        times = (_UNREAD, copy.stat().st_mtime_ns)
        os.utime(copy, ns=times)
        copy.read_bytes()  # to see whether this disk notes that
        # A script that resumes may read the settings that it has saved itself.
        if copy.stat().st_atime_ns != _UNREAD and not self._work.made():
            self._config = copy
        os.utime(copy, ns=times)
        return os.path.realpath(copy), config.names

    def _is_config_untouched(self) -> bool:
        with suppress(OSError):
            return self._config is not None and self._config.stat().st_atime_ns == _UNREAD
        return False

    def _has_made(self, file: Path) -> bool:
        """Unlike an old result in the project, or one in a folder that all trials share."""
        if not (file := Path(os.path.normpath(file))).is_relative_to(self._work.tree):
            return file.is_relative_to(self._files.folder.files)
        path = "/" / file.relative_to(self._work.tree)
        return self._work.holds(path) and self._work.fate(str(path)) != "as given"

    def _follow(
        self, log: BinaryIO, stack: ExitStack
    ) -> Generator[list[Report], None, list[Report]]:
        if self._outcome:  # stopped before it began
            return [Ended(self._outcome)]
        template = self._worker.template(self._job.site)
        launch, usage = self._launch()
        self._trial, theirs = socket.socketpair()
        stack.enter_context(self._trial)
        for descriptor in (pipe := new_pipe()):
            stack.callback(os.close, descriptor)
        self._output = Output(pipe[0], log.fileno(), self._mask, bool(self._worker.input))
        stack.callback(self._output.take, is_last=True)
        with theirs:
            held = [pipe[1], pipe[0], log.fileno()]
            template.fork(launch, [theirs.fileno(), *held, *self._worker.input])
        self._template = template
        self._looked = self._sent = began = kept = asked = time.monotonic()
        is_flushed, told = True, Used()
        while True:
            self._gather(template.connection)
            usage.listen()
            if self._code is not None:
                return self._conclude(launch, usage)
            waits, self._waits = self._waits, []
            kinds, now = {each.until for each in waits}, time.monotonic()
            batch: list[Report] = [*self._logged(is_last="flushed" in kinds)]
            is_flushed &= not batch
            if now - asked > min(1 + asked - began, _SECONDS_BETWEEN_USAGES):
                asked, used = now, self._used(usage.so_far())
                batch, told = batch + [used] * (used != told), used
            if batch or self._is_due():
                yield batch
                self._sent = time.monotonic()
            if "flushed" in kinds and not is_flushed:
                is_flushed = True
                yield [Flush()]
            if "kept" in kinds:
                patiently(self._keep)
            elif now - kept > _SECONDS_BETWEEN_COPIES:
                kept = now
                with suppress(OSError):  # for a program, which never calls `save`
                    self._keep()
            for each in waits:
                self._answer(each.number)

    def _logged(self, is_last: bool) -> list[Logged]:
        for logged in (batch := self._capture.batch(is_last)):
            names = {name for _, _, values in logged.points for name in values}
            for name in (name for name in names if self._mask.name(name) != name):
                for values in (values for _, _, values in logged.points if name in values):
                    values[self._mask.name(name)] = values.pop(name)
        return batch

    def _keep(self) -> None:
        """Anywhere but in a bucket, the working folder itself outlasts its node."""
        if self._files.is_remote:
            self._work.collect()
            self._files.keep()

    def _used(self, used: Used) -> Used:
        return replace(used, read={**used.read, **self._package})

    def _gather(self, template: Connection) -> None:
        """Listen until a batch is due, the trial waits for an answer, or it has ended."""
        sources: list[Connection | socket.socket] = [self._trial, template]
        while self._code is None and not self._waits and self._capture.count() < _MAX_POINTS:
            # A gap of over a second means that the driver, or this whole node, was suspended.
            self._seconds += min((now := time.monotonic()) - self._looked, 1)
            self._looked = now
            if self._seconds > self._limit:
                if isinstance(self._outcome, Success):
                    self._capture.warnings[_STILL_RUNNING] = None
                self._has_timed_out = not self._outcome
                self._stop("interrupted")
            if self._is_due():
                return
            ready = wait(sources, 0 if self._is_loud else 0.1)
            if self._trial in ready and self._read():
                continue
            self._take_output()
            self._result_files.follow()
            if self._capture.arrivals.mismatch and not self._outcome:
                self._stop(Fault("It got another value.", "", "parameter"))
            sources = [each for each in sources if each is not self._trial or each not in ready]
            if template in ready:
                try:
                    self._code = template.recv()
                except (EOFError, ConnectionError):
                    self._worker.close()
                    self._code, self._outcome, self._has_timed_out = -signal.SIGTERM, None, False

    def _take_output(self, is_last: bool = False) -> None:
        self._capture.read(output := self._output.take(is_last))
        self._is_loud = len(output) > _LOUD_BYTES

    def _is_due(self) -> bool:
        patience = _BATCH_SECONDS if self._capture.count() else self._job.site.heartbeat
        return time.monotonic() - self._sent > patience

    def _read(self) -> bool:
        """Whether there was anything."""
        try:
            received = self._trial.recv(1 << 16)
        except ConnectionError:
            return False
        self._take_output()  # what the trial logged before it said this
        (unread := self._unread).extend(received)
        while len(unread) >= NUMBER.size:
            if len(unread) < (end := NUMBER.size + NUMBER.unpack_from(unread)[0]):
                break
            self._hear(pickle.loads(unread[NUMBER.size : end]))
            del unread[:end]
        return bool(received)

    def _hear(self, message: Message) -> None:
        site = self._job.site
        match message:
            case tuple():
                self._capture.add_own(message)
            case Wait():
                self._waits.append(message)
            case _ if self._outcome:
                pass
            case Loaded(version):
                self._package = {site.package: version} if site.package and version else {}
                self._limit = self._seconds + (site.timeout or self._limit)
            case Trained():
                results = self._capture.results(message.results, set(self._job.trial.params))
                self._trained = replace(message, results=self._mask(results))
            case _:  # and the process has a while to end by itself
                patience = _EXIT_SECONDS if isinstance(message, Success) else GRACE_SECONDS
                self._outcome, self._limit = message, self._seconds + patience

    def _stop(self, outcome: Outcome) -> None:
        """Whatever the trial returns from here on, it was cut short."""
        assert self._template
        self._outcome, self._limit = self._outcome or outcome, float("inf")
        with suppress(OSError):
            self._template.stop()

    def _answer(self, number: int) -> None:
        with suppress(OSError):
            self._trial.send(NUMBER.pack(number), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)

    def _hidden_fault(self, output: str) -> Fault | None:
        """Why a trial that seems to have ended well has failed."""
        crashes = self._capture.endings.crashes(self._capture.arrivals.has_values)
        for script, crash, is_harmless in [*crashes][::-1] if self._job.site.is_program else ():
            if not is_harmless:
                error = f"{script} crashed, but the command hid that. {crash}"
                return failure.failed(error, "", f"crashed {crash.partition(':')[0]}", output)
            self._capture.warnings[f"{script} failed, and the command went on. {crash}"] = None
        if not self._job.measuring and (problem := self._result_files.finish()):
            made = sorted(storage.local_listing(self._files.folder.files))
            return failure.failed(
                f"{problem} Its files: {listed(made, 20) or 'none'}.", "", "results", output
            )
        return None

    def _conclude(self, launch: Launch, usage: Usage) -> list[Report]:
        site, capture, mask = self._job.site, self._capture, self._mask
        self._take_output(is_last=True)
        outcome, output = self._outcome, node.last_output(launch.own.output)
        if outcome is None:
            if self._code == -signal.SIGTERM:  # if its node is going, the trial is not to blame
                time.sleep(node.SHUTDOWN_SECONDS)
            outcome = failure.died(self._code or 0, output, launch.own.path, launch.node)
        elif self._has_timed_out:
            place = "" if site.is_program else failure.last_stack(launch.stack)
            outcome = failure.timed_out(site.timeout or 0, place, output)
        is_untouched = self._is_config_untouched()
        self._work.collect()
        used = usage.so_far(waits=isinstance(outcome, Success) or outcome == "pruned")
        if isinstance(outcome, Success) and (fault := self._hidden_fault(output)):
            outcome, self._trained = fault, None  # or else a retry would skip the training
        asked = dict.fromkeys(site.names if site.is_program else (), "") | site.patterns
        if isinstance(outcome, Success) or outcome == "pruned":
            given = outcome.results if isinstance(outcome, Success) else {}
            self._output.add(capture.settle(given, {*site.names, *asked}).encode())
        if isinstance(outcome, Success):
            parameters = {*self._job.trial.params, *outcome.defaults}
            results = mask(capture.results({}, parameters))
            outcome = replace(outcome, results=results, defaults=mask(outcome.defaults))
            capture.check_names(site.names, site.patterns, {*outcome.results, *parameters})
        elif isinstance(outcome, Fault):  # with the paths that the user knows, alike in all trials
            texts = (outcome.error, outcome.traceback, outcome.cause)
            error, details, cause = (mask(t.replace(str(self._work.tree), "")) for t in texts)
            outcome = Fault(error, details, cause, self._trained)
        sources = capture.sources(JSON if site.is_program else "the study")
        warnings = [
            *capture.warnings,
            *capture.arrivals.warnings(),
            *[_UNHEARD] * usage.is_unheard(),
        ]
        project, made = self._worker.project(site), self._work.made()
        warnings += [
            _UNSHARED.format(name) for name in made if project.path_of(name) in project.shared
        ]
        reading = Reading(
            asked=asked,
            unclear=capture.unclear,
            units=capture.units(),
            unconfirmed=capture.arrivals.unconfirmed(),
        )
        # A program that failed may not have got as far as reading them all.
        problems = capture.arrivals.problems(capture.params, is_whole=isinstance(outcome, Success))
        if site.config and isinstance(outcome, Success) and not self._job.measuring:
            problems = chain(problems, capture.arrivals.unread_file(site.config, is_untouched))
        if not self._job.measuring and (old := usage.old_checkpoint()):
            problems = chain(problems, [_RESUMED.format(old)])
        return [
            replace(self._used(used), large=usage.large_files(launch.own.files)),
            *self._place.use(),
            Ended(
                outcome,
                mask(sources),
                mask(capture.params) or None,
                mask(warnings) or (),
                mask(cast(Reading, {k: v for k, v in reading.items() if v})) or None,
                mask(next(problems, None)),
            ),
        ]

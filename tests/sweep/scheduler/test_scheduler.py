"""The scheduler's policies, with the test in the place of the workers and of the journal."""

import json
from collections import Counter
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.capture.collector import Logged
from sweep.config.schema import SweepFile
from sweep.config.trials import expand
from sweep.events import Opened, Waiting, from_json, to_json
from sweep.scheduler.scheduler import Blocked, Scheduler
from sweep.store.state import State
from sweep.worker.job import Trained
from sweep.worker.reports import Began, Ended, Fault, Success

OBJECTIVE = {"objective": {"metric": "y", "goal": "minimize"}}


class Run:
    def __init__(self, **keys):
        self.file = SweepFile.model_validate({"name": "s", "study": "s", "samples": 8} | keys)
        self.trials, self.journal, self.now = expand(self.file), [], 0
        self._tickets = map(str, count())
        self.restart()

    def restart(self):
        """As after a kill: nothing is left but the journal."""
        self.journal.append(Opened(pid=1, host="here"))
        (state := State()).apply(self.journal)
        past = list(self.journal)
        self.scheduler = Scheduler(self.file, self.trials, state, past=past, clock=lambda: self.now)

    def ask(self, name, *arguments):
        answer = getattr(self.scheduler, name)(*arguments)
        self.journal += map(
            from_json, json.loads(json.dumps([*map(to_json, self.scheduler.decisions())]))
        )
        return answer

    def reserve(self):
        return ticket if self.ask("reserve", ticket := next(self._tickets)) else None

    def start(self):
        self.job = self.ask("take", ticket := self.reserve())
        self.send(ticket, Began(""))
        return ticket

    def send(self, ticket, report):
        return self.ask("receive", ticket, [report])

    def log(self, ticket, step, y):
        return self.send(ticket, Logged([(step, 0, {"y": y})]))

    def finish(self, ticket, y=0.0):
        self.send(ticket, Ended(Success({"y": y})))

    def fail(self, ticket, cause="bug", trained=None):
        self.send(ticket, Ended(Fault(cause, "", cause, trained)))

    def kinds(self, key):
        return [each["event"] for each in map(to_json, self.journal) if each.get("trial") == key]

    def waits(self):
        return [(each.time, each.node_wanted) for each in self.journal if type(each) is Waiting]


MOVES = "reserve take start log finish fail crash displace interrupt obey kill".split()  # noqa: SIM905
POLICIES = {
    "plain": {},
    "pruning": OBJECTIVE | {"pruning": {"after": 1}},
    "halving": OBJECTIVE | {"pruning": {"method": "halving", "after": 1}},
    "tpe": OBJECTIVE | {"search": "tpe", "random": {"x": {"low": 0, "high": 1}}, "pruning": True},
}


def play(run, tickets, move, choice):
    """Makes the move if it is possible. `tickets` has each one's stage, key and last verdict."""
    if move == "kill" or (run.scheduler.is_over and run.scheduler.unsettled):
        run.restart()
        tickets.clear()
    elif move == "interrupt":
        run.ask("stop", KeyboardInterrupt())
    elif move == "reserve" and (ticket := run.reserve()):
        tickets[ticket] = ["reserved", None, None]
    stages = {
        "take": ["reserved"],
        "start": ["taken"],
        "displace": ["reserved", "taken", "started"],
    }
    able = [name for name, each in tickets.items() if each[0] in stages.get(move, ["started"])]
    if not able or move in ("kill", "interrupt", "reserve"):
        return
    entry = tickets[ticket := able[choice % len(able)]]
    if move == "take" and (job := run.ask("take", ticket)):
        assert job.key not in [key for _, key, _ in tickets.values()], "two attempts at once"
        assert not {"finished", "pruned"} & set(run.kinds(job.key)), "it had ended"
        entry[:2] = "taken", job.key
    elif move == "start":
        entry[0], entry[2] = "started", run.send(ticket, Began("", resumes=choice % 2 == 0))
    elif move == "log" or (move == "obey" and not entry[2]):
        entry[2] = run.log(ticket, choice % 3, choice)
    else:
        del tickets[ticket]
        if move == "finish":
            run.log(ticket, 9, choice)
            run.finish(ticket, choice)
        elif move == "fail":
            run.fail(ticket)
        elif move == "obey":
            run.send(ticket, Ended("pruned" if entry[2] == "prune" else "interrupted"))
        elif move != "take":
            run.ask("lost", ticket, "gone", "last words" if move == "crash" else None)


@pytest.mark.parametrize("policy", POLICIES)
@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.integers(0, 2), st.integers(0, 400))
def test_under_any_order_of_events_and_any_restart_each_trial_ends_once(policy, random, retries, n):
    run, tickets = Run(retries=retries, **POLICIES[policy]), {}
    for move in random.choices(MOVES, [8, 8, 8, 8, 2, 3, 1, 2, 0.3, 4, 0.5], k=n):
        play(run, tickets, move, random.randrange(100))
    play(run, tickets, "kill", 0)
    for _ in range(len(run.trials)):
        for move in ("reserve", "take", "start", "finish"):
            play(run, tickets, move, 0)

    assert (run.scheduler.is_over, run.scheduler.unsettled) == (True, set())
    for trial in run.trials:
        kinds = Counter(order := run.kinds(trial.key))
        assert kinds["finished"] + kinds["pruned"] == 1
        assert order[-1] in ("finished", "pruned")
        assert kinds["suggested"] == (policy == "tpe")
    (replayed := State()).apply(run.journal)
    assert replayed.records == run.scheduler.state.records


def test_a_failure_is_retried_at_once_until_the_retries_are_used():
    run = Run(retries=2)
    for _ in range(4):
        run.fail(run.start())
    first = ["started", "retrying", "started", "retrying", "started", "failed"]
    assert [run.kinds(trial.key) for trial in run.trials[:2]] == [first, first[:2]]


def test_a_timeout_is_not_retried_and_the_next_run_takes_it_last():
    run = Run(retries=2, samples=2)
    run.fail(run.start(), "timeout")
    assert run.kinds(run.trials[0].key) == ["started", "failed"]
    run.restart()
    run.start()
    assert run.job.key == run.trials[1].key


def test_the_retry_of_a_failed_measure_does_not_train_again():
    run = Run()
    run.fail(run.start(), trained=Trained({"y": 3}, has_checkpoint=True))
    run.start()
    assert vars(run.job.trained) == {"results": {"y": 3}, "has_checkpoint": True}


@pytest.mark.parametrize(
    ("causes", "gives_up"),
    [("xxxxx", True), ("xxxx", False), ("xxxxy", False), ("xxxx.xx", False), ("-xxxxx", False)],
)
def test_it_gives_up_when_the_first_five_fail_alike(causes, gives_up):
    run = Run(retries=0)
    for cause in causes:  # "." finishes, and "-" is still running
        ticket = run.start()
        if cause != "-":
            run.finish(ticket) if cause == "." else run.fail(ticket, cause)
    assert run.scheduler.is_over == gives_up


def test_five_quick_failures_do_not_end_the_trials_that_run_beside_them():
    run = Run(retries=0)
    for ticket in [run.start() for _ in range(7)]:
        assert not run.scheduler.is_stopping
        run.fail(ticket)
    assert run.scheduler.queue.gave_up_after == 7


@pytest.mark.parametrize(("gain", "ending"), [(0, "failed"), (1, "displaced")])
def test_a_trial_that_keeps_losing_its_node_fails_only_if_it_gets_no_further(gain, ending):
    run = Run(retries=0)
    for attempt in range(10):
        run.log(ticket := run.start(), gain * attempt, 1)
        run.ask("lost", ticket, "", None)
    assert run.kinds(run.trials[0].key)[2::3] == ["displaced"] * 9 + [ending]


def test_workers_that_keep_dying_before_any_trial_stop_the_sweep_and_fail_none():
    run = Run()
    for _ in range(8):
        run.ask("lost", run.reserve(), "no such module", None)
    assert isinstance(run.scheduler.problem, Blocked)
    assert (run.reserve(), run.scheduler.queue.failed) == (None, {})


def test_once_stopped_it_starts_nothing_and_waits_for_the_attempts_in_progress():
    run = Run()
    first, second, reserved = run.start(), run.start(), run.reserve()
    run.ask("stop", KeyboardInterrupt())
    assert (run.reserve(), run.ask("take", reserved), run.log(first, 0, 1)) == (None, None, "stop")
    run.send(first, Ended("interrupted"))
    assert not run.scheduler.is_over
    run.finish(second)
    assert (run.scheduler.is_over, len(run.scheduler.unsettled)) == (True, 7)


def test_it_says_that_it_waits_without_a_node_or_once_others_have_held_them_for_long():
    run = Run()
    for run.now, slots in [(0, 0), (1, 0), (10, 2), (50, 2), (60, 2), (70, 2)]:
        run.ask("see_slots", slots, "1 CPU", True)
    assert run.waits() == [(0, "a node with 1 CPU"), (60, "a node with 1 CPU to spare")]


def test_it_says_each_new_reason_for_waiting_once():
    run = Run()
    for why in ("", "no quota", "no quota", "no capacity"):
        run.ask("see_slots", 0, "1 CPU", True, why)
    waits = [wanted for _, wanted in run.waits()]
    assert waits == [f"a node with 1 CPU{why}" for why in ("", " (no quota)", " (no capacity)")]

import functools
import json
import os
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest

import sweep
from sweep.code.function import Function

CELLS = """
    import abc, collections, dataclasses, enum, functools, logging, pathlib, re, typing
    import numba, numpy as np, pandas as pd, pydantic, scipy.sparse, torch
    from sklearn.linear_model import Ridge

    class Color(enum.Enum):
        RED = 1

    class Base(abc.ABC):
        @abc.abstractmethod
        def size(self): ...

    class Net(torch.nn.Module, Base):
        depth = 2
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 2)
        @property
        def size(self):
            return WIDTH * 3

    @dataclasses.dataclass
    class Params:
        lr: float = 0.25
        tags: list[str] = dataclasses.field(default_factory=list)
        act: typing.Optional[typing.Callable] = None

    class Settings(pydantic.BaseModel):
        rate: float = 0.125

    @functools.cache
    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    @numba.njit
    def fast(x):
        return x + 11

    def scaled(by):
        return lambda x: x * by

    torch.manual_seed(0)
    WIDTH, unused = 8, 100
    words = {"a", "b", "c", "d"}
    array, tensor, net = np.arange(6.0).reshape(2, 3).T, torch.ones(3).bfloat16(), Net()
    frame = pd.DataFrame({"x": [1.5, None], "t": ["u", None], "c": pd.Categorical(["p", "q"])})
    model, sparse = Ridge().fit([[0], [1]], [0, 13]), scipy.sparse.eye(4).tocsr()
    counts, double = collections.Counter("aab"), scaled(2)
    others = [re.compile("z+"), pathlib.Path("data"), logging.getLogger("mine"), Color.RED]
    others.append(others)

    def train(params: Params, trial, offset=7):
        # a comment
        is_known = params.lr in {"x", "y", "z"}
        return [words, array, tensor, net, frame, model, sparse, counts, double, others, fib, fast,
                Settings]
"""
EDITS = {
    "train": [("offset=7", "offset=6"), ("float = 0.25", "float = 0.5"), ('"y"', '"w"')],
    "WIDTH": [("8, 100", "9, 100")],
    "words": [('"d"', '"e"')],
    "array": [("arange(6.0)", "arange(1.0, 7)")],
    "tensor": [("ones(3)", "zeros(3)")],
    "net": [("seed(0)", "seed(1)"), ("WIDTH * 3", "WIDTH * 4"), ("depth = 2", "depth = 3")],
    "frame": [('"u"', '"v"'), ("1.5", "2.5")],
    "model": [("13", "14")],
    "sparse": [("eye(4)", "eye(5)")],
    "counts": [("aab", "abb")],
    "double": [("scaled(2)", "scaled(3)")],
    "others": [("z+", "z*"), ("RED = 1", "RED = 2")],
    "fib": [("n - 2", "n - 3")],
    "fast": [("11", "12")],
    "Settings": [("0.125", "0.5")],
    "": [("8, 100", "8, 101"), ("# a comment", "# another\n"), ("import abc", "\n\nimport abc")],
}
VERSIONS = """
import json, sys
from sweep.code.function import Function
def versions(text, number):
    space = {"__name__": "__main__"}
    exec(compile(text, f"<cell {number}{id(text)}>", "exec"), space)
    return Function(space["train"], "train").versions
print(json.dumps([versions(text, n) for n, text in enumerate(json.load(sys.stdin))]))
"""


def test_an_edit_changes_the_version_of_what_it_touches_and_a_restart_changes_none():
    def versions(texts, hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        line = [sys.executable, "-c", VERSIONS]
        return json.loads(
            subprocess.check_output(line, input=json.dumps(texts), text=True, env=environment)
        )

    cells = textwrap.dedent(CELLS)
    edits = [(name, *edit) for name, each in EDITS.items() for edit in each]
    (first,) = versions([cells], "1")
    same, *edited = versions([cells, *(cells.replace(old, new) for _, old, new in edits)], "2")
    assert same == first
    changed = [" ".join(name for name in first if first[name] != now[name]) for now in edited]
    assert changed == [name for name, _, _ in edits]


def notebook(text, **variables):
    space = {"__name__": "__main__", **variables}
    exec(textwrap.dedent(text), space)
    return space


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file: file, "open file"),
        (lambda file: {"deep": [file]}, "open file"),
        (lambda _: threading.Lock(), "lock"),
        (lambda _: (n for n in range(3)), "generator"),
    ],
)
def test_what_cannot_be_sent_is_named_before_any_trial(lab, make, cause):
    text = "def helper(): return log\ndef train(params, trial): return helper()"
    with lab.write("log.txt", "").open() as file:
        space = notebook(text, log=make(file))
        with pytest.raises(sweep.InputError, match=f"study: `log` cannot be sent.*{cause}"):
            sweep.run({"study": space["train"]})
    assert not lab.home.exists()


def test_a_dict_gets_the_messages_of_a_file(lab):
    lab.sweep("sample: 3")
    with pytest.raises(sweep.InputError) as of_file:
        sweep.run("s.yaml")
    with pytest.raises(sweep.InputError) as of_dict:
        sweep.run({"study": lambda params, trial: {}, "sample": 3})
    assert str(of_dict.value) == str(of_file.value).replace("s.yaml, line 2", "the sweep")
    with pytest.raises(sweep.InputError, match="the sweep: grid: the class ndarray is not"):
        sweep.run({"study": "study.py:train", "grid": {"kind": [np.ndarray]}})
    with pytest.raises(sweep.InputError, match="must take two arguments"):
        sweep.run({"study": lambda config: {}})


STUDY = """
    import functools, multiprocessing, os
    from scaling import FACTOR, scale

    def square(x):
        return x * x

    def train(params, trial):
        with open("calls.txt", "a") as calls:
            calls.write("x")
        data[0] += 1  # which reaches no other trial
        with multiprocessing.Pool(1) as pool:
            return {"score": scale(sum(pool.map(square, data))) * params["n"], "pid": os.getpid()}
"""


def test_a_function_trains_once_until_it_or_what_it_uses_changes(lab, monkeypatch):
    monkeypatch.syspath_prepend(lab.folder)
    lab.write("scaling.py", "FACTOR = 10\ndef scale(x): return FACTOR * x")
    keys = {"grid": {"n": range(1, 4)}, "shared": "calls.txt"}
    keys["objective"] = {"metric": "score", "goal": "maximize"}

    def run(data, **options):
        return sweep.run({"study": notebook(STUDY, data=data)["train"], **keys}, **options)

    first = run([1, 2])
    assert first["score"].tolist() == [80, 160, 240]
    assert len({*first["pid"], os.getpid()}) == 4
    assert run([1, 2]).equals(first)
    assert sweep.best("train").to_dict("records") == lab.json("best", "train")
    assert "sweep debug" not in lab.call("best", "train").stderr
    assert "only `sweep.run` has" in lab.refusal("backfill", "train")
    with pytest.raises(sweep.InputError, match=r"(?s)has changed: data\..*keep_finished=True"):
        run([1, 3])
    lab.write("scaling.py", "FACTOR = 20\ndef scale(x): return FACTOR * x")
    del sys.modules["scaling"]
    with pytest.raises(sweep.InputError, match=r"has changed: scaling\.py\."):
        run([1, 2])
    assert run([1, 2], keep_finished=True).equals(first)
    assert (lab.folder / "calls.txt").read_text() == "xxx"
    assert not [*lab.home.rglob("*.pickle")]


def test_large_data_is_written_once_and_is_in_no_job(lab, monkeypatch, trials_alone):
    saved, save = [], Function.save
    monkeypatch.setattr(Function, "save", lambda *given: saved.append(save(*given)) or saved[-1])

    def total(array, params, trial):
        return {"total": array.sum()}

    runs = sweep.run({"study": functools.partial(total, np.ones(5_000_000)), "samples": 4})
    assert runs["total"].tolist() == [5_000_000] * 4
    assert len(saved) == 1
    assert not saved[0].exists()


def test_a_modules_function_is_the_study_that_a_file_would_name(lab, monkeypatch, trials_alone):
    monkeypatch.syspath_prepend(lab.folder)
    lab.write("mine.py", "def train(p, t): return {'a': 1}\ndef measure(p, t): return {'b': 2}")
    lab.write("train.yaml", "study: mine:train")
    runs = sweep.run({"study": __import__("mine").train})
    assert runs[["a", "b"]].to_numpy().tolist() == [[1, 2]]
    assert sweep.run("train.yaml").equals(runs)


@pytest.fixture
def settings(lab, monkeypatch):
    """A module of the user's, as a notebook has imported it."""
    monkeypatch.syspath_prepend(lab.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    text = """
        import threading
        EPOCHS, lock = 1, threading.Lock()
        class Model:
            width = 1
            def bonus(self): return 0
        def train(params, trial): return {"score": EPOCHS * Model.width + Model().bonus()}
        def measure(params, trial): return {"twice": 2 * EPOCHS}
    """
    lab.write("settings.py", text)
    yield __import__("settings")
    sys.modules.pop("settings", None)


def test_what_a_notebook_sets_in_its_own_module_is_sent_and_versioned(lab, settings):
    text = """
        import settings
        settings.EPOCHS, settings.Model.width = 10, 2
        settings.Model.bonus = lambda self: bonus
        def train(params, trial): return settings.train(params, trial)
    """
    keys = {"study": notebook(text, bonus=3)["train"]}
    assert sweep.run(keys)["score"].tolist() == [23]
    settings.EPOCHS = 1
    with pytest.raises(sweep.InputError, match=r"has changed: settings\.EPOCHS\.\n"):
        sweep.run(keys)
    lab.write("settings.py", "EPOCHS = 5")
    with pytest.raises(sweep.InputError, match=r"settings\.py has been edited .* Reload"):
        sweep.run(keys)


def test_a_modules_function_gets_what_was_set_there_and_keeps_its_hooks(settings):
    assert sweep.run({"study": settings.train})["score"].tolist() == [1]
    settings.EPOCHS = 7
    with pytest.raises(sweep.InputError, match=r"has changed: settings\.EPOCHS\.\n"):
        sweep.run({"study": settings.train})
    runs = sweep.run({"study": settings.train, "version": 2})
    assert runs[["score", "twice"]].to_numpy().tolist() == [[7, 14]]


def test_generators_follow_the_draw_and_torch_keeps_its_precision(monkeypatch, lab):
    text = """
        import os, random, numpy as np, torch
        from random import gauss
        from numpy.random import normal
        own, twin, other = (np.random.default_rng(n) for n in (0, 0, 1))
        old, plain, theirs = np.random.RandomState(0), random.Random(0), torch.Generator()
        def train(params, trial):
            drawn = [own.random(), other.random(), old.rand(), plain.random(), gauss(), normal()]
            drawn.append(torch.rand(1, generator=theirs).item())
            found = {"bytes": torch.ones(1).element_size(), "data": os.environ["DATA_SET"]}
            return found | {"drawn": drawn, "twin": twin.random(), "s": trial.seed}
    """
    space = notebook(text)
    keys = {"study": space["train"], "samples": 2, "grid": {"arm": [0, 1]}}
    monkeypatch.setenv("DATA_SET", "cifar")
    space["torch"].set_default_dtype(space["torch"].float64)
    try:
        runs = sweep.run(keys)
        space["gauss"](), space["normal"]()  # which is no change
        monkeypatch.setenv("DATA_SET", "svhn")
        with pytest.raises(sweep.InputError, match=r"has changed: \$DATA_SET\.\n"):
            sweep.run(keys)
    finally:
        space["torch"].set_default_dtype(space["torch"].float32)
    assert runs[["bytes", "data"]].to_numpy().tolist() == [[8, "cifar"]] * 4
    first, same, second, _ = (json.loads(x) if isinstance(x, str) else x for x in runs["drawn"])
    assert first == same
    assert len({*first, *second}) == 14
    assert runs["twin"][0] == first[0]
    assert first[5] == np.random.RandomState(runs["s"][0]).normal()

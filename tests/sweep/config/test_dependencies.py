from sweep.config.dependencies import dependencies
from sweep.config.source import Source


def chosen(lab, sweep="s.yaml", **overrides):
    found = dependencies(Source.find(sweep).override(overrides))
    return found.root, [str(file.relative_to(lab.folder)) for file in found.files]


def test_the_folder_goes_without_stores_environments_and_hidden_files(lab):
    lab.sweep()
    wanted = ["data/words.csv", "models/net.py"]
    unwanted = [".env", ".git/HEAD", "env/pyvenv.cfg", "conda/conda-meta/history", "store/x"]
    unwanted += ["old/sweeps/a/journal.jsonl", "models/__pycache__/net.pyc", "mlruns/0/meta.yaml"]
    for name in wanted + unwanted:
        lab.write(name, "")
    assert chosen(lab) == (lab.folder, [*wanted, "s.yaml", "study.py"])


def test_a_named_file_goes_from_a_store_but_not_from_an_environment(lab):
    lab.sweep("fixed: {weights: store/a/best.pt, python: env/bin/python}")
    for name in ("store/a/best.pt", "store/a/last.pt", "env/pyvenv.cfg", "env/bin/python"):
        lab.write(name, "")
    assert chosen(lab)[1] == ["s.yaml", "store/a/best.pt", "study.py"]


def test_the_ignore_file_takes_names_paths_and_patterns(lab):
    lab.sweep("fixed: {weights: big/w.bin}")
    for name in ("big/w.bin", "a/model.pt", "a/raw/x", "raw/x", "top", "a/top"):
        lab.write(name, "")
    (lab.folder / ".sweepignore").write_bytes(
        b"\xef\xbb\xbfbig/\r\n# raw\r\n*.pt \r\na/raw\r\n/top"
    )
    assert chosen(lab)[1] == ["a/top", "raw/x", "s.yaml", "study.py"]


def test_paths_that_lead_out_of_the_folder_are_followed(lab):
    lab.write("sweeps/s.yaml", "study: ../src/train.py:train\ngrid: {file: [../data/a.csv, '..']}")
    for name in ("src/train.py", "src/net.py", "data/a.csv", "data/unnamed.csv"):
        lab.write(name, "")
    files = ["data/a.csv", "src/net.py", "src/train.py", "sweeps/s.yaml"]
    assert chosen(lab, "sweeps/s.yaml") == (lab.folder, files)


def test_a_bundled_sweep_takes_only_what_it_names(lab):
    for name in ("thesis.pdf", "mine.csv"):
        lab.write(name, "")
    assert chosen(lab, "demo")[1] == []
    named = {"fixed.corpus": "mine.csv", "fixed.prompt": "long " * 2000 + "\0"}
    assert chosen(lab, "demo", **named)[1] == ["mine.csv"]


def test_links_are_followed_but_not_in_circles(lab):
    lab.write("project/s.yaml", "study: agents")
    lab.write("elsewhere/a.csv", "")
    (lab.folder / "project/data").symlink_to("../elsewhere")
    (lab.folder / "project/again").symlink_to(".")
    (lab.folder / "project/broken").symlink_to("nowhere")
    assert chosen(lab, "project/s.yaml")[1] == ["project/data/a.csv", "project/s.yaml"]

PYTHON ?= python3
# Not one for each core: every worker starts Ray clusters of its own, at over 1 GB each. On two
# cores, the third runs while the others wait for theirs.
WORKERS ?= 3
BIN := .venv/bin
READY := .venv/.ready
OLDEST := build/oldest
PYTEST_OPTIONS = --numprocesses $(WORKERS) --dist loadfile $(TESTS)
SEAWEEDFS := build/seaweedfs
OLDEST_PYTHON := build/python3.8
DEBIAN_PACKAGES := iproute2 postgresql slurm-client slurmctld slurmd

# Container images often set it, and each of the tests' many processes would then compile our code.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow setup dist paper gpu-check test-oldest setup-python3.8 setup-cluster test-cluster

demo: $(READY)
	$(BIN)/sweep run demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .
	$(BIN)/pytest -m 'not slow' $(PYTEST_OPTIONS)

test-slow: $(READY)
	$(BIN)/pytest -m slow --no-loadscope-reorder $(PYTEST_OPTIONS)

setup: $(READY)

# The sdist, and the wheel that is built from it.
dist: $(READY)
	$(BIN)/python -m build --no-isolation

# The tests, or some TESTS=..., with each dependency at its lower bound. torch stays at its pin,
# since an older one often means gigabytes of CUDA.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	sed -nE '/"torch/d; s/^ +"([a-z0-9-]+)(\[.*\])?[>~]=([0-9.]+)".*/\1==\3/p' pyproject.toml \
		> $(OLDEST)/bounds.txt
	grep '^torch==' constraints.txt >> $(OLDEST)/bounds.txt
	$(OLDEST)/bin/python -m pip install --quiet --no-compile --constraint $(OLDEST)/bounds.txt \
		--editable '.[blm,dev]'
	$(OLDEST)/bin/pytest $(PYTEST_OPTIONS)

# The oldest Python that a trial's script may run under, for one test.
setup-python3.8: $(OLDEST_PYTHON)/bin/python

$(OLDEST_PYTHON)/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(OLDEST_PYTHON) --channel conda-forge python=3.8

# For Debian or Ubuntu, as root.
setup-cluster: $(READY) $(SEAWEEDFS)/bin/weed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster-test]'
	@dpkg --status $(DEBIAN_PACKAGES) >/dev/null 2>&1 || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends $(DEBIAN_PACKAGES); }

test-cluster: $(READY)
	$(BIN)/pytest tests/cluster

$(SEAWEEDFS)/bin/weed:
	@command -v micromamba >/dev/null || \
		{ echo "SeaweedFS comes from conda-forge. Install micromamba, or put weed at $@."; exit 2; }
	micromamba create --quiet --yes --prefix $(CURDIR)/$(SEAWEEDFS) --channel conda-forge seaweedfs

# Without a card, it does not even install.
gpu-check:
	@nvidia-smi -L 2>/dev/null | grep -q '^GPU' || \
		{ echo "There is no card to check: nvidia-smi lists none."; exit 2; }
	@$(MAKE) --silent setup
	$(BIN)/python -m benchmarks.gpu_check

paper: $(READY)
	$(BIN)/sweep data fetch protoroles
	$(BIN)/sweep run oc-vs-fa

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "sweeplab needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 2; }
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[blm,dev]'
	@touch $@

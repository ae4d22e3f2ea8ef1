name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    # GitHub sets CI, so a test that lacks its data, encoder or browser fails instead of skipping.
    # This image has Chrome.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.8
            3.11
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Install, with torch's CPU build
        run: make setup
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/sweeplab
          key: downloads-${{ hashFiles('agents/study.py', 'blm/released.py') }}

      - name: Fetch the data sets
        run: |
          export SWEEP_DATA=~/.cache/sweeplab
          echo "SWEEP_DATA=$SWEEP_DATA" >> "$GITHUB_ENV"
          .venv/bin/sweep data fetch protoroles
          .venv/bin/sweep data fetch blm-agr

      - name: Allow user namespaces, in which a test mounts a small disk
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - run: make test

      - run: make test-slow

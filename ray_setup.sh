#!/usr/bin/env bash
# What ray_cluster.yaml installs on each node. Add what your own studies import.
set -euo pipefail
cd ~/sweeplab

sudo apt-get update -qq
sudo apt-get -o DPkg::Lock::Timeout=600 install -y -qq python3-venv
python3 -m venv ~/venv
~/venv/bin/pip install --quiet --constraint constraints.txt 'ray[default]==2.61.0' boto3 '.[blm]'

# The launcher allows its shells one thread, which is too few for `prepare` after `ray attach`.
grep -q venv/bin/activate ~/.bashrc || echo 'source ~/venv/bin/activate; unset OMP_NUM_THREADS' >>~/.bashrc

# By this file, sweeplab tells a worker that was set up otherwise than the head.
cat ray_setup.sh constraints.txt >~/venv/sweeplab-setup

#!/usr/bin/env bash
# One sweep on a Slurm allocation, with sweeplab's environment active. See docs/cluster.md.
#   sbatch [--nodes=4 ...] sweep.sbatch SWEEP [--set path=value ...]
# It ends before the time limit, and the same command goes on. Slurm repeats it after a pre-emption.
#SBATCH --job-name=sweep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=1-00:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
: "${1:?Name a sweep, as in: sbatch sweep.sbatch my-sweep.yaml}"

# Other users may share these nodes, so this Ray has its own token, ports and folder.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID
free_port() { # each job begins at its own, since two may look at the same moment
  python - $(($1 + SLURM_JOB_ID * 10 % 5000)) <<'END'
import socket, sys
for port in range(int(sys.argv[1]), 65536):
    try:
        socket.create_server(("", port)).close()
    except OSError:
        continue
    print(port)
    break
END
}
port=$(free_port 20000)
client_port=$(free_port 26000) # nothing uses Ray Client, but a head dies without a port for it
head=$SLURMD_NODENAME
address=$head:$port

start_node() {
  local head=$1 port=$2 client_port=$3
  mkdir -m 700 "$RAY_TMPDIR" || [ -O "$RAY_TMPDIR" ] || exit 1
  local options=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --dashboard-agent-listen-port=0)
  options+=(--min-worker-port=0 --max-worker-port=0)
  if [[ ${CUDA_VISIBLE_DEVICES-} = *MIG-* ]]; then # Ray would count the cards, and not their slices
    options+=(--num-gpus="$(tr , '\n' <<<"$CUDA_VISIBLE_DEVICES" | wc -l)")
  fi
  if [ "$SLURMD_NODENAME" = "$head" ]; then
    options+=(--port="$port" --ray-client-server-port="$client_port")
    exec ray start "${options[@]}" --head --include-dashboard=false
  fi
  until (: <>"/dev/tcp/$head/$port") 2>/dev/null; do sleep 1; done
  exec ray start "${options[@]}" --address="$head:$port"
}
export -f start_node
log=slurm-$SLURM_JOB_ID-ray.out
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c 'start_node "$@"' bash \
  "$head" "$port" "$client_port" &>>"$log" &
nodes=$!
end_ray() {
  kill "$nodes" 2>/dev/null || true
  wait
}
trap end_ray EXIT

echo "Waiting for Ray on $SLURM_JOB_NUM_NODES nodes." >&2
until [ "$(ray status --address="$address" 2>/dev/null | grep -c ' node_')" -ge "$SLURM_JOB_NUM_NODES" ]; do
  if ! kill -0 "$nodes" 2>/dev/null || [ "$SECONDS" -gt 600 ]; then
    echo "Ray did not start on every node: see $log." >&2
    exit 1
  fi
  sleep 2
done

# Ray's folders go too, now that its start needs no explaining.
trap 'end_ray; srun --overlap rm -rf "$RAY_TMPDIR" || true' EXIT

# Ending a tenth of the time early, and at most 10 minutes, leaves room to save and to report.
end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e || true)
if [[ $end =~ ^[0-9]+$ ]] && ! grep -q '^time_budget:' <(sweep show "$@"); then
  left=$((end - $(date +%s)))
  set -- "$@" --set "time_budget=$((left - (left < 6000 ? left / 10 : 600)))"
fi
sweep run "$@" --address "$address"

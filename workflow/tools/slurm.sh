#!/usr/bin/env bash
# Start a one-node Slurm on loopback, run the smoke DAG through it, and stop it again.
#
#   apt-get install slurmctld slurmd slurm-client munge
#   python -m workflow.tools slurm     # as root, with snakemake on the PATH
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
out=$(mktemp -d)
state=$(mktemp -d)
chmod 755 "$state"
mkdir -p "$state"/{bin,controller,node}
host=$(hostname -s)
# First of all, so that no command below can reach a real cluster.
export SLURM_CONF=$state/slurm.conf
# The daemons listen on the address of the host name.
getent hosts "$(hostname)" | grep -q '^\(127\.\|::1\)' || { echo "$host must resolve to loopback." >&2; exit 1; }

stop() {
  scancel --user "$(id -un)" 2>/dev/null || true
  kill $(jobs -p) 2>/dev/null || true
  wait
  rm -rf "$state"
}
trap stop EXIT

# The node claims the memory and GPUs that the profile asks for, so the profile runs as it stands.
touch "$state"/gpu{0,1}
echo "Name=gpu File=$state/gpu[0-1]" > "$state/gres.conf"
cat > "$SLURM_CONF" <<CONF
ClusterName=check
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes=$host Default=YES State=UP
CONF

# Snakemake's job-step plugin drops SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" > "$state/bin/srun"
chmod +x "$state/bin/srun"
export PATH=$state/bin:$PATH

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2> "$out/munge.log" &
for _ in $(seq 50); do [ -S "$state/munge.socket" ] && break || sleep 0.2; done
slurmctld -D > "$out/slurmctld.log" 2>&1 &
slurmd -D > "$out/slurmd.log" 2>&1 &
for _ in $(seq 30); do [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ] && break || sleep 1; done
[ "$(sinfo --noheader --format %t)" = idle ] || { echo "Slurm did not start; see $out." >&2; exit 1; }

# Without Slurm's accounting there is no sacct. One thread a job suits a small machine.
cd "$out"
snakemake "$1" --snakefile "$root/Snakefile" --profile "$root/profiles/slurm" \
  --workflow-profile "$root/profiles/default" --max-threads 1 \
  --slurm-status-command squeue --slurm-no-account \
  --slurm-init-seconds-before-status-checks 3 --seconds-between-status-checks 3 \
  --config scale=smoke
echo "The run is in $out/results/smoke."

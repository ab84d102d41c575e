#!/usr/bin/env bash
# A Slurm of one node, for tests. It has no authentication, so it refuses to start outside a network namespace.
# Usage: unshare --net --uts slurm_cluster.sh FOLDER
set -euo pipefail
folder=$1
[ "$(ip -oneline link show up | wc -l)" = 0 ] || { echo "error: start this with unshare --net --uts" >&2; exit 1; }
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without a second address, Slurm cannot look up its own name
mkdir -p "$folder/state" "$folder/spool"
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=localhost Default=YES State=UP
END
trap 'kill $(jobs -p)' EXIT
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D -N localhost >"$folder/slurmd.log" 2>&1 &
until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do
  [ "$SECONDS" -lt 300 ] || { echo "error: Slurm did not start; see $folder" >&2; exit 1; }
  sleep 0.2
done
echo ready
wait

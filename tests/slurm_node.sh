#!/bin/sh
# Usage, as root: slurm_node.sh FOLDER COMMAND...
# Runs the command beside a one-node Slurm with accounting, then writes FOLDER/jobs.txt.
# The daemons live in private namespaces: they see no network, and end when this script does.
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi
state=$1
shift

hostname node
ip link set lo up
# Slurm resolves no address on a host that has only 127.0.0.1.
ip address add 10.0.0.1/32 dev lo
echo "127.0.0.1 localhost node" > "$state/hosts"
mount --bind "$state/hosts" /etc/hosts
for folder in /run /etc/slurm /etc/munge /var/log/munge /var/lib/munge; do
    mount -t tmpfs -o mode=755 tmpfs $folder
done
mkdir /run/munge /run/mysqld "$state/controller" "$state/spool"

cat > /etc/slurm/slurm.conf << END
ClusterName=test
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=node
NodeName=node CPUs=2 RealMemory=16000
PartitionName=main Nodes=node Default=YES
END
cat > /etc/slurm/slurmdbd.conf << END
DbdHost=node
SlurmUser=root
LogFile=$state/slurmdbd.log
StorageType=accounting_storage/mysql
StorageUser=root
END
chmod 600 /etc/slurm/slurmdbd.conf

await() {
    for _ in $(seq 60); do
        "$@" > /dev/null 2>&1 && return
        sleep 1
    done
    echo "Gave up waiting for: $*" >&2
    exit 1
}

mungekey --create
munged --force
mariadb-install-db --no-defaults --user=root --datadir="$state/database" > "$state/mariadb.log" 2>&1
mariadbd --no-defaults --user=root --datadir="$state/database" >> "$state/mariadb.log" 2>&1 &
await mariadb-admin ping
slurmdbd
await sacctmgr --immediate list cluster
slurmctld
slurmd
await sh -c 'sinfo --noheader --format=%t | grep idle'

"$@"
sacct --allocations --noheader --parsable2 --format=JobID,State > "$state/jobs.txt"

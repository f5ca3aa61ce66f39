#!/usr/bin/env bash
# usage: jail.sh HARNESS_ROOT SCOPE RUN_FOLDER COMMAND...
# Runs COMMAND with an empty environment, no network but loopback, and pids and mounts of its own.
# paths.py names what it finds inside.
set -euo pipefail

if [ $$ != 1 ]; then
    # Killing the first process of a pid namespace ends all the others, so nothing outlives the jail.
    exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
        timeout --foreground --signal KILL 900 \
        unshare --net --mount --pid --ipc --fork --mount-proc --kill-child bash "$0" "$@"
fi

harnesses=$1 scope=$2 run=$3
shift 3
repository=$(realpath "$(dirname "$0")/../..")

show() { # SOURCE TARGET
    mkdir -p "$(dirname "$2")"
    if [ -d "$1" ]; then mkdir "$2"; else touch "$2"; fi
    mount --bind -o ro "$1" "$2"
}

ip link set lo up
mount -t tmpfs jail /srv
show "$harnesses" /srv/harnesses
show "$scope" /srv/bin/scope
show "$repository" /srv/repository
mkdir -p /srv/run "$run"/{home,workspace,tmp,log}
mount --bind "$run" /srv/run

# These are where a machine keeps credentials, sockets and managed settings for the harnesses.
for folder in /home /root /run /tmp /var/tmp /etc/claude-code /etc/codex /etc/gemini-cli; do
    if [ -d $folder ]; then mount -t tmpfs jail $folder; fi
done

cd /srv/run/workspace
# No exec: this shell stays to reap orphans, which would otherwise look alive to scope.
env -i PATH="/srv/harnesses/node24/bin:/srv/harnesses/tools/bin:$PATH" HOME=/srv/run/home \
    TMPDIR=/srv/run/tmp LANG=C.UTF-8 SHELL=/bin/bash TERM=dumb "$@"
exit $?

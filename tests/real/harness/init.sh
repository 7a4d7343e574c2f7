#!/usr/bin/env bash
# Process 1 of a scratch machine. When its input ends it exits, and the kernel kills every other
# process of the machine at once: a power cut. A line of input asks them all to stop first.
set -eu
[ $$ = 1 ] || exit 1
root=$1 build=$2 agents=$3

cat /proc/sys/kernel/random/uuid >"$root/boot_id"
mount --bind "$root/boot_id" /proc/sys/kernel/random/boot_id
# Bound in before /tmp is covered, because the checkout may be there.
mount --bind -o ro "$build" "$root/build"
mount --bind -o ro "$agents" "$root/agents"
mount -t tmpfs tmpfs /tmp
mkdir -m 700 /tmp/run
echo up

while read -r _; do
  kill -TERM -1 2>/dev/null || true
done

#!/bin/sh
# Runs on each host: finds this version of the agent, or has the shell send it, and becomes it.
# The shell sets mark, agents, total and option, and wraps all this in braces. sh has then read it to
# the end before any of it runs, and leaves the rest of its input to the agent.
# shellcheck disable=SC2154

home=$PWD
user=$(id -u)
mask=$(umask)
faults=

# Each of the agents is MACHINE:HASH:START:SIZE. Its START counts from 1, within the total that the
# shell sends: either all of them, or if total is empty, only the one that is asked for.
choose_agent() {
	machine=$(uname -m)
	for agent in $agents; do
		IFS=:
		# shellcheck disable=SC2086
		set -- $agent
		unset IFS
		name=hostd-$2 start=$3 size=$4
		[ "$1" != "$machine" ] || return 0
	done
	echo "$mark foreign $machine"
	exit 1
}

# Working from inside the folder leaves nobody a moment to swap it after the check.
enter() {
	cd "$1/.expsh-$user" 2>/dev/null || return
	# shellcheck disable=SC2046
	set -- $(ls -ldn .)
	case $1:$3 in
	drwx--[-S]---*:"$user") ;;
	*) return 1 ;;
	esac
}

become_agent() {
	umask "$mask"
	exec "./$name" "$mark ready" "$home" ${option:+"$option"}
}

can_run_here() {
	echo 'exit 0' >"$part" && chmod 700 "$part" && "./$part"
}

# The whole file is read even if it cannot be written.
receive() {
	echo "$mark send $machine"
	if [ -z "$total" ]; then
		head -c "$size" | { cat >"$part" || cat >/dev/null; }
	else
		head -c "$total" | {
			tail -c "+$start" | head -c "$size" >"$part"
			cat >/dev/null
		}
	fi
	[ "$(wc -c <"$part")" -eq "$size" ]
}

install_in() {
	mkdir "$1/.expsh-$user" 2>/dev/null
	if ! enter "$1"; then
		fault='no private folder can be made'
	elif ! part=$(mktemp part.XXXXXXXX 2>/dev/null); then
		fault='read-only or full'
	elif ! can_run_here 2>/dev/null; then
		fault='noexec or full'
	elif ! receive 2>/dev/null; then
		fault='full'
	elif ! fault=$("./$part" --check 2>&1); then
		rm -f "$part"
		echo "$mark unfit $(uname -sm): ${fault##*"$part": }" | head -n 1
		exit 1
	else
		# Agents of other versions go after a month, as do halves of interrupted copies.
		find . \( -name 'hostd-*' -o -name 'part.*' \) -atime +30 -exec rm -f {} + 2>/dev/null
		mv -f "$part" "$name" && become_agent
	fi
	[ -z "$part" ] || rm -f "$part"
	faults="$faults${faults:+; }$1: $fault"
}

choose_agent
umask 077
set -- "$EXPSH_AGENT_DIR" "$TMPDIR" /tmp "$HOME" /var/tmp "$XDG_RUNTIME_DIR" /dev/shm
# A copy in a shared home may be there because it runs on another host.
for place; do
	[ -d "$place" ] && enter "$place" && [ -x "$name" ] && "./$name" --check 2>/dev/null && become_agent
done
for place; do
	part=
	[ -d "$place" ] && install_in "$place"
done
echo "$mark fault found no place for the agent ($faults)"
exit 1

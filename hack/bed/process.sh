# shellcheck shell=bash disable=SC2154
# Starts the bed's daemons and keeps track of them. Source env.sh first.

# identity PID tells a live process from a later one with the same id, even across a reboot.
identity() {
	local stat fields
	stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 1
	read -ra fields <<<"${stat##*) }"
	[[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# daemon NAME [VAR=VALUE...] CMD... starts a command inside the bed, with none of the caller's environment.
# Most are Go programs, which spend less of a small machine's time if they collect garbage seldom.
daemon() {
	local name=$1
	shift
	setsid nsenter --net="/run/netns/$netns" env -i -C "$state" PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$state" GOGC=400 "$@" \
		</dev/null &>"$state/logs/$name.log" 9>&- &
	identity $! >"$state/pids/$name"
}

# pid_of NAME prints the daemon's id, and fails if it is no longer running.
pid_of() {
	local record
	record=$(cat "$state/pids/$1" 2>/dev/null) || return 1
	[[ -n $record && $(identity "${record%% *}") == "$record" ]] && echo "${record%% *}"
}

# await NAME CMD... waits until the command succeeds, and gives up at once if the daemon has died.
await() {
	local name=$1 deadline=$((SECONDS + 180))
	shift
	until "$@" &>/dev/null; do
		if ! pid_of "$name" >/dev/null || ((SECONDS > deadline)); then
			tail -n 20 "$state/logs/$name.log" >&2
			die "$name did not become ready; see $state/logs/$name.log"
		fi
		sleep 0.5
	done
}

# running succeeds if the bed finished starting with the pinned tools and has lost no daemon since.
running() {
	local record
	[[ -e /run/netns/$netns && $(cat "$state/ready" 2>/dev/null) == "$tools" ]] || return 1
	for record in "$state"/pids/*; do
		pid_of "${record##*/}" >/dev/null || return 1
	done
}

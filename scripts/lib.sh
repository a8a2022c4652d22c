# shellcheck shell=bash
# Shared by the scripts beside it, which all run in the checkout's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
	echo "error: $*" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

# may_be_root says whether as_root works without a password.
may_be_root() { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

apt_install() {
	echo "Installing $*"
	as_root apt-get update -qq || echo "warning: apt-get update failed; using the lists that are there" >&2
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# need_programs PROGRAM[=PACKAGE]... installs those that are missing, or names
# the command that would.
need_programs() {
	local entry missing=()
	for entry; do
		has "${entry%=*}" || missing+=("${entry#*=}")
	done
	if [ ${#missing[@]} = 0 ]; then
		return
	elif has apt-get && may_be_root; then
		apt_install "${missing[@]}"
	elif has apt-get; then
		die "missing ${missing[*]}; run: sudo apt-get install ${missing[*]}"
	elif has brew; then
		brew install "${missing[@]}"
	else
		die "missing ${missing[*]}; install with your system's package manager, such as: sudo dnf install ${missing[*]}"
	fi
}

# need_conda NAME PACKAGE... installs conda-forge packages in $TEST_CACHE/NAME.
need_conda() {
	local prefix=$TEST_CACHE/$1
	shift
	[ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
	has micromamba || die "micromamba must be on PATH to install $* from conda-forge"
	echo "Installing $* in $prefix"
	rm -rf "$prefix"
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
	echo "$*" >"$prefix/.packages"
}

# need_module NAME builds the Go module in tools/NAME as $TEST_CACHE/NAME/NAME, unless that is up to date.
need_module() {
	local prefix=$TEST_CACHE/$1 recipe
	recipe=$(cat "tools/$1"/* | cksum)
	[ "$(cat "$prefix/.recipe" 2>/dev/null)" != "$recipe" ] || return 0
	echo "Building $1 in $prefix"
	go build -C "tools/$1" -buildvcs=false -o "$prefix/$1" .
	echo "$recipe" >"$prefix/.recipe"
}

#!/usr/bin/env bash
# Runs the Fuzz targets side by side, each for the given time with one worker, at
# the lowest priority: fuzz.sh 10m [PATTERN]
#
# An input that fails is left in its package's testdata/fuzz, where it is a seed
# for every later `go test`. Inputs that only reach new code stay in Go's cache.
. "$(dirname "$0")/lib.sh"

duration=${1:?give a time, such as 30s}
targets=$(grep -roE --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w*' -- * |
	sed -E 's|/[^/]*:func | |' | grep -E -- "${2:-.}" | sort) || die "no target matches ${2:-}"
corpus=$(go env GOCACHE)/fuzz/$(go list -m)
work=$(mktemp -d)
trap 'jobs -p | xargs kill 2>/dev/null || true; rm -rf "$work"' EXIT

for package in $(cut -d' ' -f1 <<<"$targets" | uniq); do
	echo "Building $package"
	go test -c -vet=off -fuzz . -o "$work/$package/fuzz.test" "./$package"
done

echo "Fuzzing for $duration"
pids=()
while read -r package target; do
	# Unbounded, shrinking each new input takes up to a minute of the time.
	(cd "$package" && exec nice -n 19 "$work/$package/fuzz.test" -test.run '^$' -test.fuzz "^$target\$" \
		-test.fuzztime "$duration" -test.fuzzminimizetime 20x -test.parallel 1 -test.fuzzcachedir "$corpus/$package") \
		</dev/null >"$work/$package/$target.log" 2>&1 &
	pids+=($!)
done <<<"$targets"

failed=()
next=0
while read -r package target; do
	log=$work/$package/$target.log
	wait "${pids[next++]}" && verdict=ok || verdict=FAIL
	# On a busy machine, Go can report the end of the time itself as a failure.
	if grep -qx ' *context deadline exceeded' "$log" && ! grep -q 'Failing input' "$log"; then verdict=ok; fi
	executions=$(sed -nE 's/.* execs: ([0-9]+) .*/\1/p' "$log" | tail -n 1)
	# A target that never got past its seeds passes, and has shown nothing.
	[ "${executions:=0}" != 0 ] || verdict=FAIL
	printf '%-4s %10d executions  %s %s\n' "$verdict" "$executions" "$package" "$target"
	if [ "$verdict" = FAIL ]; then
		grep -v '^fuzz: elapsed' "$log" || true
		failed+=("$package:$target")
	fi
done <<<"$targets"
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"

#!/usr/bin/env bash
# Runs every Fuzz target for the given time each: fuzz.sh 30s
. "$(dirname "$0")/lib.sh"

failed=()
while IFS=: read -r file declaration; do
	target=${declaration#func }
	package=./$(dirname "$file")
	echo "== $target in $package"
	go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "${1:?give a time, such as 30s}" </dev/null || failed+=("$target")
done < <(grep -roE --include='*_test.go' --exclude-dir=node_modules '^func Fuzz\w*' -- * | sort)
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"

#!/usr/bin/env bash
# Fails if a public Go package has changed incompatibly since the release:
# apidiff.sh APIDIFF. The release's API is stored, so this needs no git history.
# After a new release, store that one's API: apidiff.sh APIDIFF COMMIT
. "$(dirname "$0")/lib.sh"

[ $# = 1 ] || [ $# = 2 ] || die "usage: $0 APIDIFF [COMMIT]"
apidiff=$(realpath "$1")
stored=$PWD/test/promises/testdata/api
module=$(go list -m)

store() {
	local package
	source=$(mktemp -d)
	trap 'rm -rf "$source"' EXIT
	git archive "$1" | tar -x -C "$source"
	rm -rf "$stored"
	cd "$source"
	for package in $(go list -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./... | sed "s|^$module/||" | grep -Ev '^test/|(^|/)internal(/|$)'); do
		mkdir -p "$(dirname "$stored/$package")"
		# Without -trimpath, the file would name this machine's directories.
		GOFLAGS=-trimpath "$apidiff" -w "$stored/$package.api" "$module/$package"
	done
}

compare() {
	local files file package changes broken=
	files=$(cd "$stored" && find . -name '*.api' | sort)
	[ -n "$files" ] || die "no API is stored in $stored"
	for file in $files; do
		package=${file#./}
		package=${package%.api}
		# apidiff exits 0 whatever it finds.
		changes=$("$apidiff" -incompatible "$stored/$file" "$module/$package")
		if [ -n "$changes" ]; then
			printf '%s\n' "$package:" "$changes"
			broken=yes
		fi
	done
	[ -z "$broken" ] || die "the changes above break programs that use the released API; keep the old name or shape beside the new one"
}

if [ $# = 2 ]; then store "$2"; else compare; fi

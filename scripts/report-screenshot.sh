#!/usr/bin/env bash
# Draws docs/guide/usage-report.png and run-page.png again, from made-up runs.
. "$(dirname "$0")/lib.sh"

need_programs chromium
pictures=$PWD/docs/guide scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/launcher" ./cmd/launcher
go run ./test/sample/generate -runs 2000 -dir "$scratch"
go run ./test/sample/generate -steps 60 -dir "$scratch/state"
cd "$scratch"

# draw NAME HEIGHT takes a picture of the page on standard input.
draw() {
	cat >page.html
	chromium --headless --no-sandbox --hide-scrollbars --disable-lcd-text --disable-background-networking --user-data-dir="$scratch/profile" \
		--host-resolver-rules='MAP * ~NOTFOUND' --window-size="1120,$2" --screenshot="$pictures/$1" "file://$scratch/page.html" 2>&1 | tail -n 1
}

./launcher usage events.jsonl --outcomes outcomes.csv --output html | draw usage-report.png 1176
LAUNCHER_STATE_DIR=state ./launcher show last --output html | draw run-page.png 758

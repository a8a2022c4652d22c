#!/usr/bin/env bash
# Draws docs/guide/usage-report.png again, from made-up runs.
. "$(dirname "$0")/lib.sh"

need_programs chromium
picture=$PWD/docs/guide/usage-report.png scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -o "$scratch/launcher" ./cmd/launcher
go run ./test/sample/generate -runs 2000 -dir "$scratch"
cd "$scratch"
./launcher usage events.jsonl --outcomes outcomes.csv --output html >report.html
chromium --headless --no-sandbox --hide-scrollbars --disable-lcd-text --user-data-dir="$scratch/profile" \
	--host-resolver-rules='MAP * ~NOTFOUND' --window-size=1120,1176 --screenshot="$picture" "file://$scratch/report.html" 2>&1 | tail -n 1

#!/usr/bin/env bash
# Runs the tests on other versions of the CLIs, and says what changed:
# compat.sh CLAUDE-VERSION CODEX-VERSION [GO-TEST-FLAG...]; "" keeps a pin.
. "$(dirname "$0")/lib.sh"

claude=${1:-} codex=${2:-}
[ -n "$claude$codex" ] || die "name a version: make compat CLAUDE=latest CODEX=0.180.0"
shift 2
for version in "$claude" "$codex"; do
	[[ $version =~ ^[A-Za-z0-9.+-]*$ ]] || die "'$version' is no version or npm tag; use one such as 2.1.358 or latest"
done

# The pins and their installed copies stay as they are.
trial=$PWD/.tools/compat
rm -rf "$trial"
mkdir -p "$trial/sdks"
cp tools/{package.json,package-lock.json,.npmrc} "$trial"
(cd "$trial" && npm install --save-exact --ignore-scripts --loglevel=error \
	${claude:+"@anthropic-ai/claude-code@$claude"} ${codex:+"@openai/codex@$codex"})
# The SDKs list the APIs' errors, which follow no CLI's version, so the newest are tried.
cp tools/sdks/{package.json,package-lock.json,.npmrc} "$trial/sdks"
(cd "$trial/sdks" && npm install --save-exact --ignore-scripts --loglevel=error \
	@anthropic-ai/claude-agent-sdk@latest @anthropic-ai/sdk@latest openai@latest)

TEST_TOOLS=$PWD/tools go run ./test/compat >"$trial/pinned.txt"
TEST_TOOLS=$trial go run ./test/compat >"$trial/tried.txt"
echo "== What the CLIs show and send (- pinned, + tried)"
if diff -U 0 "$trial/pinned.txt" "$trial/tried.txt" >"$trial/changes.txt"; then
	echo "No difference."
else
	grep -v -e '^@@' -e '^--- ' -e '^+++ ' "$trial/changes.txt"
fi

echo "== The tests, logged to .tools/compat/tests.log"
if TEST_TOOLS=$trial go test -count=1 -timeout 25m "$@" ./provider/... ./test/... >"$trial/tests.log" 2>&1; then
	grep '^ok' "$trial/tests.log"
	echo "They pass. To move the pins: cp .tools/compat/package*.json tools/ && cp .tools/compat/sdks/package*.json tools/sdks/"
else
	grep -E '^ *--- FAIL|^FAIL|^panic' "$trial/tests.log" || true
	die "the tests above fail on these versions"
fi

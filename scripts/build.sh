#!/usr/bin/env bash
# Builds the static launcher, the same way for every use: build.sh VERSION FILE
. "$(dirname "$0")/lib.sh"

[ $# = 2 ] || die "usage: $0 VERSION FILE"
# Most of a run's resident memory is the binary itself, so its functions are packed closely.
CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-s -w -funcalign=16 -X main.version=$1" -o "$2" ./cmd/launcher

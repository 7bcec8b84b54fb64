#!/usr/bin/env bash
# Runs every fuzz target of the root module in turn, each for the time given (default 30s).
set -euo pipefail
cd "$(dirname "$0")/.."
count=0
for package in $(go list ./...); do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
		echo "== $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-30s}" -fuzzminimizetime 2s "$package"
		count=$((count + 1))
	done
done
echo "$count fuzz targets found nothing"
test "$count" -gt 0

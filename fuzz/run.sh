#!/usr/bin/env bash
# Usage: fuzz/run.sh [time [packages]]
# Runs every fuzz target of the packages (default ./...) in turn, each for that time (default 30s).
set -euo pipefail
cd "$(dirname "$0")/.."
packages=("${@:2}")
list=$(go list "${packages[@]:-./...}")
count=0
for package in $list; do
	for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
		echo "== $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-30s}" -fuzzminimizetime 2s "$package"
		count=$((count + 1))
	done
done
echo "$count fuzz targets found nothing"
test "$count" -gt 0

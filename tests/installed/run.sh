#!/bin/sh
# Installs a build, then builds and runs the examples against it. Usage: run.sh BUILD
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix"
cd "$work"
cmake -S "$here" -B examples -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build examples

test "$(examples/one_kernel)" = "1 2 11"
prefix/bin/poise synth --checkins 3000 --users 40 --places 100 --out city.csv
prefix/bin/poise train city.csv --epochs 2
expected=$(prefix/bin/poise recommend model.safetensors city.csv --user u01 --top 3 | tail -n +2 | cut -d, -f4)
test -n "$expected"
test "$(examples/train_and_recommend city.csv u01)" = "$expected"

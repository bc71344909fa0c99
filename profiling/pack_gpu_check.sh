#!/bin/sh
# Packs programs, the libraries that they need and the scripts into BUILD/gpu-check.
# Usage: pack_gpu_check.sh BUILD PROGRAM...
set -eu
here=$(dirname "$0")
build=$1
shift
folder=$build/gpu-check
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

mkdir "$staging/bin" "$staging/lib"
for program; do
  strip -o "$staging/bin/$program" "$build/$program"
  # The C library stays the target machine's own: its driver and loader depend on it.
  ldd "$build/$program" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
    xargs cp -Lu -t "$staging/lib"
done

rm -rf "$folder"
mkdir "$folder"
tar -czf "$folder/programs.tar.gz" -C "$staging" bin lib
cp "$here"/*.py "$folder"
megabytes=$(du -sm "$folder" | cut -f1)
echo "$folder: $megabytes MB. Copy it to the GPU machine and run: python3 gpu-check/gpu_check.py"
test "$megabytes" -lt 50

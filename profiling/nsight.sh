#!/bin/sh
# Profiles a poise command on a GPU.
#   nsight.sh timeline OUT COMMAND...        Nsight Systems; each op is an NVTX range
#   nsight.sh kernel REGEX OUT COMMAND...    Nsight Compute on three warm launches of the matching kernels
set -eu
mode=${1:-}
if [ "$mode" = timeline ] && [ $# -ge 3 ]; then
  out=$2
  shift 2
  exec nsys profile --trace=cuda,nvtx --stats=true --output "$out" "$@"
elif [ "$mode" = kernel ] && [ $# -ge 4 ]; then
  pattern=$2
  out=$3
  shift 3
  exec ncu --set full --clock-control none --cache-control none --import-source yes \
    --kernel-name "regex:$pattern" --launch-skip 2 --launch-count 3 --export "$out" "$@"
fi
sed -n '2,4s/^# //p' "$0" >&2
exit 2

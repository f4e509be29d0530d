#!/usr/bin/env bash
set -euo pipefail

tacho stat record -e page-faults,task-clock -o plain.data true
tacho stat record -e page-faults -I 10 -o - sleep 0.02 >pipe.data
tacho stat record -e cs -a -o cpus.data true || : # needs privilege

if command -v perf >/dev/null; then
    perf stat record -e page-faults,task-clock -I 10 -o perf.data sleep 0.02
    perf stat record -e cs -a --per-core -o perf-cpus.data true || :
fi

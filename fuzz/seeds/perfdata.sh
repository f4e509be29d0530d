#!/usr/bin/env bash
set -euo pipefail

few=(-e page-faults:u -c 20)
tacho record "${few[@]}" -o packed.data report_lines
tacho record "${few[@]}" -z 0 -o plain.data report_lines
tacho record "${few[@]}" -z 0 -o - report_lines >pipe.data
tacho record --off-cpu -F 50 -z 0 -o waits.data sh -c 'sleep 0.01 | cat'
tacho record --off-cpu -F 50 -z 0 --last 50ms -o snapshot report_regions tail
tacho record -F 50 -z 0 -o regions.data report_regions tail
tacho record -e page-faults:u -c 100 -z 0 --call-graph dwarf,512 -o raw-stacks.data report_lines

if command -v perf >/dev/null; then
    quick=(-q -N --no-bpf-event)
    perf record "${quick[@]}" -g -e '{cpu-clock,page-faults}:Su' -c 2000000 -o group.data report_lines
    perf record "${quick[@]}" -z "${few[@]}" -o - report_lines >perf-pipe.data
fi

#!/usr/bin/env bash
set -euo pipefail

tacho record -e page-faults:u,cpu-clock:u -o - report_lines |
    tacho report -i - -o packed.pb.gz
gzip -dc packed.pb.gz >plain.pb

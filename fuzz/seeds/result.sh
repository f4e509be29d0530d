#!/usr/bin/env bash
set -euo pipefail

cp "$SOURCE_DIR"/tests/formats/stat-1*.json .
tacho stat --format json -o plain.json true 'solve:cpu-time<=+1.5ms'
PMI_RANK=2 PMI_SIZE=4 tacho stat --format json -o rank.json -r 2 -e page-faults true

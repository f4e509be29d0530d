#!/usr/bin/env bash
set -euo pipefail

for scene in threads recursion odd_names mistakes family gate; do
    tacho stat -e task-clock,page-faults,duration_time regions $scene 3 dump >"counted-$scene"
    tacho record -o recording regions $scene 3 dump >"traced-$scene"
done
rm recording*

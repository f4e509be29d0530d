#!/usr/bin/env bash
set -euo pipefail

for how in dump move; do
    jit_phases $how 0 first 'JS:*second /a.js:1:1' >/dev/null
done

#!/usr/bin/env bash
set -euo pipefail

objcopy -O binary -j .text "$(command -v chains_no_rules)" text
for start in '\x00\x40' '\x00\xc0' '\x01\x80' '\x02\x80'; do
    { printf '%b' "$start"; head -c 2048 text; } >"code-${start//\\/}"
done
rm text

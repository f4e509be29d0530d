#!/usr/bin/env bash
set -euo pipefail

# In each layout, a table of one function, which has another inlined in its second half.
python3 - <<'END'
from struct import pack

for magic, call, more in ((0xfffffff0, pack("<12xII", 8, 4), []),
                          (0xfffffff1, pack("<4xII4x", 8, 4), [1])):
    names, units, files = b"\0main.f\0main.g\0", pack("<I", 0), b"f.go\0"
    values = bytes([0, 2, 4, 48, 28, 0, 2, 32, 0, 22, 16, 6, 16, 0, 0, 16, 2, 16, 0])
    record = [0, 1, 0, 0, 1, 6, 9, 3, 0, *more, 4 << 24, 0, 0, 14, 0, 0, 0, 72]
    parts = [call, names, units, files, values, pack(f"<{3 + len(record)}I", 0, 12, 32, *record)]
    starts = [72 + sum(map(len, parts[:i])) for i in range(1, 6)]
    with open(f"table-{magic:x}", "wb") as seed:
        seed.write(pack("<IHBB8Q", magic, 0, 1, 8, 1, 1, 0x1000, *starts) + b"".join(parts))
END

#!/usr/bin/env bash
set -euo pipefail

# A thread of 3.11 and of 3.12 with one frame, and tables of offsets for 3.13 and 3.14.
python3 - <<'END'
import struct

INTERPRETER, THREAD, CFRAME, FRAME, ENTRY, CODE, NAME, TABLE = range(128, 1152, 128)
for minor, head, tid, current, code, first_line, text in ((11, 2, 20, 1, 4, 9, 6),
                                                          (12, 9, 18, 0, 0, 8, 5)):
    pointers = {5: INTERPRETER, INTERPRETER + head: THREAD, THREAD + 7: CFRAME,
                CFRAME + current: FRAME, FRAME + code: CODE, FRAME + 7: CODE + 25,
                CODE + 14: NAME, CODE + 16: NAME, CODE + 17: TABLE}
    numbers = {THREAD + tid: 1, CODE + 2: 40, CODE + first_line: 7, NAME + 2: 1, NAME + 4: 0x64,
               NAME + text: ord("f"), TABLE + 2: 16}
    words = {at: to << 2 | 1 for at, to in pointers.items()}
    words |= {at: number << 2 for at, number in numbers.items()}
    words |= {CODE + 1: 2, TABLE + 4: 0x5b, TABLE + 5: 0x77}
    # Noise, for is_entry or an entry frame's owner.
    words |= {FRAME + 8: 0xf7} if minor == 11 else {FRAME + 1: ENTRY << 2 | 1, ENTRY + 8: 7}
    with open(f"thread-3.{minor}", "wb") as seed:
        seed.write(struct.pack("<B1152H", minor - 11, *(words.get(i, 0) for i in range(1152))))
for minor in 13, 14:
    with open(f"offsets-3.{minor}", "wb") as seed:
        seed.write(struct.pack("<B256H", minor - 11, *[(i % 8 + 96) * 8 << 2 for i in range(96)],
                               *[(i % 64) << 2 | 1 for i in range(160)]))
END

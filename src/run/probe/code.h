/* What in a function's machine code decides the kind of trap for it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether a function's code jumps back to its own first instruction, where a trap would take each
 * turn of the loop for a new call. On x86-64 other bytes can look like such a jump. */
bool code_loops_to_start(const uint8_t *code, size_t size);

/* Whether its first instruction is known neither to branch nor to touch data. A uprobe lets that
 * one run before counting starts. */
bool code_starts_plainly(const uint8_t *code, size_t size);

/* Puts in a recording what JIT compilers have said of the code that samples touched. */
#pragma once

#include "support/bytes.h"
#include "symbol/binary.h"

/* Takes the offsets that are new since the last call for this binary. Entries go on being put as
 * they appear, so call it even if there are none. */
void put_generated_code(struct bytes *extras, struct binary *binary, const uint64_t *offsets,
                        size_t count, bool last);

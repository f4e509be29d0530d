/* Undoes gzip or zstd around a whole file, as its bytes come. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* A file may unpack to this many bytes, and to so many more for each packed one. */
enum { UNPACKED_ALLOWANCE = 256 << 20, GZIP_RATIO_MAX = 400, ZSTD_RATIO_MAX = 5000 };

enum { PACKING_MAGIC_SIZE = 4 };

struct unpacker;

/* NULL unless a packed file starts with these bytes. */
struct unpacker *unpacker_for(struct cursor start);
void unpacker_free(struct unpacker *unpacker);

/* Takes some of `packed`, and returns how many bytes it has put in `to`, or a negative errno. It
 * gives none only once it has taken all. `size` is from 1 to INT_MAX. */
int unpacker_run(struct unpacker *unpacker, struct cursor *packed, void *to, size_t size,
                 struct tacho_error *error);

/* Whether the file may end after what was taken. */
bool unpacker_is_at_end(const struct unpacker *unpacker);

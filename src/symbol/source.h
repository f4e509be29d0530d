/* From an offset to source lines and inlined functions, by DWARF. Only the units asked about are
 * read. Go and generated code have tables of their own. Any thread may call these, and the strings
 * live as long as the binary. */
#pragma once

#include "symbol/binary.h"

enum { INLINE_DEPTH_MAX = 64 };

struct source_frame {
    const char *function; /* for demangle(); NULL if unknown */
    const char *file;     /* with the folder it was compiled in; NULL if unknown */
    unsigned line;        /* 0 if unknown */
};

/* Gives what `addr2line -f -i` does, innermost first: every frame but the last is inlined into
 * the next, whose line is that of the call. Returns how many, 0 without debug information.
 * For a return address, ask about the offset before it. */
size_t binary_source(struct binary *binary, uint64_t offset,
                     struct source_frame frames[INLINE_DEPTH_MAX]);

/* The same without files and lines, which is much quicker. */
size_t binary_inlines(struct binary *binary, uint64_t offset,
                      struct source_frame frames[INLINE_DEPTH_MAX]);

/* False only if those two would give nothing for any offset. */
bool binary_may_have_source(struct binary *binary);

/* False only if no function that a user may mean by that name is inlined in it. */
bool binary_may_inline(struct binary *binary, const char *name);

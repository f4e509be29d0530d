/* The frames of interpreted functions in a recording's call chains, and the frames of the
 * interpreter that ran them. See docs/formats.md. */
#pragma once

#include "perfdata/extras.h"
#include "symbol/space.h"

/* All zero is empty. */
struct interpreted_functions {
    VEC(struct binary *) files; /* by the function's number */
    VEC(uint8_t) roles;         /* by location */
};

/* They come in the order of their numbers. */
void interpreted_define(struct interpreted_functions *functions, struct binaries *binaries,
                        const struct extra_interpreted *function);

/* Without a binary if the address is not that of a function that was defined. */
struct place interpreted_locate(const struct interpreted_functions *functions, uint64_t address);

struct chain;
struct interner;

/* In a chain that has interpreted frames, drops those of the interpreter itself. */
void interpreted_fold(struct interpreted_functions *functions, const struct interner *locations,
                      struct chain *chain);

void interpreted_functions_free(struct interpreted_functions *functions);

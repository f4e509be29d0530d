/* Turns the jitdump files that a recording maps into what any reader understands: a file
 * jitted-PID-N.so beside the dump for each piece of code, and a record that maps it. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/order.h"
#include "support/bytes.h"
#include "support/intern.h"
#include "support/notes.h"

/* Starts as zeros, but for the first two members. */
struct jitted {
    const struct header *header;
    struct notes *notes;
    struct interner paths;
    VEC(struct injected_dump *) dumps;
    uint64_t next_due; /* no dump has code from before this left */
};

/* Takes the kernel's records in order of time, and appends the mappings that go before this one.
 * Returns 1 if the record is to be kept too, and 0 if not. */
int jitted_take(struct jitted *jitted, const struct timed_record *record, struct bytes *out,
                struct tacho_error *error);

void jitted_free(struct jitted *jitted);

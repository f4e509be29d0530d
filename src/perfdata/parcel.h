/* Some records that are kept in memory, maybe compressed. They never change, so threads can share
 * them. */
#pragma once

#include <stdatomic.h>
#include <zstd.h>

#include "support/bytes.h"

struct parcel {
    struct parcel *next; /* for its first owner */
    uint64_t until_ns;   /* likewise */
    atomic_uint owners;
    size_t size, stored_size; /* the same if it is not compressed */
    uint8_t stored[];
};

/* `zstd` may be NULL. */
struct parcel *parcel_new(const struct bytes *records, ZSTD_CCtx *zstd);

struct parcel *parcel_share(struct parcel *parcel);
void parcel_release(struct parcel *parcel);

/* Replaces what `records` has. `*zstd` is made when first needed. */
void parcel_unpack(const struct parcel *parcel, ZSTD_DCtx **zstd, struct bytes *records);

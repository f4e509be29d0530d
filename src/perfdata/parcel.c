#include "perfdata/parcel.h"

enum { LEVEL = 1 };

struct parcel *parcel_new(const struct bytes *records, ZSTD_CCtx *zstd)
{
    void *packed = zstd ? reallocate(NULL, records->len, 1) : NULL;
    size_t size =
        zstd ? ZSTD_compressCCtx(zstd, packed, records->len - 1, records->at, records->len, LEVEL)
             : records->len;
    size = MIN(size, records->len); /* an error is a very large size */
    struct parcel *parcel = reallocate(NULL, sizeof *parcel + size, 1);
    *parcel = (struct parcel){.owners = 1, .size = records->len, .stored_size = size};
    memcpy(parcel->stored, packed && size < records->len ? packed : records->at, size);
    free(packed);
    return parcel;
}

struct parcel *parcel_share(struct parcel *parcel)
{
    parcel->owners++;
    return parcel;
}

void parcel_release(struct parcel *parcel)
{
    if (--parcel->owners == 0)
        free(parcel);
}

void parcel_unpack(const struct parcel *parcel, ZSTD_DCtx **zstd, struct bytes *records)
{
    records->len = 0;
    if (parcel->stored_size == parcel->size) {
        put_bytes(records, parcel->stored, parcel->size);
        return;
    }
    *zstd = *zstd ?: must_have(ZSTD_createDCtx());
    if (ZSTD_decompressDCtx(*zstd, put_room(records, parcel->size), parcel->size, parcel->stored,
                            parcel->stored_size) != parcel->size)
        out_of_memory();
}

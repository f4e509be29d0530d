#include "support/unpack.h"

#include <zlib.h>
#include <zstd.h>

#include "support/memory.h"

enum { WITH_GZIP_HEADER = 16, ZSTD_WINDOW_LOG_MAX = 28 };

struct unpacker {
    ZSTD_DCtx *zstd; /* or NULL for gzip */
    z_stream gzip;
    bool is_at_end;
    uint64_t taken, given;
};

struct unpacker *unpacker_for(struct cursor start)
{
    uint32_t magic = take_u32(&start);
    bool is_gzip = (magic & 0xffffff) == 0x088b1f;
    if (!is_gzip && magic != ZSTD_MAGICNUMBER &&
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
        return NULL;
    struct unpacker *unpacker = NEW(struct unpacker);
    if (!is_gzip) {
        unpacker->zstd = must_have(ZSTD_createDCtx());
        ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG_MAX);
    } else if (inflateInit2(&unpacker->gzip, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK) {
        out_of_memory();
    }
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker && !unpacker->zstd)
        inflateEnd(&unpacker->gzip);
    else if (unpacker)
        ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker);
}

/* Files that were joined with cat unpack to one. */
static int run_gzip(struct unpacker *unpacker, struct cursor *packed, void *to, size_t size,
                    struct tacho_error *error)
{
    z_stream *gzip = &unpacker->gzip;
    if (unpacker->is_at_end)
        inflateReset(gzip);
    gzip->next_in = (Bytef *)packed->at;
    gzip->avail_in = (uInt)packed->left;
    gzip->next_out = to;
    gzip->avail_out = (uInt)size;
    int status = inflate(gzip, Z_NO_FLUSH);
    take_bytes(packed, packed->left - gzip->avail_in);
    unpacker->is_at_end = status == Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return fail_with(error, -EBADMSG, "its gzip packing is damaged: %s",
                         gzip->msg ?: zError(status));
    return (int)(size - gzip->avail_out);
}

static int run_zstd(struct unpacker *unpacker, struct cursor *packed, void *to, size_t size,
                    struct tacho_error *error)
{
    ZSTD_inBuffer in = {.src = packed->at, .size = packed->left};
    ZSTD_outBuffer out = {.dst = to, .size = size};
    size_t status = ZSTD_decompressStream(unpacker->zstd, &out, &in);
    take_bytes(packed, in.pos);
    unpacker->is_at_end = status == 0;
    if (ZSTD_isError(status))
        return fail_with(error, -EBADMSG, "its zstd packing cannot be undone: %s",
                         ZSTD_getErrorName(status));
    return (int)out.pos;
}

int unpacker_run(struct unpacker *unpacker, struct cursor *packed, void *to, size_t size,
                 struct tacho_error *error)
{
    if (unpacker->is_at_end && !packed->left)
        return 0;
    int given;
    unpacker->taken += packed->left;
    do
        given = (unpacker->zstd ? run_zstd : run_gzip)(unpacker, packed, to, size, error);
    while (!given && packed->left);
    unpacker->taken -= packed->left;
    unpacker->given += (uint64_t)MAX(given, 0);
    int ratio = unpacker->zstd ? ZSTD_RATIO_MAX : GZIP_RATIO_MAX;
    if (unpacker->given <= UNPACKED_ALLOWANCE + unpacker->taken * (uint64_t)ratio)
        return given;
    error_describe(error, -EFBIG, "it unpacks to more than %d times its size", ratio);
    error_remedy(error, "If you trust it, unpack it first.");
    return -EFBIG;
}

bool unpacker_is_at_end(const struct unpacker *unpacker)
{
    return unpacker->is_at_end;
}

#include "output/profile/gzip.h"

#include <limits.h>
#include <zlib.h>

enum {
    LEVEL = 3, /* higher ones take several times as long to save a few percent */
    WITH_GZIP_HEADER = 16,
    MEMORY_LEVEL = 8,
};

void gzip_in_place(struct bytes *bytes)
{
    z_stream stream = {.next_in = bytes->at};
    if (deflateInit2(&stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    struct bytes zipped = {0};
    uint8_t block[64 * 1024];
    for (int status = Z_OK; status == Z_OK;) {
        size_t left = bytes->len - stream.total_in;
        stream.avail_in = (uInt)MIN(left, UINT_MAX);
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
        put_bytes(&zipped, block, sizeof block - stream.avail_out);
    }
    deflateEnd(&stream);
    VEC_FREE(bytes);
    *bytes = zipped;
}

/* The limits of one run. Whatever passes one is left out, and a note says so. */
#pragma once

enum {
    REGIONS_MAX = 4096,    /* distinct names */
    REGION_NAME_MAX = 255, /* bytes */
    REGION_DEPTH_MAX = 1024,
    REGION_EVENTS_MAX = 64,
    REGION_POOL_SIZE = 96 << 20, /* address space: only what is used takes memory */
    CHUNK_SIZE = 4096,           /* of timestamped edges; each live thread holds one */
    CHUNKS_MAX = REGION_POOL_SIZE / CHUNK_SIZE,
};

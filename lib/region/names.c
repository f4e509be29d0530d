#include "region/names.h"

#include <string.h>

uint32_t name_hash(const char *name, size_t most)
{
    uint32_t hash = 2166136261; /* FNV-1a */
    for (size_t i = 0; name[i] && i < most; i++)
        hash = (hash ^ (uint8_t)name[i]) * 16777619;
    return hash;
}

static uint32_t first_bucket(const char *name)
{
    uint32_t hash = name_hash(name, REGION_NAME_MAX + 1);
    return (hash ^ hash >> 16) % NAME_BUCKETS;
}

static bool is_named(const struct shared_header *header, uint32_t region, const char *name)
{
    return region < REGIONS_MAX &&
           strncmp(header->names[region].text, name, REGION_NAME_MAX + 1) == 0;
}

uint32_t name_find(const struct region_memory *memory, const char *name, const uint32_t *known,
                   uint32_t known_count)
{
    uint32_t first = first_bucket(name);
    for (uint32_t probe = 0; probe < NAME_BUCKETS; probe++) {
        uint32_t region = LOAD(memory->header->buckets[(first + probe) % NAME_BUCKETS]) - 1U;
        if (region == NO_REGION)
            break;
        if (region < known_count && known[region] && is_named(memory->header, region, name))
            return region;
    }
    return NO_REGION;
}

static uint32_t write_name(struct shared_header *header, const char *name, size_t length)
{
    uint32_t region =
        LOAD(header->names_used) < REGIONS_MAX ? TAKE_NEXT(header->names_used) : NO_REGION;
    if (region >= REGIONS_MAX)
        return NO_REGION;
    memcpy(header->names[region].text, name, length + 1);
    return region;
}

/* A name is written before its bucket is claimed. Of two threads that race with one name, the
 * loser's copy stays unused. */
uint32_t name_register(const struct region_memory *memory, const char *name)
{
    struct shared_header *header = memory->header;
    size_t length = strnlen(name, REGION_NAME_MAX + 1);
    if (length > REGION_NAME_MAX) {
        memory_count_loss(memory, LOSS_LONG_NAME);
        return NO_REGION;
    }
    uint32_t first = first_bucket(name), written = NO_REGION;
    for (uint32_t probe = 0; probe < NAME_BUCKETS; probe++) {
        uint16_t *bucket = &header->buckets[(first + probe) % NAME_BUCKETS];
        uint16_t held = ACQUIRE(*bucket);
        if (!held) {
            if (written == NO_REGION)
                written = write_name(header, name, length);
            if (written == NO_REGION)
                break;
            if (__atomic_compare_exchange_n(bucket, &held, (uint16_t)(written + 1), false,
                                            __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
                return written;
        }
        if (is_named(header, held - 1U, name))
            return held - 1U;
    }
    memory_count_loss(memory, LOSS_MANY_NAMES);
    return NO_REGION;
}

void name_copy(const struct region_memory *memory, uint32_t region, char name[REGION_NAME_MAX + 1])
{
    memcpy(name, memory->header->names[region % REGIONS_MAX].text, REGION_NAME_MAX);
    name[REGION_NAME_MAX] = '\0';
}

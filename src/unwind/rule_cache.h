/* The rule for each address, worked out once. A process's addresses go through a direct-mapped
 * table; behind that, rules are kept by binary and offset, so new processes find them warm. */
#pragma once

#include "base/macros.h"
#include "support/intern.h"
#include "symbol/space.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

enum { RULE_SLOT_BITS = 14 };

struct rule_slot {
    uint64_t key, version;
    const struct rule *rule;
};

struct rule_cache {
    enum arch arch;
    memory_reader *read_memory;  /* or NULL */
    uint32_t tid;                /* whose stack is being walked */
    struct shared_rules *shared; /* or NULL */
    struct map by_place;
    uint64_t era;          /* of the binaries */
    struct interner rules; /* a few hundred serve a whole program */
    struct rule_slot slots[1 << RULE_SLOT_BITS];
};

const struct rule *rule_cache_load(struct rule_cache *cache, const struct space *space,
                                   uint64_t address, bool exact);

/* An address is `exact` if a thread stopped there, and otherwise the last byte of a call. The rule
 * holds until the next call. */
static inline const struct rule *rule_cache_get(struct rule_cache *cache, const struct space *space,
                                                uint64_t version, uint64_t address, bool exact)
{
    uint64_t key = address << 1 | exact;
    struct rule_slot *slot = &cache->slots[key * 0x9e3779b97f4a7c15 >> (64 - RULE_SLOT_BITS)];
    if (unlikely(slot->key != key || slot->version != version))
        *slot = (struct rule_slot){key, version, rule_cache_load(cache, space, address, exact)};
    return slot->rule;
}

void rule_cache_free(struct rule_cache *cache);

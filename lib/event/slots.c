#include "event/slots.h"

enum {
    EVENT_AND_UMASK = 0xffff,
    FIRST_METRIC = 0x8000,
    LAST_LEVEL_1_METRIC = 0x8300,
    LAST_LEVEL_2_METRIC = 0x8700,
};

/* edge, pc, any, inv, cmask, in_tx and in_tx_cp. The kernel sets the other bits itself. */
#define FILTER_BITS UINT64_C(0x3ffac0000)

enum slots_role slots_role_of(const struct encoding *encoding)
{
    unsigned code = encoding->attr.config & EVENT_AND_UMASK;
    bool metric = code >= FIRST_METRIC && code <= LAST_LEVEL_2_METRIC && (code & 0xff) == 0;
    if (!encoding_is_raw(encoding) || (!metric && code != SLOTS_CONFIG) ||
        !pmu_alias(encoding->pmu, "slots"))
        return ROLE_NONE;
    if (!metric)
        return ROLE_SLOTS;
    return code <= LAST_LEVEL_1_METRIC || pmu_alias(encoding->pmu, "topdown-heavy-ops")
               ? ROLE_METRIC
               : ROLE_NONE;
}

bool slots_is_filtered(const struct encoding *encoding)
{
    return encoding->attr.config & FILTER_BITS || encoding->attr.config1 || encoding->attr.config2;
}

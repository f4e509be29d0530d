/* What a recording says that the kernel dropped. All zero is nothing. */
#pragma once

#include "perfdata/order.h"
#include "support/notes.h"

struct losses {
    uint64_t records;        /* as the kernel told while recording */
    uint64_t records_at_end; /* the same, as perf read them afterwards */
    uint64_t by_hardware;
    uint64_t throttles;
};

/* Takes any record of the kernel's. False if it is damaged. */
bool losses_take(struct losses *losses, const struct timed_record *record);

uint64_t losses_total(const struct losses *losses);
void losses_add_notes(const struct losses *losses, uint64_t samples_kept, struct notes *notes);

/* The names and mappings of threads that are not recorded, but wake one that is. All zero knows
 * none. */
#pragma once

#include "record/sampler.h"

struct outsiders {
    struct map described; /* by tid: those that the recording has a name for */
    struct map kept;      /* by pid: a struct bytes of records */
};

/* The holder of a lock often releases it by ending, and is gone before its wakeup is read. So this
 * looks at the machine's processes beforehand, as far as that is quick: those near `pid` first. */
void outsiders_look_ahead(struct outsiders *outsiders, const struct sampler *sampler, pid_t pid);

/* Takes any record but a sample. */
void outsiders_follow(struct outsiders *outsiders, const void *record);

/* Appends the records that a thread lacks, if any. */
void outsiders_describe(struct outsiders *outsiders, const struct sampler *sampler,
                        const struct origin *origin, struct bytes *out);

/* Forgets the threads that had ended by the last call, and lists them. Appends a record of the end
 * of each outsider that it finds gone, which the kernel has not made. */
void outsiders_forget_ended(struct outsiders *outsiders, const struct sampler *sampler,
                            uint64_t time, struct id_list *forgotten, struct bytes *out);

void outsiders_free(struct outsiders *outsiders);

/* The regions of a program that measures itself, shared with the programs that it starts. Forked
 * children have its memory anyway. Those that call exec find it among an ancestor's descriptors. */
#pragma once

#include <sys/types.h>

#include "region/memory.h"

struct family {
    struct region_memory memory;
    pid_t head; /* the process that made the memory, and writes the result */
    int fd;     /* the head's descriptor for it, or -1 */
    ino_t inode;
    bool is_head; /* not another copy of the library in that process */
};

/* Maps the memory of this process or an ancestor, if it is for the same output and events.
 * Otherwise makes its own. */
int family_join(struct family *family, const char *output, const char *events,
                const struct counter_set *set);

/* At exit. True if it falls to this process to write the result: it is the head, or outlived it. */
bool family_leave(struct family *family);

/* The version of an IFUNC, such as memcpy, that the loader picks on this machine. */
#pragma once

#include "run/target/options.h"
#include "symbol/elf_file.h"

struct ifunc_pick {
    uint64_t file_offset;
    bool is_elsewhere;    /* in the vDSO, and not in the file */
    char shared_with[64]; /* another function that has the same code, or "" */
};

/* Only for the libraries that tacho itself has loaded, so that no code of the target's is run. */
bool ifunc_find_pick(struct elf_file *file, const char *name, struct ifunc_pick *pick);

/* False if the target has other GLIBC_TUNABLES, which can hide features of the CPU. */
bool ifunc_picks_are_ours(const struct target_options *target);

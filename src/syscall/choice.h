/* Which system calls a user asked for. All zero is all. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "syscall/names.h"

struct syscall_choice {
    VEC(char *) wanted, unwanted; /* names and globs */
    uint64_t least_ns;
    bool only_failures;
};

/* Adds "openat,read*", or after a "!", leaves those out. */
int syscall_choice_add(struct syscall_choice *choice, const char *text, struct tacho_error *error);

bool syscall_choice_has(const struct syscall_choice *choice, const char *name);

void syscall_choice_free(struct syscall_choice *choice);

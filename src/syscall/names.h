/* The names of system calls and of their errors, as the kernel's headers had them at build time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/registers.h"

enum syscall_abi { ABI_X86_64, ABI_I386, ABI_ARM64, ABI_ARM, ABI_UNKNOWN };

struct numbered_name {
    int32_t number;
    char name[32];
};

enum syscall_abi syscall_abi_of(enum arch arch, bool is_32_bit);

/* Ends with an empty name. */
const struct numbered_name *syscall_table(enum syscall_abi abi);

/* "read", or "syscall_451" for one that the headers lack. */
struct numbered_name syscall_name(enum syscall_abi abi, int32_t number);

/* "ENOENT", or "errno_999". */
struct numbered_name error_name(int32_t number);

/* The kernel keeps these from programs: after a signal, it starts the call again or gives EINTR. */
static inline bool error_is_restart(int64_t number)
{
    return number >= 512 && number <= 516;
}

/* What strerror() says, or what the kernel's own codes mean. */
const char *error_meaning(int32_t number);

#include "syscall/names.h"

#include <stdio.h>
#include <string.h>

static const struct numbered_name errors[] = {
#include <kernel_names/errors.inc>
    {512, "ERESTARTSYS"},    /* these are in no installed header */ {513, "ERESTARTNOINTR"},
    {514, "ERESTARTNOHAND"}, {516, "ERESTART_RESTARTBLOCK"},
    {524, "ENOTSUPP"},       {0},
};

static const struct numbered_name x86_64_calls[] = {
#include <kernel_names/x86_64.inc>
    {0},
};

static const struct numbered_name i386_calls[] = {
#include <kernel_names/i386.inc>
    {0},
};

static const struct numbered_name arm64_calls[] = {
#include <kernel_names/arm64.inc>
    {0},
};

static const struct numbered_name arm_calls[] = {
#include <kernel_names/arm.inc>
    {0},
};

enum syscall_abi syscall_abi_of(enum arch arch, bool is_32_bit)
{
    if (arch == ARCH_OTHER)
        return ABI_UNKNOWN;
    if (arch == ARCH_ARM64)
        return is_32_bit ? ABI_ARM : ABI_ARM64;
    return is_32_bit || arch == ARCH_I386 ? ABI_I386 : ABI_X86_64;
}

const struct numbered_name *syscall_table(enum syscall_abi abi)
{
    static const struct numbered_name none[] = {{0}};
    const struct numbered_name *tables[] = {x86_64_calls, i386_calls, arm64_calls, arm_calls, none};
    return tables[abi];
}

static struct numbered_name look_up(const struct numbered_name *table, int32_t number,
                                    const char *kind)
{
    for (; *table->name; table++)
        if (table->number == number)
            return *table;
    struct numbered_name made = {.number = number};
    snprintf(made.name, sizeof made.name, "%s_%d", kind, number);
    return made;
}

struct numbered_name syscall_name(enum syscall_abi abi, int32_t number)
{
    return look_up(syscall_table(abi), number, "syscall");
}

struct numbered_name error_name(int32_t number)
{
    return look_up(errors, number, "errno");
}

const char *error_meaning(int32_t number)
{
    return error_is_restart(number) ? "Interrupted, and may start again" : strerror(number);
}

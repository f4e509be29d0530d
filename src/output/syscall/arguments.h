/* A system call's arguments and result as text. */
#pragma once

#include "syscall/calls.h"

/* How to show each argument of one call. All zero is for a call of which nothing is known. */
struct argument_styles {
    struct argument_style {
        char label[40], text_field[48];
        int form;
    } of[SYSCALL_ARGUMENTS];
    size_t count;
    bool is_known, returns_address;
};

/* `signature` may have no fields. */
struct argument_styles argument_styles_of(const char *name, const struct trace_layout *signature);

void put_arguments(struct bytes *out, const struct argument_styles *styles,
                   const struct syscall *call);
void put_result(struct bytes *out, const struct argument_styles *styles,
                const struct syscall *call);

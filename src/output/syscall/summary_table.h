/* A summary of system calls as tables, JSON or CSV. docs/trace.md lists the fields. */
#pragma once

#include "output/term/terminal.h"
#include "syscall/summary.h"

void syscall_summary_print(const struct syscall_summary *summary, const struct terminal *terminal);

void syscall_summary_write_json(FILE *stream, const struct syscall_summary *summary, uint64_t lost,
                                const struct notes *notes);

void syscall_summary_write_csv(FILE *stream, const struct syscall_summary *summary);

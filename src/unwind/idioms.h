/* Rules for code that has no call frame information, from what its instructions are known to do.
 * An offset is `exact` if a thread stopped there, and otherwise the last byte of a call. */
#pragma once

#include "symbol/elf_file.h"
#include "unwind/rule.h"

/* The code to which a signal handler returns. */
bool signal_return_rule(struct rule *rule, enum arch arch, const struct elf_file *file,
                        uint64_t offset, bool exact);

/* PLT stubs, the first and last instructions of functions, and the start of a process. */
bool idiom_rule(struct rule *rule, enum arch arch, const struct elf_file *file, uint64_t offset,
                bool exact);

/* Whether a thread that stopped here is inside that system call. */
bool follows_execve(enum arch arch, const struct elf_file *file, uint64_t offset);

/* Corrects a rule that came from rows which are known to be wrong. */
void mend_rule(struct rule *rule, enum arch arch, const struct elf_file *file, uint64_t offset);

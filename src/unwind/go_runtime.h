/* Rules for Go's code. Its own table has the size of each frame, but only the names of some
 * functions say where a stack begins, and where the runtime makes calls that no instruction did. */
#pragma once

#include "symbol/binary.h"
#include "symbol/elf_file.h"
#include "unwind/rule.h"

/* False outside the code that the file's Go table describes. The rule saves the frame pointer only
 * where that register points to the function's own frame. */
bool go_rule(struct rule *rule, enum arch arch, struct elf_file *file, uint64_t offset, bool exact);

/* For Go before 1.18, whose rules come from .debug_frame: ends the walk where its stack ends. */
void mend_go_rule(struct rule *rule, struct binary *binary, uint64_t offset);

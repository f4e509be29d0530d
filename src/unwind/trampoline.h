/* With -X perf, CPython 3.12 and early 3.13 on x86-64 call each function through its own copy of a
 * stub that has neither call frame information nor a frame pointer. */
#pragma once

#include "unwind/rule.h"
#include "unwind/unwind.h"

/* For an address of generated code. The stub is known by its bytes or, with no `read_memory`, by
 * its entry in the JIT map. */
bool trampoline_rule(struct rule *rule, struct place place, memory_reader *read_memory,
                     uint32_t tid);

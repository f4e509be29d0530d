/* Rules for code that has no call frame information, such as musl's, from reading the code. It
 * takes no symbols: the way from an address to a return shows what the function has on the stack.
 * For one that never returns, the way from its prologue does. */
#pragma once

#include "unwind/code_path.h"
#include "unwind/rule.h"

/* `at` is `exact` if a thread stopped there, and otherwise a return address. Each leaves the rule
 * as it was if it returns false. */
bool code_rule(struct rule *rule, const struct code *code, uint64_t at, bool exact);

/* Only if a path with no call or switch on it shows that the frame pointer is the caller's. */
bool frameless_code_rule(struct rule *rule, const struct code *code, uint64_t at);

/* Rules for generated code whose runtime has described its frames in a jitdump file. */
#pragma once

#include "symbol/jit.h"
#include "unwind/rule.h"

/* False, with the rule unchanged, if there is no usable row for the address. */
bool jit_rule(struct rule *rule, enum arch arch, const struct jit_frames *frames);

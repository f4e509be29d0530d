/* What the instructions of a Go program say about who called whom. Addresses are the process's. */
#pragma once

#include "symbol/space.h"
#include "unwind/registers.h"

/* Whether Go's table describes the code at an address. */
bool is_go_code(const struct space *space, uint64_t address);

/* Whether the instruction before a return address calls the function that holds `callee`. */
bool go_call_leads_to(const struct space *space, enum arch arch, uint64_t return_address,
                      uint64_t callee);

/* Whether an address is in the function through which Go calls C. Its first argument is the
 * `entry`, which cgo has written for one C function. */
bool is_go_call_of_c(const struct space *space, uint64_t address);

/* Whether the outermost frame of a call to that entry can be at the address. */
bool c_entry_leads_to(const struct space *space, enum arch arch, uint64_t entry, uint64_t address);

/* On x86-64, frame pointers lead from a function that has no frame to its caller's caller, at
 * `return_address`. Gives a return address in the function between them, or 0. `inner` is in what
 * the callee has called, or 0. */
uint64_t go_skipped_caller(const struct space *space, uint64_t inner, uint64_t callee,
                           uint64_t return_address);

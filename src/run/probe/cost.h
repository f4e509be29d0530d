/* What a trap costs the thread that it stops. */
#pragma once

/* In nanoseconds of that thread's CPU time, measured once on a child that does nothing else. NAN if
 * that fails. */
double trap_cost_ns(void);

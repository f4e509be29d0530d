/* Keeps the recorder's threads running among any number of busy ones, as far as privilege allows.
 * Each acts on the calling thread alone, and leaves a policy that the user chose as it is. */
#pragma once

#include <stdbool.h>

/* For a thread that does little, but must do it on time. True if it is now a real-time one. */
bool priority_make_prompt(void);
void priority_leave_real_time(void);

/* For a thread that needs its share of a CPU. */
void priority_make_heavy(void);

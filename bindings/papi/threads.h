/* The threads that PAPI knows of, their own data, and the user's locks. */
#pragma once

#include "library.h"

/* Never reused, and new in a forked child. 0 until thread_identify() is called. */
extern THREAD_LOCAL uint64_t this_thread;

uint64_t thread_identify(void);
void threads_after_fork(void);
void threads_forget_all(void);

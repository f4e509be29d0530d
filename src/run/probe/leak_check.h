/* A sanitizer's leak check stops the program's threads with ptrace, and ends the program if it
 * cannot. So the tracer watches the system calls of such a program, to let go just before. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

bool program_checks_leaks(pid_t tid);

bool call_starts_leak_check(uint64_t number, uint64_t first_argument);

/* A failing call returns through one of these, which keep its cause for PAPI_strerror() and
 * PAPI_perror() on the same thread. Each gives back PAPI's code. */
#pragma once

#include "library.h"

void error_keep(int code);
void error_keep_cause(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These are macros so that analysers see that a failure is not PAPI_OK. */
#define fail(code) (error_keep(code), (code))
#define fail_because(code, ...) (error_keep_cause(code, __VA_ARGS__), (code))

/* The nearest name takes long to find, so that waits until someone asks for the cause. */
void error_keep_unknown(const char *name);

int fail_as_tacho_did(const struct tacho_error *error);
int fail_with_errno(int negative_errno);

int debug_level(void);
PAPI_debug_handler_t debug_handler(void);
int debug_set(int level, PAPI_debug_handler_t handler);

/* The cause and remedy of this thread's last failure, or else PAPI's text for its code. */
void error_explain(char *text, size_t size);

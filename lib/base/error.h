/* The one way to fail: fill in a tacho_error, which may be NULL, and return a negative errno. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <tacho/error.h>

#include "base/macros.h"

void error_describe(struct tacho_error *error, int code, const char *format, ...) PRINTF(3, 4);

/* Adds ": " and the text of `code` to the message. */
void error_describe_system(struct tacho_error *error, int code, const char *format, ...)
    PRINTF(3, 4);

/* Adds two lines to the message: `text`, and a caret under its byte `offset`. */
void error_point_at(struct tacho_error *error, const char *text, size_t offset);

void error_remedy(struct tacho_error *error, const char *format, ...) PRINTF(2, 3);

/* These are macros so that compilers and analysers see that a failure is negative. */

/* return fail_with(error, -EINVAL, "no event is named %s", name); */
#define fail_with(error, code, ...)                        \
    ({                                                     \
        int failure_code_ = (code);                        \
        error_describe(error, failure_code_, __VA_ARGS__); \
        failure_code_;                                     \
    })

/* return fail_system(error, -errno, "cannot open %s", path); */
#define fail_system(error, code, ...)                             \
    ({                                                            \
        int failure_code_ = (code);                               \
        failure_code_ = failure_code_ < 0 ? failure_code_ : -EIO; \
        error_describe_system(error, failure_code_, __VA_ARGS__); \
        failure_code_;                                            \
    })

#define fail_no_memory(error) fail_with(error, -ENOMEM, "out of memory")

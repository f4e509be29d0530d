#pragma once

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call)              \
    do {                        \
        if ((call) < PAPI_OK) { \
            PAPI_perror(#call); \
            exit(1);            \
        }                       \
    } while (0)

/* The list ends with NULL. */
static inline int set_of(char *const *events)
{
    int set = PAPI_NULL;
    MUST(PAPI_create_eventset(&set));
    for (; *events; events++)
        MUST(PAPI_add_named_event(set, *events));
    return set;
}

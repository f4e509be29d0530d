/* What all of libpapi shares. papi.h gives its functions default visibility; the rest is hidden. */
#pragma once

#include <papi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tacho/tacho.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define UNUSED __attribute__((unused))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define likely(condition) __builtin_expect(!!(condition), 1)

/* Copies as much of a text as fits in an array. */
#define SET_TEXT(array, text) snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text)

/* papi.h gives these no prototype. */
int PAPI_hl_stop(void);   /* NOLINT(readability-redundant-declaration) */
int PAPI_rate_stop(void); /* NOLINT(readability-redundant-declaration) */

enum { VERSION_BUILT_FOR = (int)PAPI_VER_CURRENT };

enum { COMPONENT_CORE, COMPONENT_UNCORE, COMPONENT_DEVICES, COMPONENTS };

/* PAPI_NOT_INITED, or some of PAPI_LOW_LEVEL_INITED... */
extern int library_level;

/* Guards every table. It is recursive, and is never taken to start, read or stop a set. */
void library_lock(void);
void library_unlock(void);

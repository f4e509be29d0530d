/* Reading the kernel's small files. */
#pragma once

#include "library.h"

struct fact {
    char text[PAPI_MAX_STR_LEN]; /* "" if it is not there */
};

/* The first line of a file. */
struct fact fact_in(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* What follows the colon in the first line that has the key, as in /proc/cpuinfo. */
struct fact fact_named(const char *path, const char *key);

/* 0 for none. */
static inline long long fact_number(struct fact fact)
{
    return strtoll(fact.text, NULL, 0);
}

/* The number of files that match. */
int count_files(const char *pattern_format, ...) __attribute__((format(printf, 1, 2)));

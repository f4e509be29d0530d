/* USDT probes, which <sys/sdt.h> describes in a file's notes. */
#pragma once

#include "base/spelling.h"
#include "uprobe/site.h"

/* Adds each place of the "PROVIDER:NAME" that was typed, and offers the others as spellings. */
void sdt_sites_find(struct probe_sites *sites, const char *path, struct spelling *spelling);

/* Gives where a variable is, as a uprobe's @+OFFSET; 0 if that is not known. */
typedef uint64_t variable_finder(void *context, const char *name);

/* From an assembler's operands with their sizes: "-4@%edi 8@-16(%rbp)", "8@[sp, 16]". */
void sdt_arguments_parse(struct probe_argument arguments[PROBE_ARGUMENTS_MAX], const char *text,
                         variable_finder *find, void *context);

/* Stores the counts of a run in a perf.data, for stat report: tacho's or perf's. */
#pragma once

#include "perfdata/destination.h"
#include "stat/measure/measure.h"

struct stat_writer;

/* Before the run. The destination, which it creates, and the options must outlast it. Free it even
 * if this fails. */
int stat_writer_open(struct stat_writer **opened, struct destination *destination,
                     const struct measure_options *options, char *const *command_line,
                     struct tacho_error *error);

/* What one CPU has counted of each event, for the next interval or result. */
void stat_writer_cpu(struct stat_writer *writer, int cpu, const struct tacho_reading *readings);

/* Returns a negative errno if it could not be written; stat_writer_finish() then says why. */
int stat_writer_interval(struct stat_writer *writer, struct result *interval, uint64_t at_ns);

int stat_writer_finish(struct stat_writer *writer, struct result *result,
                       struct tacho_error *error);

void stat_writer_free(struct stat_writer *writer);

/* Records for what was there before the events were: the kernel tells only of what comes later. */
#pragma once

#include "record/sampler.h"

/* The kernel and its modules; nothing if their addresses are hidden from this user. */
void synthesize_kernel(struct bytes *out, const struct sampler *sampler);

/* The names of a process's threads, and its mappings. */
void synthesize_process(struct bytes *out, const struct sampler *sampler, pid_t pid);

/* The name that a command is about to have. Its exec enables the events a moment before it renames
 * the task, and a counter's first samples come that soon. */
void synthesize_command(struct bytes *out, const struct sampler *sampler, pid_t pid,
                        const char *program);

/* The processes that a run finds running. */
void processes_to_synthesize(const struct target_options *target, const struct run *run,
                             struct id_list *processes);

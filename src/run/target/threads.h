/* Running tasks, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "run/target/options.h"

/* Appends the threads of a process. False if there is no such process. */
bool threads_of(pid_t pid, struct id_list *threads);

/* The process of a thread, or -1 if there is no such thread. */
pid_t thread_process(pid_t tid);

/* The process that is tracing it, or 0. */
pid_t thread_tracer(pid_t tid);

bool thread_has_ended(pid_t tid);
bool thread_is_stopped(pid_t tid);

/* Whether a signal waits for this one thread, or for any thread of its process. */
bool thread_has_pending(pid_t tid, int signal);
bool process_has_pending(pid_t pid, int signal);

bool thread_catches(pid_t tid, int signal);

/* "COMM-TID", to be freed. */
char *thread_label(pid_t tid);

/* Appends the children of a process, on a kernel that lists them. */
void children_of(pid_t pid, struct id_list *children);
bool kernel_lists_children(void);

/* Appends the children of these processes and theirs, but not tacho or what it has started. */
void add_descendants(struct id_list *processes);

/* Appends every process of the machine. */
void all_processes(struct id_list *processes);

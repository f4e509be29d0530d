/* The threads of a command and of its descendants, with their names, as the kernel tells of them.
 */
#pragma once

#include "run/target/run.h"

#define NO_TASK SIZE_MAX

struct task {
    pid_t pid, tid;
    char name[16]; /* the last that it had */
    bool ended;
    size_t earlier; /* the task that had its id before, or NO_TASK */
};

struct task_log;

/* Between run_prepare() and run_start(). The run calls `news` whenever there is some. Close it even
 * if this fails. */
int task_log_open(struct task_log **out, struct run *run, bool (*news)(void *context),
                  void *context);
void task_log_close(struct task_log *log);

void task_log_update(struct task_log *log, void (*ended)(void *context, size_t index),
                     void *context);

/* In the order in which they began, the command's first thread first. NULL past the last. */
const struct task *task_log_at(const struct task_log *log, size_t index);

/* The last one to have had this id, or NO_TASK. */
size_t task_log_find(const struct task_log *log, pid_t tid);

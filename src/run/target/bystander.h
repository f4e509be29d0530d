/* A process that does nothing in tacho's process group, to tell a signal to the whole group from
 * one to tacho alone. The command has had the first kind already, and a second would cut short its
 * answer to it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zero is none. */
struct bystander {
    pid_t pid;
    void *stack;
};

/* From a thread that has those signals blocked. */
void bystander_start(struct bystander *bystander);

bool bystander_got(const struct bystander *bystander, int signal);

void bystander_end(struct bystander *bystander);

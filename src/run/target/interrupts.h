/* Ctrl-C, SIGTERM and SIGHUP as they reach tacho, and whether the command has had them too. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "run/target/bystander.h"

struct interrupts {
    int fd; /* readable when there is one to take */
    uint64_t first_ns;
    struct bystander bystander;
    bool wants_relay;
    atomic_bool is_relayed;
    pthread_t relay;
    int relay_fd;
};

struct interrupt {
    int number;
    bool is_first;
    bool reached_group; /* tacho's whole process group has had it */
};

/* Before any thread is started. Returns 0 or a negative errno. */
int interrupts_open(struct interrupts *interrupts);

/* Starts the helpers that a run of a few milliseconds does without. It may be called again. */
void interrupts_settle_in(struct interrupts *interrupts, bool has_command);

bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt);

/* Ends the helpers. */
void interrupts_stop(struct interrupts *interrupts);
void interrupts_close(struct interrupts *interrupts);

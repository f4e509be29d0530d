/* The program answers to two names, tacho and perf. All that depends on the name is here. */
#pragma once

#include <stdbool.h>

/* An option that a command takes before those that were typed, which can so override it. */
struct preset {
    const char *command, *option;
    const char *value; /* or NULL */
};

struct persona {
    const struct preset *presets; /* ends with an all-zero entry */
    int no_command_status;
    int (*failure_status)(int status); /* for one of support/exit_status.h */
    bool prefers_pipe;                 /* on the standard input, to perf.data */
    void (*print_version)(char **words);
    void (*end)(int status); /* just before the exit; or NULL */
};

/* By the name that the program was called by. */
const struct persona *persona(void);

/* A process that serves the program where the program waits to be served. It has a session of its
 * own and takes no signal, so it goes on when tacho is stopped, and tidies up when tacho is killed.
 * It never waits long for tacho. Each of the two holds a `struct deputy` for the other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum deputy_word {
    DEPUTY_OPEN, /* to tacho: move the gate. From tacho: it has moved */
    DEPUTY_CLOSE,
    DEPUTY_ENABLE, /* the same, for a call of prctl */
    DEPUTY_DISABLE,
    DEPUTY_LATE,       /* the program went on before tacho had answered */
    DEPUTY_BEGIN,      /* its work */
    DEPUTY_READY,      /* for the program to run */
    DEPUTY_NEW_THREAD, /* stands before its first instruction */
    DEPUTY_ANSWER,
};

struct deputy {
    pid_t peer;
    int socket; /* readable when there is something to serve */
    int pidfd;  /* tacho's only; -1 in the deputy */
    void (*obey)(void *context, enum deputy_word word);
    void *context;
    uint64_t unanswered;
    bool out_of_patience;
    bool owes; /* of the prctl calls that tacho has slept through, only the last still matters */
    enum deputy_word owed;
};

/* The new process has a copy of tacho's memory, and of its descriptors only `fd`, under the number
 * that `work` is given. It ends when `work` returns. tacho may have no threads yet. Set `obey` and
 * `context` first. */
int deputy_start(struct deputy *deputy, const char *name, int fd,
                 void (*work)(struct deputy *tacho, int fd));

/* Returns once the other has obeyed, or has gone. A deputy also gives up on a tacho that is stopped
 * or stuck, which then finds the word later. */
void deputy_tell(struct deputy *deputy, enum deputy_word word);

/* Obeys what has come. False once the other has hung up, or gone. */
bool deputy_serve(struct deputy *deputy);

/* Hangs up, and serves the deputy until it has done so too. */
void deputy_recall(struct deputy *deputy);

/* Waits for the end of one that has hung up with its work undone. */
bool deputy_was_killed(const struct deputy *deputy);

/* Gives it this long to end, and otherwise leaves it to itself. Accepts all zero. */
void deputy_dismiss(struct deputy *deputy, int patience_ms);

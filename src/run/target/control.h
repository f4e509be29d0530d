/* perf's --control protocol: one word a line in, and "ack" back. */
#pragma once

#include <stdbool.h>
#include <tacho/error.h>

enum control_word {
    CONTROL_ENABLE,
    CONTROL_DISABLE,
    CONTROL_PING,
    CONTROL_STOP,
    CONTROL_SNAPSHOT,
    CONTROL_UNKNOWN
};

struct control;

/* `spec` is fifo:CTL[,ACK] or fd:CTL[,ACK]. A missing FIFO is made, and removed on closing. */
int control_open(struct control **out, const char *spec, struct tacho_error *error);
void control_close(struct control *control);

int control_fd(const struct control *control);

enum control_reply { CONTROL_ACK, CONTROL_NAK, CONTROL_LATER };

typedef enum control_reply control_handler(void *context, enum control_word word, const char *text);

/* Reads what is waiting, and answers each word once `obey` has returned. False at the end of the
 * input. */
bool control_serve(struct control *control, control_handler *obey, void *context);

/* For a word that got CONTROL_LATER. Any thread may call it. */
void control_answer(const struct control *control, enum control_reply reply);

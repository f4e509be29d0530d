/* What has become of the windows. It is in memory that the recorder shares with the pusher, so it
 * is whole however that ends. All zero is empty. */
#pragma once

#include <stdatomic.h>

#include "push/server.h"
#include "support/notes.h"

enum window_fate {
    WINDOW_PUSHED,
    WINDOW_EMPTY,
    WINDOW_REFUSED, /* from here on, they are dropped */
    WINDOW_OVERFLOWED,
    WINDOW_UNREAD,
    WINDOW_UNSENT, /* at the end */
    WINDOW_FATES,
};

struct push_account {
    _Atomic uint64_t offered, windows[WINDOW_FATES];
    char last_failure[REPLY_TEXT_SIZE];
};

uint64_t account_dropped(const struct push_account *account);

/* Takes the windows that have no fate for unsent, and adds a note if any were dropped. */
void account_close(struct push_account *account, const char *url, struct notes *notes);

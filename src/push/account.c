#include "push/account.h"

#include "support/numbers.h"

uint64_t account_dropped(const struct push_account *account)
{
    uint64_t dropped = 0;
    for (enum window_fate fate = WINDOW_REFUSED; fate < WINDOW_FATES; fate++)
        dropped += account->windows[fate];
    return dropped;
}

void account_close(struct push_account *account, const char *url, struct notes *notes)
{
    static const char *const reasons[WINDOW_FATES] = {
        [WINDOW_REFUSED] = "refused by the server",
        [WINDOW_OVERFLOWED] = "for want of room in --push-spool",
        [WINDOW_UNREAD] = "not read in time, or unreadable",
        [WINDOW_UNSENT] = "still unsent at the end of --push-wait",
    };
    uint64_t with_samples = account->offered - account->windows[WINDOW_EMPTY];
    account->windows[WINDOW_UNSENT] =
        with_samples - account->windows[WINDOW_PUSHED] - account_dropped(account);
    if (!account_dropped(account))
        return;
    char *text = text_copy("");
    for (enum window_fate fate = WINDOW_REFUSED; fate < WINDOW_FATES; fate++)
        if (account->windows[fate])
            text_append(&text, ", ", "%s %s", format_count(account->windows[fate]).text,
                        reasons[fate]);
    if (account->last_failure[0])
        text_append(&text, ". ", "The last failure: %s", account->last_failure);
    notes_add(notes, NOTE_INCOMPLETE, "dropped-windows", "Dropped %s of %s for %s: %s.",
              format_count(account_dropped(account)).text,
              format_counted(with_samples, "window", "windows").text, url, text);
    free(text);
}

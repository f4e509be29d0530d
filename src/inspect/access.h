/* Whether this user can open an event on this machine, found by trying. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"
#include "support/notes.h"

enum access { ACCESS_FULL, ACCESS_USER_MODE, ACCESS_DENIED, ACCESS_UNSUPPORTED };

/* "yes", "user-mode", "denied", "unsupported" */
const char *access_name(enum access access);

/* Anything but ACCESS_FULL comes with its cause in `why`, which may be NULL. */
enum access access_try(struct machine *machine, const struct encoding *encoding,
                       struct tacho_error *why);

/* One note for each cause. */
void access_note(struct notes *notes, enum access access, const struct tacho_error *why);

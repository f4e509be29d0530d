/* perf's event syntax: "{cycles,instructions}:u,cpu/event=0xc0,cmask=2/,sched:*,mem:0x1000:w". */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"

enum {
    EVENTS_MAX = 4096,     /* in one list */
    EVENT_NAME_MAX = 1024, /* bytes in the text of one event */
};

struct vendor_names; /* event/vendor.h */

/* Appends the events of `text` to the list, or on failure none. `vendor` may be NULL; it and
 * libpfm4 are asked only for names that nothing else knows. Fails with -EINVAL for bad syntax,
 * -ENOENT for an unknown name, or -E2BIG. A generic event always parses, whether or not the machine
 * can count it, and so does a tracepoint that this user may not look up. */
int events_parse(struct event_list *list, const char *text, struct machine *machine,
                 struct vendor_names *vendor, struct tacho_error *error);

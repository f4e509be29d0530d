#include "inspect/access.h"

#include "base/file.h"
#include "event/open.h"
#include "event/slots.h"

const char *access_name(enum access access)
{
    static const char *const names[] = {"yes", "user-mode", "denied", "unsupported"};
    return names[access];
}

enum access access_try(struct machine *machine, const struct encoding *encoding,
                       struct tacho_error *why)
{
    struct event_site site = EVENT_SITE_SELF;
    if (encoding_is_cpu_wide(encoding)) {
        site.tid = -1;
        site.cpu = cpus_next(encoding_cpus(encoding), 0);
    }
    struct encoding trial = *encoding;
    if (trial.attr.precise_ip && !trial.attr.sample_period)
        trial.attr.sample_period = 1000003; /* only sampling can be precise */

    unsigned changes = 0;
    int leader = -1, fd = 0;
    if (slots_role_of(encoding) == ROLE_METRIC) {
        struct encoding slots = trial;
        slots.attr.config = SLOTS_CONFIG;
        fd = leader = event_open(machine, &slots, &site, -1, &changes, why);
    }
    if (fd >= 0)
        fd = event_open(machine, &trial, &site, leader, &changes, why);
    close_fd(&leader);
    if (fd < 0)
        return event_failure_status(fd) == TACHO_DENIED ? ACCESS_DENIED : ACCESS_UNSUPPORTED;
    close_fd(&fd);
    if (!(changes & OPENED_USER_ONLY))
        return ACCESS_FULL;
    event_explain_user_only(machine, why);
    return encoding_counts_only_in_kernel(encoding) ? ACCESS_DENIED : ACCESS_USER_MODE;
}

void access_note(struct notes *notes, enum access access, const struct tacho_error *why)
{
    notes_add_on(notes, NOTE_CAVEAT, "access", why->message, "%s: %s.%s%s", access_name(access),
                 why->message, *why->remedy ? " " : "", why->remedy);
}

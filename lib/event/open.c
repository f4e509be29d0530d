#include "event/open.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "event/arm_generic.h"
#include "event/diagnose.h"
#include "event/netburst_driver.h"
#include "event/privilege.h"

enum { FORMAT_LOST = 1 << 4 }; /* headers before Linux 6.0 lack it */

/* Each fallback returns the OPENED_ flag of what it gave up, or 0 if there was nothing. */

static unsigned drop_kernel(struct encoding *encoding)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (attr->exclude_kernel || !encoding_may_drop_kernel(encoding))
        return 0;
    attr->exclude_kernel = attr->exclude_hv = 1;
    return OPENED_USER_ONLY;
}

/* A call chain through the kernel needs privilege even when no sample is taken there. */
static void match_call_chain(struct perf_event_attr *attr)
{
    if (attr->exclude_kernel && attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        attr->exclude_callchain_kernel = 1;
}

static unsigned lower_precision(struct encoding *encoding)
{
    if (!encoding->attr.precise_ip || encoding->flags & EVENT_SET_PRECISE)
        return 0;
    encoding->attr.precise_ip--;
    return OPENED_LESS_PRECISE;
}

static unsigned drop_guest_filter(struct encoding *encoding)
{
    if (!encoding->attr.exclude_guest || encoding->flags & EVENT_SET_GUEST)
        return 0;
    encoding->attr.exclude_guest = 0;
    return OPENED_ALL_MODES;
}

/* The newest feature goes first. */
static unsigned drop_new_feature(struct perf_event_attr *attr)
{
    if (attr->read_format & FORMAT_LOST) {
        attr->read_format &= ~(uint64_t)FORMAT_LOST;
        return OPENED_WITHOUT_LOST;
    }
    if (attr->build_id) {
        attr->build_id = 0;
        return OPENED_WITHOUT_BUILD_ID;
    }
    if (attr->cgroup || attr->sample_type & PERF_SAMPLE_CGROUP) {
        attr->cgroup = 0;
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
        return OPENED_WITHOUT_CGROUP;
    }
    return 0;
}

static int open_as_it_is(struct encoding *encoding, const struct event_site *site, int group_fd)
{
    if (netburst_objects(encoding, NULL))
        return -EOPNOTSUPP;
    int fd = event_site_open(site, &encoding->attr, group_fd);
    struct encoding raw = *encoding;
    if ((fd == -ENOENT || fd == -EINVAL) && arm_generic_to_raw(&raw) &&
        (fd = event_site_open(site, &raw.attr, group_fd)) >= 0)
        *encoding = raw;
    return fd;
}

/* Drivers disagree on the errno for a precision that they lack. AMD's has it only without the guest
 * filter, which matters less. */
static int open_most_precisely(struct encoding *encoding, const struct event_site *site,
                               int group_fd, unsigned *changes)
{
    struct encoding level = *encoding;
    for (unsigned lowered = 0;;) {
        struct encoding trial = level;
        unsigned unfiltered = 0;
        int fd = open_as_it_is(&trial, site, group_fd);
        if (fd == -EINVAL && trial.attr.precise_ip && (unfiltered = drop_guest_filter(&trial)))
            fd = open_as_it_is(&trial, site, group_fd);
        if (fd >= 0) {
            *encoding = trial;
            *changes |= lowered | unfiltered;
        }
        if (fd >= 0 || event_failure_is_fatal(fd) || !(lowered = lower_precision(&level)))
            return fd;
    }
}

static unsigned fall_back(struct encoding *encoding, int code)
{
    if (is_denial(code))
        return drop_kernel(encoding);
    unsigned change = code == -EINVAL ? drop_new_feature(&encoding->attr) : 0;
    return change || (code != -EINVAL && code != -EOPNOTSUPP) ? change
                                                              : drop_guest_filter(encoding);
}

/* Permission is checked before the event is looked at, so a denial can hide that no privilege would
 * help. */
static int truer_code(struct machine *machine, const struct encoding *encoding, int code)
{
    size_t listed = 0;
    if (is_denial(code) && encoding_needs_core_pmu(encoding) && diagnose_seccomp(NULL) == 0)
        machine_pmus(machine, &listed); /* without /sys there is no telling */
    return listed ? diagnose_core_pmu(machine, NULL) ?: code : code;
}

static int with_filter(int fd, const char *filter, struct tacho_error *error)
{
    if (!filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) == 0)
        return fd;
    int code = fail_system(error, -errno, "the kernel refused the filter %.100s", filter);
    close(fd);
    return code;
}

int event_open(struct machine *machine, struct encoding *encoding, const struct event_site *site,
               int group_fd, unsigned *changes, struct tacho_error *error)
{
    if (encoding->lookup_failure) {
        if (error)
            *error = *encoding->lookup_failure;
        return encoding->lookup_failure->code;
    }
    struct encoding trial = *encoding;
    struct event_site own_site = *site;
    own_site.inherit &= !(encoding->flags & EVENT_NO_INHERIT);
    unsigned made = 0, change;
    int fd;
    do {
        match_call_chain(&trial.attr);
        fd = open_most_precisely(&trial, &own_site, group_fd, &made);
        if (fd >= 0) {
            *encoding = trial;
            *changes |= made;
            return with_filter(fd, trial.filter, error);
        }
        made |= change = fall_back(&trial, fd);
    } while (change);

    int code = truer_code(machine, &trial, fd);
    if (error)
        diagnose_open(machine, &trial, &own_site, group_fd >= 0, code, error);
    return code;
}

bool event_failure_is_fatal(int code)
{
    return code == -EMFILE || code == -ENFILE || code == -ENOMEM || code == -ESRCH;
}

enum tacho_status event_failure_status(int code)
{
    return is_denial(code) ? TACHO_DENIED : TACHO_UNSUPPORTED;
}

void event_explain_user_only(struct machine *machine, struct tacho_error *why)
{
    error_describe(why, -EACCES,
                   "kernel.perf_event_paranoid is %d, so this user may not measure the kernel",
                   machine_paranoid(machine));
    privilege_remedy(machine, PARANOID_KERNEL, why);
}

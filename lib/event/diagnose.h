/* Finds out why perf_event_open failed. Its errno alone seldom says. */
#pragma once

#include "base/error.h"
#include "event/event.h"
#include "event/machine.h"
#include "event/site.h"

static inline bool is_denial(int code)
{
    return code == -EACCES || code == -EPERM;
}

/* Describes the failure `code` of opening the encoding at the site, by trying simpler opens. */
void diagnose_open(struct machine *machine, const struct encoding *encoding,
                   const struct event_site *site, bool in_group, int code,
                   struct tacho_error *error);

/* Opens the attr as it is, and closes it. */
int diagnose_try(struct perf_event_attr attr, struct event_site site);

/* Fails if a filter keeps the system call from reaching the kernel. */
int diagnose_seccomp(struct tacho_error *error);

/* Fails if this process can open no event at all. */
int diagnose_system_call(struct machine *machine, struct tacho_error *error);

/* Fails if the machine exposes no core PMU. */
int diagnose_core_pmu(struct machine *machine, struct tacho_error *error);

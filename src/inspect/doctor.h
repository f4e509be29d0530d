/* What stands between this user and a measurement on this machine, and how to mend it. */
#pragma once

#include "base/vec.h"
#include "event/machine.h"
#include "vendor/catalog.h"

enum check_state { CHECK_OK, CHECK_LIMITED, CHECK_BLOCKED };

struct check {
    const char *name;
    enum check_state state;
    char *finding;
    char *remedy; /* or NULL */
};

struct doctor_report {
    VEC(struct check) checks;
};

/* It changes nothing. `catalog` may be NULL. */
void doctor_examine(struct doctor_report *report, struct machine *machine, struct catalog *catalog);
void doctor_report_free(struct doctor_report *report);

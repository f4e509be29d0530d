/* Saves what tacho reads of a machine, laid out as in /sys, for machine_open() elsewhere. */
#pragma once

#include "base/error.h"
#include "event/machine.h"

/* The folder must be new or empty. */
int snapshot_save(struct machine *machine, const char *folder, struct tacho_error *error);

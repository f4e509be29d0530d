/* The tracepoints that tell of system calls on this machine. */
#pragma once

#include "event/event.h"
#include "event/machine.h"
#include "perfdata/fields.h"
#include "syscall/choice.h"

/* Adds those that the chosen calls need. `with_texts` adds the ones that copy file names. */
int syscall_events_add(struct event_list *list, struct machine *machine,
                       const struct syscall_choice *choice, bool with_texts,
                       struct tacho_error *error);

/* The fields of a call's own tracepoint, whose arguments follow __syscall_nr; or none. */
struct trace_layout syscall_signature(struct machine *machine, const char *name);

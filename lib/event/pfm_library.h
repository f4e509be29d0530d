/* libpfm4 itself, loaded on first use. Its tables have some 40,000 relocations, which every program
 * linked to it would pay for at each start. */
#pragma once

#include <perfmon/pfmlib.h>

struct pfm_library {
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_strerror) *strerror;
};

/* NULL if it is not installed. */
const struct pfm_library *pfm_library(void);

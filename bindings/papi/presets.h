/* PAPI's presets, and what each is made of on this machine. */
#pragma once

#include "natives.h"

/* Every event is a sum of native ones, each times a whole number. */
struct formula {
    size_t term_count;
    struct term {
        const struct native *native;
        int factor;
    } terms[PAPI_MAX_INFO_TERMS];
};

struct preset {
    const char *name, *description;
    unsigned topics; /* PAPI_PRESET_BIT_BR... */
};

/* NULL if the code is no preset's. */
const struct preset *preset_of(int code);

/* 0 if the name is no preset's. */
int preset_code(const char *name);

/* Fails, and says why, if this machine cannot count it. */
int preset_formula(int code, struct formula *formula);

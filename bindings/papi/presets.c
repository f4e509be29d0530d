#include "presets.h"

#include <errno.h>

#include "components.h"
#include "errors.h"
#include "preset_tables.h"

/* Shown as L1D:REPLACEMENT, or on a hybrid CPU as cpu_core/L1D.REPLACEMENT/. */
static bool add_term(struct formula *formula, const struct tacho_core_type *core, const char *event,
                     int factor)
{
    char text[PAPI_2MAX_STR_LEN], name[PAPI_2MAX_STR_LEN];
    if (formula->term_count == PAPI_MAX_INFO_TERMS ||
        !core_event_text(core, event, text, sizeof text))
        return false;
    if (core_types()->count > 1) {
        snprintf(name, sizeof name, "%s/%.100s/", core->pmu, event);
    } else {
        SET_TEXT(name, event);
        for (char *dot = name; (dot = strchr(dot, '.'));)
            *dot = ':';
    }
    struct term *term = &formula->terms[formula->term_count++];
    term->factor = factor;
    return native_defined(name, text, &term->native) == PAPI_OK;
}

static bool add_terms(struct formula *formula, const struct tacho_core_type *core, const char *text)
{
    char words[PAPI_HUGE_STR_LEN], *rest = words;
    SET_TEXT(words, text);
    int sign = 1;
    for (const char *word; (word = strsep(&rest, " "));) {
        const char *star = strchr(word, '*');
        if (!word[1])
            sign = *word == '-' ? -1 : 1;
        else if (!add_term(formula, core, star ? star + 1 : word,
                           sign * (star ? (int)strtol(word, NULL, 10) : 1)))
            return false;
    }
    return true;
}

static bool add_core_type(struct formula *formula, const struct tacho_core_type *core, int code)
{
    size_t before = formula->term_count;
    for (const struct preset_row *row = preset_rows; row->formula; row++) {
        if (row->preset == code && add_terms(formula, core, row->formula))
            return true;
        formula->term_count = before;
    }
    return false;
}

/* Whether the kernel has such an event at all. That this user may not count it is another matter.
 */
static int check_opens(const char *text)
{
    struct tacho_counters *counters;
    struct tacho_error error;
    int result = tacho_counters_open(&counters, text, NULL, &error);
    tacho_counters_close(counters);
    return result == 0 || result == -EACCES || result == -EPERM ? PAPI_OK
                                                                : fail_as_tacho_did(&error);
}

/* On a hybrid CPU it is the sum over all core types, so that none of a thread's work is missed. */
static int work_out(int code, struct formula *formula)
{
    const struct core_types *cores = core_types();
    const struct tacho_core_type *lacking = NULL;
    *formula = (struct formula){0};
    for (size_t i = 0; i < cores->count && !lacking; i++)
        lacking = add_core_type(formula, &cores->at[i], code) ? NULL : &cores->at[i];
    if (cores->count && !lacking)
        return PAPI_OK;

    const char *generic = preset_generic_event(code);
    int result = generic || !lacking ? check_opens(generic ?: "cycles") : PAPI_OK;
    if (result != PAPI_OK)
        return result;
    if (!generic)
        return fail_because(PAPI_ENOEVNT, "no event of %s (%s) is known to count %s",
                            lacking ? lacking->pmu : "this CPU",
                            lacking && *lacking->model ? lacking->model : "an unknown model",
                            preset_of(code)->name);
    *formula = (struct formula){1, {{.factor = 1}}};
    return native_named(generic, &formula->terms->native);
}

int preset_formula(int code, struct formula *formula)
{
    static struct formula known[PAPI_MAX_PRESET_EVENTS];
    if (!preset_of(code))
        return fail(PAPI_ENOTPRESET);
    library_lock();
    struct formula *kept = &known[code & PAPI_PRESET_AND_MASK];
    *formula = *kept;
    int result = kept->term_count ? PAPI_OK : work_out(code, formula);
    if (result == PAPI_OK)
        *kept = *formula;
    library_unlock();
    return result;
}

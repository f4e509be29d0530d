#include "events.h"

#include <strings.h>

#include "components.h"
#include "errors.h"
#include "preset_tables.h"

int event_formula(int code, struct formula *formula)
{
    if (IS_PRESET(code))
        return preset_formula(code, formula);
    *formula = (struct formula){1, {{native_of(code), 1}}};
    return formula->terms->native ? PAPI_OK : fail(PAPI_ENOEVNT);
}

int PAPI_event_name_to_code(const char *in, int *out)
{
    if (!in || !out)
        return fail(PAPI_EINVAL);
    if (!library_level)
        return fail(PAPI_ENOINIT);
    if (strncasecmp(in, "PAPI_", strlen("PAPI_")) == 0) {
        if (!preset_code(in))
            return fail_because(PAPI_ENOEVNT, "no preset is named '%.100s'", in);
        *out = preset_code(in);
        return PAPI_OK;
    }
    const struct native *native;
    int result = native_named(in, &native);
    if (result == PAPI_OK && component_is_disabled(native->component))
        return fail_because(PAPI_ENOEVNT, "the program has disabled its component");
    if (result == PAPI_OK)
        *out = native->code;
    return result;
}

int PAPI_event_code_to_name(int code, char *out)
{
    const struct preset *preset = preset_of(code);
    const struct native *native = native_of(code);
    if (!out)
        return fail(PAPI_EINVAL);
    if (!preset && !native)
        return IS_PRESET(code) ? fail(PAPI_ENOTPRESET) : fail(PAPI_ENOEVNT);
    snprintf(out, PAPI_MAX_STR_LEN, "%s", preset ? preset->name : native->name);
    return PAPI_OK;
}

int PAPI_get_event_component(int code)
{
    const struct native *native = native_of(code);
    return native ? native->component : IS_PRESET(code) ? COMPONENT_CORE : fail(PAPI_ENOEVNT);
}

int PAPI_query_event(int code)
{
    struct formula formula;
    return event_formula(code, &formula) ?: component_check(formula.terms->native->component);
}

int PAPI_query_named_event(const char *name)
{
    int code;
    return PAPI_event_name_to_code(name, &code) ?: PAPI_query_event(code);
}

static const char *kind_of_derivation(const struct formula *formula)
{
    bool adds = true, subtracts = formula->terms->factor == 1;
    for (size_t i = 0; i < formula->term_count; i++) {
        adds &= formula->terms[i].factor == 1;
        subtracts &= !i || formula->terms[i].factor == -1;
    }
    if (adds)
        return formula->term_count > 1 ? "DERIVED_ADD" : "NOT_DERIVED";
    return subtracts ? "DERIVED_SUB" : "DERIVED_POSTFIX";
}

/* N0|N1|4|*|+| */
static void write_postfix(const struct formula *formula, char *text, size_t size)
{
    for (size_t i = 0, at = 0; i < formula->term_count; i++) {
        int factor = formula->terms[i].factor;
        at += (size_t)snprintf(text + at, size - at, "N%zu|", i);
        if (abs(factor) != 1)
            at += (size_t)snprintf(text + at, size - at, "%d|*|", abs(factor));
        if (i)
            at += (size_t)snprintf(text + at, size - at, "%c|", factor < 0 ? '-' : '+');
    }
}

static void describe_preset(int code, const struct preset *preset, PAPI_event_info_t *info)
{
    SET_TEXT(info->symbol, preset->name);
    SET_TEXT(info->short_descr, preset->description);
    SET_TEXT(info->long_descr, preset->description);
    SET_TEXT(info->derived, "NOT_DERIVED");
    info->event_type = preset->topics;
    struct formula formula;
    if (component_is_disabled(COMPONENT_CORE))
        return;
    if (preset_formula(code, &formula) != PAPI_OK) {
        if (preset_generic_event(code)) /* papi_avail prints every note, so most go without */
            error_explain(info->note, sizeof info->note);
        return;
    }
    info->count = (unsigned)formula.term_count;
    SET_TEXT(info->derived, kind_of_derivation(&formula));
    if (strcmp(info->derived, "DERIVED_POSTFIX") == 0)
        write_postfix(&formula, info->postfix, sizeof info->postfix);
    for (size_t i = 0; i < formula.term_count; i++) {
        info->code[i] = (unsigned)formula.terms[i].native->code;
        SET_TEXT(info->name[i], formula.terms[i].native->name);
    }
}

/* PAPI's tools find a mask's description after "masks:", and its tests know a software event by the
 * start of the kernel's name for it. */
static void describe_native(const struct native *native, PAPI_event_info_t *info)
{
    SET_TEXT(info->symbol, native->name);
    SET_TEXT(info->short_descr, native->description);
    SET_TEXT(info->units, native->unit);
    snprintf(info->long_descr, sizeof info->long_descr, "%s%s%s", native->is_mask ? "masks:" : "",
             native->description, native->kind == TACHO_EVENT_SOFTWARE ? " (PERF_COUNT_SW)" : "");
    info->component_index = native->component;
    info->location =
        native->component == COMPONENT_CORE ? PAPI_LOCATION_CORE : PAPI_LOCATION_UNCORE;
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    const struct preset *preset = preset_of(code);
    const struct native *native = native_of(code);
    if (!info)
        return fail(PAPI_EINVAL);
    if (!preset && !native)
        return IS_NATIVE(code) ? fail(PAPI_ENOEVNT) : fail(PAPI_ENOTPRESET);
    memset(info, 0, sizeof *info);
    info->event_code = (unsigned)code;
    if (preset)
        describe_preset(code, preset, info);
    else
        describe_native(native, info);
    return PAPI_OK;
}

static bool is_wanted(int code, int modifier)
{
    struct formula formula;
    if (modifier == PAPI_PRESET_ENUM_AVAIL)
        return preset_formula(code, &formula) == PAPI_OK;
    bool by_topic = modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP;
    return !by_topic || preset_of(code)->topics & 1U << modifier;
}

static int next_preset(int *code, int modifier)
{
#if PAPI_VERSION >= PAPI_VERSION_NUMBER(7, 2, 0, 0) /* where GPUs have presets too */
    if (modifier == PAPI_PRESET_ENUM_FIRST_COMP)
        return fail(PAPI_ENOEVNT);
    modifier = modifier == PAPI_PRESET_ENUM_CPU_AVAIL ? PAPI_PRESET_ENUM_AVAIL : modifier;
#endif
    for (int next = modifier == PAPI_ENUM_FIRST ? PAPI_PRESET_MASK : *code + 1; preset_of(next);
         next++)
        if (is_wanted(next, modifier)) {
            *code = next;
            return PAPI_OK;
        }
    return fail(PAPI_EINVAL);
}

static int next_native(int *code, int modifier, int component)
{
    const struct native *first = natives_first(component), *native = native_of(*code), *next = NULL;
    if (modifier == PAPI_ENUM_FIRST)
        next = first;
    else if (native && native->component == component && modifier == PAPI_ENUM_EVENTS)
        next = native->next;
    else if (native && native->component == component && modifier == PAPI_NTV_ENUM_UMASKS)
        next = native->next_mask;
    if (!next)
        return fail(PAPI_ENOEVNT);
    *code = next->code;
    return PAPI_OK;
}

int PAPI_enum_cmp_event(int *code, int modifier, int cidx)
{
    if (!code)
        return fail(PAPI_EINVAL);
    if (cidx < 0 || cidx >= COMPONENTS || (IS_PRESET(*code) && cidx != COMPONENT_CORE))
        return fail(PAPI_ENOCMP);
    if (component_is_disabled(cidx))
        return fail(PAPI_ENOCMP);
    if (IS_PRESET(*code))
        return next_preset(code, modifier);
    return IS_NATIVE(*code) ? next_native(code, modifier, cidx) : fail(PAPI_EINVAL);
}

int PAPI_enum_event(int *code, int modifier)
{
    const struct native *native = code && modifier != PAPI_ENUM_FIRST ? native_of(*code) : NULL;
    return PAPI_enum_cmp_event(code, modifier, native ? native->component : COMPONENT_CORE);
}

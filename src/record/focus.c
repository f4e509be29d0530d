#include "record/focus.h"

#include "base/error.h"
#include "base/text.h"
#include "support/intern.h"
#include "support/memory.h"
#include "symbol/demangle.h"
#include "symbol/entry_point.h"
#include "symbol/function_names.h"
#include "symbol/jit_spelling.h"
#include "symbol/name_query.h"
#include "symbol/symbolize.h"

enum { CANDIDATES_SHOWN = 5 };

struct wanted_function {
    const char *text;
    char *file; /* or NULL */
    struct name_query name;
    struct interner found; /* the functions that it fitted, by their full names */
    struct map starts;     /* a set of the code that it names, under whatever name that is shown */
    const char *shown_as;  /* the symbol of some that was sampled, if it does not fit; or NULL */
    const struct binary *ifunc_in; /* or NULL */
};

struct focus {
    struct binaries *binaries;
    VEC(struct wanted_function) wanted;
    struct map searched;    /* a set of binaries */
    bool met_nameless_code; /* of a JIT compiler's */
};

static struct wanted_function parse_wanted(const char *text)
{
    const char *colon = file_separator(text);
    return (struct wanted_function){.text = text,
                                    .file =
                                        colon ? text_copy_n(text, (size_t)(colon - text)) : NULL,
                                    .name = name_query_new(colon ? colon + 1 : text)};
}

struct focus *focus_new(const struct sample_options *options, struct binaries *binaries)
{
    struct focus *focus = NEW(struct focus);
    focus->binaries = binaries;
    for (size_t i = 0; i < options->function_count; i++)
        VEC_PUSH(&focus->wanted, parse_wanted(options->functions[i]));
    return focus;
}

void focus_free(struct focus *focus)
{
    if (!focus)
        return;
    VEC_EACH(wanted, &focus->wanted) {
        free(wanted->file);
        name_query_free(&wanted->name);
        interner_free(&wanted->found);
        map_free(&wanted->starts);
    }
    VEC_FREE(&focus->wanted);
    map_free(&focus->searched);
    free(focus);
}

static bool names_binary(const struct wanted_function *wanted, const struct binary *binary)
{
    return !wanted->file || file_is_called(binary_name(binary), basename(wanted->file));
}

/* JIT maps and Go have scopes in plain text: Lapp/Grid;::solve, main.solve. */
static bool is_name_in_scope(const char *full, const char *name)
{
    size_t before = strlen(full) - strlen(name);
    return text_ends_with(full, name) && (!before || strchr(":.", full[before - 1]));
}

static bool names_symbol(const struct name_query *name, const char *symbol)
{
    return is_name_in_scope(symbol, name->typed) || name_query_fit(name, symbol) != FIT_NONE;
}

static bool match(struct wanted_function *wanted, const char *symbol)
{
    /* The compiler's pieces, copies and versions of a function: solve.cold, solve@@V2. */
    const char *end = copy_mark(symbol) ?: strchrnul(symbol, '@');
    char *whole = text_copy_n(symbol, (size_t)(end - symbol));
    bool same = names_symbol(&wanted->name, whole) || names_symbol(&wanted->name, symbol);
    if (same) {
        char *full = demangle(jit_name_without_tier(whole), NAME_FULL);
        intern(&wanted->found, full);
        free(full);
    }
    free(whole);
    return same;
}

static uint64_t start_key(const struct binary *binary, uint64_t start)
{
    return hash_u64(binary_index(binary)) ^ start;
}

struct name_search {
    struct focus *focus;
    const struct binary *binary;
};

static void consider_name(void *context, const struct function_name *function)
{
    const struct name_search *search = context;
    VEC_EACH(wanted, &search->focus->wanted) {
        if (!names_symbol(&wanted->name, function->name) || !names_binary(wanted, search->binary))
            continue;
        if (function->is_ifunc)
            wanted->ifunc_in = search->binary;
        else
            map_at(&wanted->starts, start_key(search->binary, function->start));
    }
}

/* Aliases, and functions that the linker has folded into one, share an address. */
static void search_names(struct focus *focus, struct binary *binary)
{
    if (map_find(&focus->searched, binary_index(binary)))
        return;
    map_at(&focus->searched, binary_index(binary));
    binary_visit_names(binary, consider_name, &(struct name_search){focus, binary});
}

/* Python's names have their scopes after dots: Grid.solve. */
static bool match_interpreted(struct wanted_function *wanted, const char *name)
{
    size_t before = strlen(name) - strlen(wanted->name.typed);
    bool same = text_ends_with(name, wanted->name.typed) && (!before || name[before - 1] == '.');
    if (same)
        intern(&wanted->found, name);
    return same;
}

static bool wanted_covers(struct wanted_function *wanted, struct place place)
{
    struct symbolized code;
    symbolize(place.binary, place.offset, (struct symbolize_options){.inlines = true}, &code);
    const struct function *function = &code.function;
    if (function->name && binary_is(place.binary, BINARY_INTERPRETED))
        return match_interpreted(wanted, function->name);
    if (function->name && match(wanted, function->name))
        return true;
    if (function->name && map_find(&wanted->starts, start_key(place.binary, function->start))) {
        wanted->shown_as = function->name;
        return true;
    }
    for (size_t i = 0; i + 1 < code.depth; i++)
        if (code.frames[i].function && match(wanted, code.frames[i].function))
            return true;
    return false;
}

bool focus_covers(struct focus *focus, struct place place)
{
    bool covers = false;
    focus->met_nameless_code |= binary_is(place.binary, BINARY_GENERATED) &&
                                !binary_function(place.binary, place.offset, &(struct function){0});
    VEC_EACH(wanted, &focus->wanted) {
        if (!names_binary(wanted, place.binary))
            continue;
        search_names(focus, place.binary);
        covers |= wanted_covers(wanted, place);
    }
    return covers;
}

static void explain_several(const struct wanted_function *wanted, struct notes *notes)
{
    size_t count = wanted->found.items.len;
    char *list = text_copy("");
    for (uint32_t i = 0; i < MIN(count, CANDIDATES_SHOWN); i++)
        text_append(&list, ", ", "%s", interned_text(&wanted->found, i));
    notes_add_on(notes, NOTE_CAVEAT, "several-functions", wanted->text,
                 "--function %s fits %zu functions, and all are kept: %s%s.", wanted->text, count,
                 list, count > CANDIDATES_SHOWN ? " and others" : "");
    free(list);
}

static void explain_alias(const struct wanted_function *wanted, struct notes *notes)
{
    char *shown = demangle(wanted->shown_as, NAME_FULL);
    notes_add_on(notes, NOTE_CAVEAT, "alias", wanted->text,
                 "%s is the same code as %s, so the samples under either are kept.", wanted->text,
                 shown);
    free(shown);
}

static void explain_ifunc(const struct wanted_function *wanted, struct notes *notes)
{
    struct tacho_error why;
    entry_point_explain_ifunc(binary_key(wanted->ifunc_in)->path, wanted->name.typed, &why);
    char *subject = text_format("--function %s misses calls", wanted->text);
    notes_add_error(notes, NOTE_INCOMPLETE, "ifunc", subject, &why);
    free(subject);
}

/* Says whether the function exists. */
static bool explain_unsampled(const struct focus *focus, const struct wanted_function *wanted,
                              struct notes *notes)
{
    struct tacho_error missing = {0}, cause;
    for (size_t i = 0; i < binaries_count(focus->binaries); i++) {
        const struct binary *binary = binaries_at(focus->binaries, i);
        struct entry_point entry;
        if (!binary_is(binary, BINARY_ON_DISK | BINARY_INTERPRETED) ||
            !names_binary(wanted, binary))
            continue;
        /* Only those of a script's functions are known that were sampled. */
        int result =
            binary_is(binary, BINARY_INTERPRETED)
                ? 0
                : entry_point_find(binary_key(binary)->path, wanted->name.typed, &entry, &cause);
        if (result == 0 || result == -ENODATA || result == -ENOTUNIQ) {
            notes_add_on(notes, NOTE_CAVEAT, "unsampled-function", wanted->text,
                         "No sample fell under %s: it ran too briefly, or not at all.",
                         wanted->text);
            return true;
        }
        if (result == -ENOENT && !missing.code)
            missing = cause; /* the first binary is the program itself */
    }
    if (focus->met_nameless_code) {
        notes_add_on(notes, NOTE_INCOMPLETE, "no-such-function", wanted->text,
                     "No binary that ran has a function %s, and generated code had no names yet "
                     "when it was sampled, as in a JVM. Record without --function, and use "
                     "`tacho report --callees %s`.",
                     wanted->text, wanted->text);
        return false;
    }
    if (!missing.code)
        error_describe(&missing, -ENOENT, "no such file was mapped");
    char *subject = text_format("No binary that ran has a function %s", wanted->text);
    notes_add_error(notes, NOTE_INCOMPLETE, "no-such-function", subject, &missing);
    free(subject);
    return false;
}

bool focus_explain(const struct focus *focus, struct notes *notes)
{
    bool any = false;
    VEC_EACH(wanted, &focus->wanted) {
        if (wanted->found.items.len > 1)
            explain_several(wanted, notes);
        if (wanted->shown_as)
            explain_alias(wanted, notes);
        if (wanted->ifunc_in)
            explain_ifunc(wanted, notes);
        any |= wanted->found.items.len || wanted->shown_as || wanted->ifunc_in ||
               explain_unsampled(focus, wanted, notes);
    }
    return any;
}

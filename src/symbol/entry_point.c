#include "symbol/entry_point.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/demangle.h"
#include "symbol/image.h"
#include "symbol/name_query.h"
#include "symbol/scopes.h"

enum { LISTED_MAX = 6 };

typedef VEC(struct elf_symbol) symbol_list;

struct entry_search {
    const char *path;
    struct image image;
    struct name_query query;
    uint64_t address; /* from NAME@0x1a40, or 0 */
    enum name_fit fit;
    symbol_list originals, copies; /* that fit so well */
    symbol_list similar;
};

static void add_once(symbol_list *list, const struct elf_symbol *found)
{
    VEC_EACH(known, list)
        if (known->symbol.start == found->symbol.start)
            return;
    if (list->len <= 4 * LISTED_MAX)
        VEC_PUSH(list, *found);
}

/* .symtab spells out versions, so there an old one can be asked for. .dynsym does not. */
static bool is_outdated(const struct elf_symbol *found, bool as_typed)
{
    return found->symbol.outdated && !(as_typed && strchr(found->symbol.name, '@'));
}

static void consider(void *context, const struct elf_symbol *found)
{
    struct entry_search *search = context;
    const char *name = found->symbol.name;
    bool as_typed = text_equal(name, search->query.typed);
    if ((search->address && found->symbol.start != search->address) || is_outdated(found, as_typed))
        return;
    enum name_fit fit = name_query_fit(&search->query, name);
    if (fit > search->fit) {
        search->fit = fit;
        search->originals.len = search->copies.len = 0;
    }
    /* These two are pieces of a function, entered by some of its calls or by none. */
    const char *mark = as_typed ? NULL : copy_mark(name);
    if (fit && fit == search->fit && !(mark && (strstr(mark, ".cold") || strstr(mark, ".part."))))
        add_once(mark ? &search->copies : &search->originals, found);
    else if (*search->query.word && strstr(name, search->query.word))
        add_once(&search->similar, found);
}

static void offer_spelling(void *context, const struct elf_symbol *found)
{
    struct spelling *spelling = context;
    if (labs((long)strlen(found->symbol.name) - (long)strlen(spelling->typed)) <= 2)
        spelling_offer(spelling, found->symbol.name);
}

static bool has_namesake(const symbol_list *list, const struct elf_symbol *symbol,
                         const char *shown)
{
    bool found = false;
    VEC_EACH(other, list) {
        char *name = demangle(other->symbol.name, NAME_FULL);
        found |= other != symbol && text_equal(name, shown);
        free(name);
    }
    return found;
}

/* Each is spelled so that it can be typed back. */
static void list_as_remedy(struct tacho_error *error, const char *opening, const symbol_list *list)
{
    char *text = text_copy("");
    for (size_t i = 0; i < list->len && i < LISTED_MAX; i++) {
        char *name = demangle(list->at[i].symbol.name, NAME_FULL);
        text_append(&text, "; ", "%s", name);
        if (has_namesake(list, &list->at[i], name))
            text_append(&text, "", "@0x%" PRIx64, list->at[i].symbol.start);
        free(name);
    }
    if (list->len)
        error_remedy(error, "%s %s%s.", opening, text, list->len > LISTED_MAX ? "; and more" : "");
    free(text);
}

static bool scope_fits(const struct entry_search *search, struct scope *scope)
{
    const char *name = scope_name(scope);
    if (!name)
        return false;
    if (search->originals.len == 1 && text_starts_with(name, "_Z"))
        return text_equal(name, search->originals.at->symbol.name);
    return name_query_fit(&search->query, name) != FIT_NONE;
}

/* The function that a scope is inlined into, unless that is a piece of the same one. */
static const char *inlined_into(const struct entry_search *search, struct scopes *scopes,
                                struct scope *scope)
{
    if (scope->caller == NO_SCOPE || !scope_fits(search, scope))
        return NULL;
    while (scope->caller != NO_SCOPE)
        scope = &scopes->all.at[scope->caller];
    return scope_fits(search, scope) ? NULL : scope_name(scope);
}

static bool mentions(struct elf_file *file, const char *word)
{
    /* A short name is kept in its entry, not in the table of strings. */
    Elf_Data *strings = elf_getdata(elf_file_section(file, ".debug_str", NULL), NULL);
    return !strings || !strings->d_buf || strlen(word) < 8 ||
           memmem(strings->d_buf, strings->d_size, word, strlen(word));
}

/* One function that holds an inlined call of the one sought, or NULL. A library's packaged debug
 * file is left alone: inflating it would delay every search that passes that library. */
static const char *find_inlined_call(struct entry_search *search)
{
    struct image *image = &search->image;
    struct elf_file *file =
        elf_file_has_debug(image->file, "info") ? image->file : image_debug_file(image);
    if (!file || text_starts_with(file->path, "/usr/lib/debug/") || !image_dwarf(image) ||
        !mentions(file, search->query.word))
        return NULL;
    const char *caller = NULL;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         !caller && dwarf_get_units(image->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        struct scopes scopes = {0};
        if (entry.addr)
            scopes_load(&scopes, image, &entry);
        for (size_t i = 0; !caller && i < scopes.all.len; i++)
            caller = inlined_into(search, &scopes, &scopes.all.at[i]);
        scopes_free(&scopes);
    }
    return caller;
}

static int explain_miss(struct entry_search *search, bool has_all_symbols,
                        struct tacho_error *error)
{
    const char *name = search->query.typed, *caller = find_inlined_call(search);
    if (caller) {
        char *shown = demangle(caller, NAME_PLAIN);
        error_describe(error, -ENODATA,
                       "%s is inlined wherever %s calls it, so there is no call to catch", name,
                       search->path);
        error_remedy(error, "Name a caller, such as %s, or mark it __attribute__((noinline)).",
                     shown);
        free(shown);
        return -ENODATA;
    }
    error_describe(error, -ENOENT, "%s has no function named %s", search->path, name);
    struct spelling spelling = {.typed = name};
    image_visit_symbols(&search->image, offer_spelling, &spelling);
    if (*spelling.nearest)
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else if (search->similar.len)
        list_as_remedy(error, "Similar names:", &search->similar);
    else if (!has_all_symbols)
        error_remedy(
            error,
            "It is stripped: install its debug symbols, or name a function that it exports.");
    return -ENOENT;
}

int entry_point_explain_ifunc(const char *path, const char *name, struct tacho_error *error)
{
    error_describe(error, -ENOTUNIQ,
                   "%s has several versions of %s, and picks one for the CPU when it is loaded",
                   path, name);
    error_remedy(error, "Name the version that runs; `tacho record` shows it if the library's "
                        "debug symbols are installed.");
    return -ENOTUNIQ;
}

static int choose(struct entry_search *search, struct entry_point *entry, struct tacho_error *error)
{
    bool has_all_symbols = image_visit_symbols(&search->image, consider, search);
    const symbol_list *best = search->originals.len ? &search->originals : &search->copies;
    const struct elf_file *file = search->image.file;
    const char *name = search->query.typed;
    if (!best->len)
        return explain_miss(search, has_all_symbols, error);
    if (best->len > 1) {
        error_describe(error, -ENOTUNIQ, "%s has several functions named %s", search->path, name);
        list_as_remedy(error, "Name one of:", best);
        return -ENOTUNIQ;
    }
    if (best->at->type == STT_GNU_IFUNC)
        return entry_point_explain_ifunc(search->path, name, error);
    const struct symbol *symbol = &best->at->symbol;
    *entry = (struct entry_point){
        .size = symbol->sized ? symbol->end - symbol->start : 0,
        .also_inlined = (search->originals.len && search->copies.len) || find_inlined_call(search),
        .is_go = file->is_go,
    };
    if (!elf_file_offset(file, symbol->start, &entry->file_offset))
        return fail_with(error, -ENOEXEC, "%s does not load the code of %s", search->path, name);
    return 0;
}

int entry_point_find(const char *path, const char *name, struct entry_point *entry,
                     struct tacho_error *error)
{
    struct entry_search search = {.path = path, .image = {.root = "", .file_tried = true}};
    int result = elf_file_open(&search.image.file, path);
    if (result == -ENOEXEC || result == -EINVAL)
        return fail_with(error, -ENOEXEC, "%s is not an ELF program or library", path);
    if (result < 0)
        return fail_system(error, result, "cannot read %s", path);
    char *real_path = realpath(path, NULL), *typed = text_copy(name), *at = strstr(typed, "@0x");
    if (at && text_to_u64(at + 1, &search.address))
        *at = '\0';
    search.image.path = real_path ? real_path : path;
    search.query = name_query_new(typed);
    result = choose(&search, entry, error);
    name_query_free(&search.query);
    VEC_FREE(&search.originals);
    VEC_FREE(&search.copies);
    VEC_FREE(&search.similar);
    image_close(&search.image);
    free(typed);
    free(real_path);
    return result;
}

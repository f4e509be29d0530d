#include "symbol/name_query.h"

#include <ctype.h>

#include "base/text.h"
#include "support/memory.h"
#include "symbol/demangle.h"
#include "symbol/jit_spelling.h"

static void remove_all(char *text, const char *part)
{
    for (char *at = text; (at = strstr(at, part));)
        memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static void remove_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

static bool is_in_identifier(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool is_operator_keyword(const char *name, const char *at)
{
    return text_starts_with(at, "operator") && (at == name || !is_in_identifier(at[-1])) &&
           !is_in_identifier(at[strlen("operator")]);
}

static char *without_arguments(const char *name)
{
    char *bare = text_copy(name), *out = bare;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (!depth && is_operator_keyword(name, at)) {
            out = stpcpy(out, at);
            break;
        }
        depth += *at == '<';
        if (!depth)
            *out++ = *at;
        depth -= *at == '>' && depth;
    }
    *out = '\0';
    return bare;
}

static char *own_identifier(const char *name)
{
    if (strstr(name, "operator"))
        return text_copy("");
    char *bare = without_arguments(name);
    remove_all(bare, "(anonymousnamespace)");
    size_t end = strcspn(bare, "([@"), start = end;
    while (start && is_in_identifier(bare[start - 1]))
        start--;
    char *word = text_copy_n(bare + start, end - start);
    free(bare);
    return word;
}

struct name_query name_query_new(const char *typed)
{
    struct name_query query = {.typed = typed, .squeezed = text_copy(typed)};
    remove_all(query.squeezed, " ");
    remove_abi_tags(query.squeezed);
    query.word = own_identifier(query.squeezed);
    return query;
}

void name_query_free(struct name_query *query)
{
    free(query->squeezed);
    free(query->word);
}

const char *copy_mark(const char *symbol)
{
    static const char *const marks[] = {".constprop.", ".isra.", ".part.",      ".cold",
                                        ".lto_priv.",  ".llvm.", ".localalias", ".specialized."};
    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (text_starts_with(dot, marks[i]) && /* but Go's main.part.String has no mark */
                (!text_ends_with(marks[i], ".") || isdigit((unsigned char)dot[strlen(marks[i])])))
                return dot;
    return NULL;
}

/* Frees the name. */
static enum name_fit fit_of_spelling(const struct name_query *query, char *name)
{
    remove_all(name, " ");
    remove_abi_tags(name);
    enum name_fit fit = FIT_NONE;
    size_t length = strlen(name), typed = strlen(query->squeezed);
    if (text_ends_with(name, query->squeezed))
        fit = length == typed                   ? FIT_QUALIFIED
              : name[length - typed - 1] == ':' ? FIT_UNQUALIFIED
                                                : FIT_NONE;
    free(name);
    return fit;
}

static enum name_fit fit_of_mangled(const struct name_query *query, const char *symbol)
{
    char *plain = demangle(symbol, NAME_PLAIN), *full = demangle(symbol, NAME_FULL);
    const char *after_return_type = strstr(full, plain); /* which templates have */
    char *spellings[] = {without_arguments(plain),
                         text_copy(after_return_type ? after_return_type : full), plain, full};
    enum name_fit best = FIT_NONE;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        enum name_fit fit = fit_of_spelling(query, spellings[i]);
        best = MAX(best, fit);
    }
    return best;
}

/* A name from debug information, where the compiler gave no mangled one. */
static enum name_fit fit_of_plain(const struct name_query *query, const char *name)
{
    enum name_fit whole = fit_of_spelling(query, text_copy(name));
    enum name_fit bare = fit_of_spelling(query, without_arguments(name));
    return MAX(whole, bare);
}

/* gfortran spells the procedure relax of the module solver as __solver_MOD_relax. */
static enum name_fit fit_of_fortran(const struct name_query *query, const char *symbol)
{
    const char *module = symbol + strlen("__"), *mark = strstr(module, "_MOD_");
    if (!mark)
        return FIT_NONE;
    return fit_of_spelling(
        query, text_format("%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_")));
}

static enum name_fit fit_of_generated(const struct name_query *query, const char *symbol)
{
    char *bare = jit_bare_name(symbol);
    if (!bare)
        return FIT_NONE;
    size_t before = strlen(bare) - strlen(query->typed);
    enum name_fit fit = !text_ends_with(bare, query->typed) ? FIT_NONE
                        : !before                           ? FIT_QUALIFIED
                        : strchr(".:", bare[before - 1])    ? FIT_UNQUALIFIED
                                                            : FIT_NONE;
    free(bare);
    return fit;
}

enum name_fit name_query_fit(const struct name_query *query, const char *symbol)
{
    if (!strstr(symbol, query->word))
        return FIT_NONE;
    if (text_equal(symbol, query->typed))
        return FIT_EXACT;
    const char *end = copy_mark(symbol) ?: strchrnul(symbol, '@');
    char *original = text_copy_n(symbol, (size_t)(end - symbol));
    enum name_fit fit = FIT_NONE;
    if (text_equal(original, query->typed))
        fit = FIT_EXACT;
    else if (text_starts_with(original, "_Z") || text_starts_with(original, "_R"))
        fit = fit_of_mangled(query, original);
    else if (strchr(original, '<'))
        fit = fit_of_plain(query, original);
    else if (text_starts_with(original, "__"))
        fit = fit_of_fortran(query, original);
    free(original);
    return fit ?: fit_of_generated(query, symbol);
}

const char *file_separator(const char *function)
{
    const char *colon = function + strcspn(function, ":[");
    return colon > function && colon[0] == ':' && colon[1] != ':' ? colon : NULL;
}

bool file_is_called(const char *path, const char *typed)
{
    const char *base = basename(path);
    return text_starts_with(base, typed) && strchr(".-", base[strlen(typed)]);
}

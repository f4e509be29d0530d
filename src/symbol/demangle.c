#include "symbol/demangle.h"

#include <setjmp.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/text.h"
#include "support/memory.h"

/* Back references let a short symbol stand for gigabytes of text. */
enum { DEMANGLED_MAX = 64 * 1024 };

typedef int demangler(const char *name, int options, demangle_callbackref write, void *context);

struct demangled {
    VEC(char) text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *context)
{
    struct demangled *out = context;
    if (out->text.len + length > DEMANGLED_MAX)
        longjmp(out->too_long, 1); /* libiberty's callback forms keep their state on the stack */
    VEC_RESERVE(&out->text, out->text.len + length + 1);
    memcpy(out->text.at + out->text.len, piece, length);
    out->text.len += length;
    out->text.at[out->text.len] = '\0';
}

static bool run(demangler *language, const char *name, int options, struct demangled *out)
{
    out->text.len = 0;
    if (setjmp(out->too_long))
        return false;
    return language(name, options, append, out) && out->text.len;
}

char *demangle(const char *name, enum name_style style)
{
    if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R"))
        return text_copy(name);
    const char *suffix = strchrnul(name, '@');
    char *mangled = text_copy_n(name, (size_t)(suffix - name));
    int options = style == NAME_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
    struct demangled out = {0};
    /* Rust first: its older names are valid C++ ones too. */
    bool understood = run(rust_demangle_callback, mangled, options, &out) ||
                      run(cplus_demangle_v3_callback, mangled, options, &out);
    char *text = understood ? text_format("%s%s", out.text.at, suffix) : text_copy(name);
    VEC_FREE(&out.text);
    free(mangled);
    return text;
}

/* The length of a token at `at` whose angle brackets open and close nothing, or 0. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const operators[] = {"<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">"};
    size_t keyword = strlen("operator");
    if (text_starts_with(at, "->"))
        return 2;
    if ((size_t)(at - name) < keyword || !text_starts_with(at - keyword, "operator"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (text_starts_with(at, operators[i]))
            return strlen(operators[i]);
    return 0;
}

/* Writes the name with "..." for whatever is in more than `kept` brackets. Returns the depth of
 * the deepest. Rust's `<T as Trait>::f` follows no name and is not an argument list. */
static unsigned fold(const char *name, unsigned kept, char *out)
{
    unsigned depth = 0, deepest = 0;
    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        bool opens = !length && *at == '<' && at > name, closes = !length && *at == '>' && depth;
        length = MAX(length, 1);
        depth -= closes;
        if (depth <= kept)
            out = mempcpy(out, at, length);
        if (opens && depth++ == kept)
            out = stpcpy(out, "...");
        deepest = MAX(deepest, depth);
        at += length;
    }
    *out = '\0';
    return depth ? 0 : deepest; /* unbalanced brackets are not templates */
}

char *name_shorten(const char *name, unsigned width)
{
    enum { DEPTH_MAX = 32 };
    char *folded = allocate(strlen(name) + 1, sizeof "...");
    unsigned depth = fold(name, UINT32_MAX, folded);
    for (depth = MIN(depth, DEPTH_MAX); depth && strlen(folded) > width;)
        fold(name, --depth, folded);
    char *shortened = text_copy(strlen(folded) < strlen(name) ? folded : name);
    free(folded);
    return shortened;
}

size_t unversioned_length(const char *name)
{
    size_t length = strcspn(name, "@");
    bool is_version = length && !text_ends_with(name, "@plt") && !strpbrk(name + length, "/ )]>");
    return is_version ? length : strlen(name);
}

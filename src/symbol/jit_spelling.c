#include "symbol/jit_spelling.h"

#include "base/text.h"
#include "support/memory.h"

/* What follows V8's kind and tier, or NULL. */
static const char *after_v8_prefix(const char *name)
{
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(name, kinds[i]))
            return name + strlen(kinds[i]) + strspn(name + strlen(kinds[i]), "~^+*'");
    return NULL;
}

/* A getter's name has a blank too: "get size /app/grid.js:3:1". */
static char *before_v8_place(const char *name)
{
    bool is_accessor = (text_starts_with(name, "get ") || text_starts_with(name, "set ")) &&
                       !strchr("/", name[4]) && strchr(name + 4, ' ');
    size_t skipped = is_accessor ? 4 : 0;
    return text_copy_n(name, skipped + strcspn(name + skipped, " "));
}

/* The word between a return type and the parameters. */
static char *method_of(const char *name)
{
    const char *parameters = strchr(name, '(');
    const char *blank = parameters ? memrchr(name, ' ', (size_t)(parameters - name)) : NULL;
    if (!blank || !memchr(blank, '.', (size_t)(parameters - blank)))
        return NULL;
    return text_copy_n(blank + 1, (size_t)(parameters - blank - 1));
}

char *jit_bare_name(const char *name)
{
    const char *v8 = after_v8_prefix(name);
    if (v8)
        return before_v8_place(v8);
    if (!text_starts_with(name, "py::"))
        return method_of(name);
    name += strlen("py::");
    const char *colon = strchr(name, ':');
    return colon ? text_copy_n(name, (size_t)(colon - name)) : NULL;
}

const char *jit_name_without_tier(const char *name)
{
    return after_v8_prefix(name) ?: name;
}

#include "profile/core_types.h"

#include "base/text.h"
#include "support/memory.h"

bool names_a_core_type(const char *event)
{
    static const char *const core_pmus[] = {"cpu_", "armv7_", "armv8_", "armv9_", "apple_"};
    for (size_t i = 0; i < COUNT_OF(core_pmus); i++)
        if (text_starts_with(event, core_pmus[i]))
            return strchr(event, '/') != strrchr(event, '/');
    return false;
}

bool differ_in_core_type(const char *event, const char *other)
{
    return names_a_core_type(event) && names_a_core_type(other) && !text_equal(event, other) &&
           text_equal(strchr(event, '/'), strchr(other, '/'));
}

char *name_on_all_core_types(const char *event)
{
    const char *terms = strchr(event, '/') + 1, *modifiers = strrchr(event, '/') + 1;
    int length = (int)(modifiers - 1 - terms);
    if (strpbrk(terms, "=,"))
        return text_format("cpu/%s", terms);
    return text_format("%.*s%s%s", length, terms, *modifiers && *modifiers != ':' ? ":" : "",
                       modifiers);
}

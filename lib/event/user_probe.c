#include "event/user_probe.h"

#include "base/text.h"
#include "event/modifiers.h"

bool user_probe_is_written(const char *text)
{
    return text_starts_with(text, CALL_PREFIX) || text_starts_with(text, SDT_PREFIX);
}

size_t user_probe_head_length(const char *text)
{
    const char *at = text, *terms = NULL;
    for (int depth = 0; *at && (depth > 0 || !strchr("\t\r\n,{}=", *at)); at++) {
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
        if (*at == '/' && !terms)
            terms = at;
        else if (*at == ':' && at[-1] != '/') /* so those slashes were a path's */
            terms = NULL;
    }
    for (at = terms ?: at; at[-1] == ' ';)
        at--;
    return (size_t)(at - text);
}

const char *user_probe_name_end(const char *head)
{
    const char *first = strchr(head, ':'), *last = strrchr(head, ':'), *part = last;
    while (part > first && *--part != ':')
        continue;
    size_t length = (size_t)(last - part);
    bool follows_file = memchr(part, '/', length) || memmem(part, length, ".so", strlen(".so"));
    bool follows_provider = part == first && text_starts_with(head, SDT_PREFIX);
    bool has_modifiers =
        length > 1 && !follows_file && !follows_provider && modifiers_recognise(last + 1);
    return has_modifiers ? last : last + strlen(last);
}

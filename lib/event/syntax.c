#include "event/syntax.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "event/parse.h"
#include "event/user_probe.h"

#define SPACE " \t\r\n\v\f"

enum { TERMS_MAX = 64 };

struct scanner {
    const struct event_source *source;
    size_t at;
};

static const char *rest(const struct scanner *s)
{
    return s->source->text + s->at;
}

/* The next character that is not white space. */
static char peek(struct scanner *s)
{
    s->at += strspn(rest(s), SPACE);
    return *rest(s);
}

static bool accept(struct scanner *s, char wanted)
{
    bool found = peek(s) == wanted;
    s->at += found;
    return found;
}

static int make_token(const struct scanner *s, size_t start, size_t end, struct token *token)
{
    if (end - start > EVENT_NAME_MAX)
        return fail_at(s->source, start, -E2BIG, "an event may be at most %d bytes long",
                       EVENT_NAME_MAX);
    token->at = start;
    token->text = arena_text(s->source->arena, s->source->text + start, end - start);
    return token->text ? 0 : fail_no_memory(s->source->error);
}

static int take(struct scanner *s, size_t length, const char *expected, struct token *token)
{
    if (!length)
        return fail_at(s->source, s->at, -EINVAL, "expected %s", expected);
    s->at += length;
    return make_token(s, s->at - length, s->at, token);
}

static int take_until(struct scanner *s, const char *ends, const char *expected,
                      struct token *token)
{
    peek(s);
    return take(s, strcspn(rest(s), ends), expected, token);
}

static int take_value(struct scanner *s, struct token *value)
{
    char quote = peek(s);
    if (quote != '\'' && quote != '"')
        return take_until(s, SPACE ",/{}", "a value after '='", value);
    const char *end = strchr(rest(s) + 1, quote);
    if (!end)
        return fail_at(s->source, s->at, -EINVAL, "this quote is never closed");
    s->at++;
    int code = take(s, (size_t)(end - rest(s)), "text between the quotes", value);
    s->at++;
    return code;
}

static int take_terms(struct scanner *s, struct term_list *list)
{
    struct event_term terms[TERMS_MAX] = {0};
    size_t count = 0;
    do {
        if (count == TERMS_MAX)
            return fail_at(s->source, s->at, -E2BIG, "an event may have at most %d terms",
                           TERMS_MAX);
        struct event_term *term = &terms[count++];
        int code = take_until(s, SPACE ",/{}=", "a term, such as event=0x3c", &term->name);
        if (code == 0 && accept(s, '='))
            code = take_value(s, &term->value);
        if (code < 0)
            return code;
    } while (accept(s, ','));
    *list = (struct term_list){arena_copy(s->source->arena, terms, count * sizeof *terms), count};
    return list->at ? 0 : fail_no_memory(s->source->error);
}

static size_t head_length(const char *text)
{
    static const char ends[] = SPACE ",/{}";
    size_t length = strcspn(text, ends);
    if (text[0] == ':')
        return 0;
    if (user_probe_is_written(text))
        return user_probe_head_length(text);
    /* In mem:ADDRESS/LENGTH the slash starts no terms. */
    if (strncasecmp(text, "mem:", 4) == 0 && text[length] == '/' &&
        isdigit((unsigned char)text[length + 1]))
        length += 1 + strcspn(text + length + 1, ends);
    return length;
}

static int take_modifiers(struct scanner *s, struct token *modifiers)
{
    bool colon = *rest(s) == ':';
    s->at += colon;
    size_t length = strcspn(rest(s), SPACE ",/{}");
    return length || colon ? take(s, length, "modifiers after ':'", modifiers) : 0;
}

static int take_slashes(struct scanner *s, struct written_event *event)
{
    size_t opening = s->at++;
    event->has_slashes = true;
    int code = peek(s) == '/' || !peek(s) ? 0 : take_terms(s, &event->terms);
    if (code < 0)
        return code;
    if (accept(s, '/'))
        return take_modifiers(s, &event->modifiers);
    if (peek(s) && peek(s) != '}')
        return fail_at(s->source, s->at, -EINVAL, "expected ',' or the closing '/'");
    return fail_at(s->source, opening, -EINVAL, "this '/' is never closed");
}

static int take_event(struct scanner *s, struct written_list *list, unsigned group)
{
    if (peek(s) == '{')
        return fail_at(s->source, s->at, -EINVAL, "a group cannot be inside another");
    if (list->events.len == EVENTS_MAX)
        return fail_with(s->source->error, -E2BIG, "there are more than %d events", EVENTS_MAX);
    struct written_event event = {.group = group};
    int code = take(s, head_length(rest(s)), "an event", &event.head);
    if (code == 0 && *rest(s) == '/')
        code = take_slashes(s, &event);
    if (code == 0)
        code = make_token(s, event.head.at, s->at, &event.whole);
    if (code < 0)
        return code;
    return VEC_TRY_PUSH(&list->events, event) ? 0 : fail_no_memory(s->source->error);
}

static int take_group(struct scanner *s, struct written_list *list)
{
    size_t opening = s->at++, first = list->events.len;
    list->groups++;
    do {
        int code = take_event(s, list, list->groups);
        if (code < 0)
            return code;
    } while (accept(s, ','));
    if (!peek(s))
        return fail_at(s->source, opening, -EINVAL, "this '{' is never closed");
    if (!accept(s, '}'))
        return fail_at(s->source, s->at, -EINVAL, "expected ',' or '}'");

    struct token modifiers = {0};
    int code = peek(s) == ':' ? take_modifiers(s, &modifiers) : 0;
    for (size_t i = first; i < list->events.len; i++)
        list->events.at[i].group_modifiers = modifiers;
    return code;
}

/* perf lets a group have a name, which changes nothing that is counted. */
static bool starts_group(struct scanner *s)
{
    peek(s);
    size_t name_length = strcspn(rest(s), SPACE ",/{}:");
    if (rest(s)[name_length] != '{')
        return false;
    s->at += name_length;
    return true;
}

int syntax_read_list(const struct event_source *source, struct written_list *list)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct scanner s = {source, strncmp(source->text, byte_order_mark, 3) == 0 ? 3 : 0};
    do {
        int code = starts_group(&s) ? take_group(&s, list) : take_event(&s, list, 0);
        if (code < 0)
            return code;
    } while (accept(&s, ','));
    if (peek(&s) == '}')
        return fail_at(source, s.at, -EINVAL, "this '}' closes no group");
    return peek(&s) ? fail_at(source, s.at, -EINVAL, "expected ',' between events") : 0;
}

int syntax_read_terms(const struct event_source *source, struct term_list *terms)
{
    struct scanner s = {source, 0};
    int code = take_terms(&s, terms);
    return code == 0 && peek(&s) ? fail_at(source, s.at, -EINVAL, "expected ',' between terms")
                                 : code;
}

#include "event/modifiers.h"

#include <string.h>

static const char LETTERS[] = "ukhGHIPSDWe";
static const char REFUSED_LETTERS[] = "bRX";

enum { PRECISE_MAX = 3 };

static unsigned bit_of(char letter)
{
    /* The other letters mean one thing in each case. */
    const char *found = strchr(LETTERS, letter == 'U' ? 'u' : letter == 'K' ? 'k' : letter);
    return found ? 1U << (found - LETTERS) : 0;
}

bool modifiers_recognise(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!bit_of(*at) && !strchr("p:", *at) && !strchr(REFUSED_LETTERS, *at))
            return false;
    return true;
}

static int refuse_letter(const struct event_source *source, size_t at)
{
    char letter = source->text[at];
    int code = strchr(REFUSED_LETTERS, letter)
                   ? fail_at(source, at, -EINVAL, "tacho lacks perf's modifier '%c'", letter)
                   : fail_at(source, at, -EINVAL, "this is not a modifier");
    error_remedy(source->error, "The modifiers are u (user), k (kernel), h (hypervisor), "
                                "G (guest), H (host), I (not idle), p to ppp and P (precise), "
                                "S (read the group in samples), D (pinned), e (exclusive) "
                                "and W (weak group).");
    return code;
}

int modifiers_add(struct modifiers *modifiers, const struct event_source *source,
                  struct token token)
{
    if (token.text && !token.text[0])
        return fail_at(source, token.at, -EINVAL, "expected modifiers after ':'");
    unsigned precise = 0;
    for (size_t i = 0; token.text && token.text[i]; i++) {
        char letter = token.text[i];
        if (letter == 'p' && ++precise > PRECISE_MAX)
            return fail_at(source, token.at + i, -EINVAL, "the most precise level is ppp");
        if (letter != 'p' && letter != ':' && !bit_of(letter))
            return refuse_letter(source, token.at + i);
        modifiers->letters |= bit_of(letter);
    }
    modifiers->precise = MAX(modifiers->precise, precise);
    return 0;
}

static bool has(const struct modifiers *modifiers, char letter)
{
    return modifiers->letters & bit_of(letter);
}

void modifiers_apply(const struct modifiers *m, struct encoding *encoding)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (has(m, 'u') || has(m, 'k') || has(m, 'h')) {
        encoding->flags |= EVENT_SET_MODES;
        attr->exclude_user = !has(m, 'u');
        attr->exclude_kernel = !has(m, 'k');
        attr->exclude_hv = !has(m, 'h');
    }
    if (has(m, 'G') || has(m, 'H')) {
        encoding->flags |= EVENT_SET_GUEST;
        attr->exclude_guest = !has(m, 'G');
        attr->exclude_host = !has(m, 'H');
    }
    if (has(m, 'P')) {
        encoding->flags |= EVENT_MOST_PRECISE;
        attr->precise_ip = PRECISE_MAX;
    } else if (m->precise) {
        encoding->flags |= EVENT_SET_PRECISE;
        attr->precise_ip = m->precise;
    }
    attr->exclude_idle = has(m, 'I');
    attr->pinned = has(m, 'D');
    attr->exclusive = has(m, 'e');
    encoding->flags |= (has(m, 'S') ? EVENT_SAMPLE_READ : 0) | (has(m, 'W') ? EVENT_WEAK_GROUP : 0);
}

struct modifier_text modifiers_of(const struct encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr;
    unsigned flags = encoding->flags;
    unsigned precise = flags & EVENT_SET_PRECISE ? attr->precise_ip : 0;
    const struct {
        char letter;
        bool set;
    } letters[] = {
        {'u', flags & EVENT_SET_MODES && !attr->exclude_user},
        {'k', flags & EVENT_SET_MODES && !attr->exclude_kernel},
        {'h', flags & EVENT_SET_MODES && !attr->exclude_hv},
        {'G', flags & EVENT_SET_GUEST && !attr->exclude_guest},
        {'H', flags & EVENT_SET_GUEST && !attr->exclude_host},
        {'I', attr->exclude_idle},
        {'p', precise >= 1},
        {'p', precise >= 2},
        {'p', precise >= 3},
        {'P', flags & EVENT_MOST_PRECISE},
        {'S', flags & EVENT_SAMPLE_READ},
        {'D', attr->pinned},
        {'W', flags & EVENT_WEAK_GROUP},
        {'e', attr->exclusive},
    };
    struct modifier_text result = {""};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(letters); i++)
        if (letters[i].set)
            result.text[length++] = letters[i].letter;
    return result;
}

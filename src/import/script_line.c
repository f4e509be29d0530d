#include "import/script_line.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "perfdata/decode.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define INLINED_MARK " (inlined)"

/* With the blanks before them. */
enum { PERIOD_WIDTH = 10, IP_WIDTH = 17 };
enum { WORDS_MAX = 64, TIME_DIGITS_MAX = 10 };

struct word {
    const char *at;
    size_t length, width;
};

struct line_words {
    struct word at[WORDS_MAX];
    size_t count;
};

static struct word word_from(const char *text)
{
    size_t blanks = strspn(text, BLANKS), length = strcspn(text + blanks, BLANKS);
    return (struct word){text + blanks, length, blanks + length};
}

static bool is_all(struct word word, const char *set)
{
    return word.length && strspn(word.at, set) >= word.length;
}

static bool is_time(struct word word)
{
    size_t whole = strspn(word.at, DIGITS);
    return whole && whole <= TIME_DIGITS_MAX && word.at[whole] == '.' &&
           whole + 1 + strspn(word.at + whole + 1, DIGITS) == word.length - 1 &&
           word.at[word.length - 1] == ':';
}

static bool is_event(struct word word)
{
    return word.length > 1 && word.at[word.length - 1] == ':' && !is_all(word, DIGITS ":.");
}

static bool is_padded_address(struct word word)
{
    return word.width >= IP_WIDTH && is_all(word, HEX_DIGITS);
}

static bool is_cpu(struct word word)
{
    return word.length > 2 && word.at[0] == '[' &&
           strspn(word.at + 1, "-" DIGITS) == word.length - 2 && word.at[word.length - 1] == ']';
}

static bool is_id(struct word word)
{
    return is_all(word, DIGITS "/-") && isdigit((unsigned char)word.at[word.length - 1]);
}

static uint32_t id_at(const char *text)
{
    return *text == '-' ? NO_ID : (uint32_t)strtoul(text, NULL, 10);
}

static uint64_t time_of(struct word word)
{
    char *point;
    uint64_t ns = strtoull(word.at, &point, 10) * NS_PER_S, unit = NS_PER_S;
    for (const char *digit = point + 1; *digit != ':'; digit++)
        ns += (uint64_t)(*digit - '0') * (unit /= 10);
    return ns;
}

static void take_period(struct sample_line *line, struct word word)
{
    line->has_period = true;
    line->period = strtoull(word.at, NULL, 10);
}

/* The first `count` words, from the last back, since only the name has no form. */
static void take_origin(struct sample_line *line, const struct word *words, size_t count)
{
    if (line->sign == SIGN_IP && count == 1 && words->width == IP_WIDTH - 1 &&
        is_all(*words, HEX_DIGITS))
        return; /* a data address that starts the line */
    if (line->sign != SIGN_TIME && count && is_all(words[count - 1], DIGITS) &&
        (words[count - 1].width >= PERIOD_WIDTH || (count > 1 && is_cpu(words[count - 2]))))
        take_period(line, words[--count]);
    if (count > 1 && is_all(words[count - 1], DIGITS ":.") && !is_id(words[count - 1]) &&
        is_id(words[count - 2]) && memchr(words[count - 2].at, '-', words[count - 2].length))
        count -= 2; /* the date and the time of day */
    if (count > 1 && is_all(words[count - 1], "KUHGgMESp") &&
        (is_cpu(words[count - 2]) || is_id(words[count - 2])))
        count--;
    if (count && is_cpu(words[count - 1]))
        line->cpu = id_at(words[--count].at + 1);
    if (count && is_id(words[count - 1])) {
        struct word ids = words[--count];
        const char *slash = memchr(ids.at, '/', ids.length);
        line->pid = slash ? id_at(ids.at) : NO_ID;
        line->tid = id_at(slash ? slash + 1 : ids.at);
    }
    if (count)
        line->comm = (struct text_part){words->at, (size_t)(words[count - 1].at - words->at) +
                                                       words[count - 1].length};
}

static size_t find_word(const struct line_words *words, size_t end, bool (*fits)(struct word))
{
    size_t i = 0;
    while (i < end && !fits(words->at[i]))
        i++;
    return i;
}

/* A data address may come before the instruction's. Text that has lost its padding has the frame
 * first, and a tracepoint's fields are a frame only if they end as one does. */
static const char *find_frame(const char *rest)
{
    const char *found = NULL;
    struct word first = word_from(rest);
    for (struct word word = first; word.length; word = word_from(word.at + word.length))
        if (is_padded_address(word))
            found = word.at;
    if (!found && !is_all(first, HEX_DIGITS))
        return NULL;
    struct frame_line frame;
    parse_frame_line(found ?: rest, &frame);
    return frame.path.length || (found && is_all(first, HEX_DIGITS)) ? found ?: rest : NULL;
}

void parse_sample_line(const char *text, struct sample_line *line)
{
    *line = (struct sample_line){.pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    struct line_words words;
    words.count = 0;
    for (struct word word = word_from(text); word.length && words.count < WORDS_MAX;
         word = word_from(word.at + word.length))
        words.at[words.count++] = word;

    size_t ip = find_word(&words, words.count, is_padded_address);
    size_t sign = find_word(&words, words.count, is_time);
    if (sign < words.count)
        line->sign = SIGN_TIME;
    else if ((sign = find_word(&words, ip, is_event)) < words.count)
        line->sign = sign < ip ? SIGN_EVENT : SIGN_IP;
    take_origin(line, words.at, sign);
    if (sign == words.count)
        return;

    struct word next = words.at[sign];
    if (line->sign == SIGN_TIME) {
        line->time_ns = time_of(next);
        next = word_from(next.at + next.length);
        struct word after = word_from(next.at + next.length);
        if (is_all(next, DIGITS) && !is_padded_address(next) &&
            (!after.length || is_event(after) || is_all(after, HEX_DIGITS))) {
            take_period(line, next);
            next = after;
        }
    }
    if (is_event(next)) {
        line->event = (struct text_part){next.at, next.length - 1};
        next = word_from(next.at + next.length);
    }
    line->frame = find_frame(next.at + next.length - next.width);
}

static size_t length_without_offset(const char *name, size_t length)
{
    const char *plus = memrchr(name, '+', length);
    bool is_offset =
        plus && text_starts_with(plus, "+0x") &&
        plus + strlen("+0x") + strspn(plus + strlen("+0x"), HEX_DIGITS) == name + length;
    return is_offset ? (size_t)(plus - name) : length;
}

/* The last " (" that a path follows; or else one with a single word in it, at the end. */
static const char *find_binary(const char *text)
{
    const char *path = NULL, *last = NULL;
    for (const char *at = text; (at = strstr(at, " (")); at++) {
        path = at[2] && strchr("/[<", at[2]) ? at : path;
        last = at;
    }
    if (last && last[2 + strcspn(last + 2, " ,(*&")] == '\0' && text_ends_with(last, ")") &&
        !(path && text_equal(last, " (deleted))")))
        return last;
    return path && strchr(path, ')') ? path : NULL;
}

/* Branch records and registers may follow it. */
static struct text_part binary_at(const char *path)
{
    const char *end = path;
    for (unsigned open = 1; *end && (open += (*end == '(') - (*end == ')')); end++)
        continue;
    size_t length = (size_t)((*end ? end : strrchr(path, ')')) - path);
    return (struct text_part){path, length_without_offset(path, length)};
}

void parse_frame_line(const char *text, struct frame_line *line)
{
    *line = (struct frame_line){0};
    struct word first = word_from(text);
    line->has_address = is_all(first, HEX_DIGITS);
    if (line->has_address) {
        line->address = strtoull(first.at, NULL, 16);
        text = first.at + first.length;
    }
    const char *binary = find_binary(text), *name = text + strspn(text, BLANKS);
    const char *end = binary ?: strchr(name, 0);
    while (end > name && isblank((unsigned char)end[-1]))
        end--;
    if (end > name)
        line->function =
            (struct text_part){name, length_without_offset(name, (size_t)(end - name))};
    line->is_marked_inlined = binary && text_equal(binary, INLINED_MARK);
    if (binary && !line->is_marked_inlined)
        line->path = binary_at(binary + strlen(" ("));
}

bool parse_source_line(const char *text, struct source_line *line)
{
    *line = (struct source_line){.is_marked_inlined = text_ends_with(text, INLINED_MARK)};
    if (!text_starts_with(text, "  ") || isblank((unsigned char)text[2]) || !text[2])
        return false;
    text += strlen("  ");
    size_t length = strlen(text) - (line->is_marked_inlined ? strlen(INLINED_MARK) : 0);
    if (length > strlen(text)) /* the mark is all that there is */
        return false;
    const char *colon = memrchr(text, ':', length);
    if (!colon || !colon[1] || colon + 1 + strspn(colon + 1, DIGITS "?") != text + length)
        return length && text[length - 1] == ']' && !memchr(text, ' ', length); /* binary[offset] */
    line->number = (uint32_t)strtoul(colon + 1, NULL, 10);
    if (line->number && !text_starts_with(text, "??"))
        line->file = (struct text_part){text, (size_t)(colon - text)};
    return true;
}

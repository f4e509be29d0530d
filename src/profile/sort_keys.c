#include "profile/sort_keys.h"

#include "base/spelling.h"
#include "base/text.h"
#include "support/memory.h"

static const char *const sort_key_names[SORT_KEY_COUNT] = {
    "comm",   "pid",     "tid",     "cpu",  "rank", "region", "waker", "time", [SORT_DSO] = "dso",
    "symbol", "srcfile", "srcline", "addr",
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
    for (size_t i = 0; i < keys->len; i++)
        if (keys->at[i] == key)
            return true;
    return false;
}

const char *sort_key_name(const struct sort_keys *keys, enum sort_key key)
{
    return sort_key_is_field(key) ? keys->fields.names[key - SORT_FIELD] : sort_key_names[key];
}

static void add_once(struct sort_keys *keys, enum sort_key key)
{
    if (!sort_keys_have(keys, key))
        keys->at[keys->len++] = key;
}

int sort_key_refuse(const char *word, struct tacho_error *error)
{
    struct spelling spelling = {.typed = word};
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
        if (!sort_key_is_field(key))
            spelling_offer(&spelling, sort_key_names[key]);
    error_describe(error, -EINVAL, "there is no key named '%s'", word);
    if (text_ends_with(word, "_from") || text_ends_with(word, "_to"))
        error_remedy(error, "With --branch-stack, a key such as symbol goes for both ends.");
    else if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(
            error,
            "The keys are comm, pid, tid, cpu, rank, region, waker, time, dso, symbol, srcfile, "
            "srcline and addr.");
    return -EINVAL;
}

static int add_field(struct sort_keys *keys, const char *word, struct tacho_error *error)
{
    struct field_keys *fields = &keys->fields;
    if (!*word || strlen(word) >= FIELD_NAME_MAX || text_equal(word, "symbol_from") ||
        text_equal(word, "symbol_to") || text_starts_with(word, "dso_"))
        return sort_key_refuse(word, error);
    for (size_t i = 0; i < fields->count; i++)
        if (text_equal(fields->names[i], word))
            return 0;
    if (fields->count == FIELD_KEYS_MAX)
        return fail_with(error, -EINVAL, "rows can go by at most %d fields", FIELD_KEYS_MAX);
    memcpy(fields->names[fields->count], word, strlen(word) + 1);
    add_once(keys, SORT_FIELD + fields->count++);
    return 0;
}

/* As in perf, the start of a name will do: "sym". */
static int add_key(struct sort_keys *keys, const char *word, struct tacho_error *error)
{
    size_t length = strlen(word);
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (length >= 3 && !sort_key_is_field(key) &&
            strncasecmp(word, sort_key_names[key], length) == 0) {
            add_once(keys, key);
            return 0;
        }
    }
    /* perf's name for the column by which the rows go anyway. */
    return strcasecmp(word, "overhead") == 0 ? 0 : add_field(keys, word, error);
}

int sort_keys_parse(struct sort_keys *keys, const char *text, struct tacho_error *error)
{
    char *copy = text_copy(text), *rest = copy;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = add_key(keys, text_trim(word), error);
    if (sort_keys_have(keys, SORT_ADDR)) {
        add_once(keys, SORT_SYMBOL);
        add_once(keys, SORT_DSO);
    }
    free(copy);
    return status;
}

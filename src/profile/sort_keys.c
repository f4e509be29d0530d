#include "profile/sort_keys.h"

#include "base/spelling.h"
#include "base/text.h"
#include "support/memory.h"

const char *const sort_key_names[SORT_KEY_COUNT] = {
    "comm", "pid", "tid", "cpu", "rank", "region", "dso", "symbol", "srcfile", "srcline", "addr",
};

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
    for (size_t i = 0; i < keys->len; i++)
        if (keys->at[i] == key)
            return true;
    return false;
}

static void add_once(struct sort_keys *keys, enum sort_key key)
{
    if (!sort_keys_have(keys, key))
        keys->at[keys->len++] = key;
}

/* As in perf, the start of a name will do: "sym". */
static int add_key(struct sort_keys *keys, const char *word, struct tacho_error *error)
{
    struct spelling spelling = {.typed = word};
    size_t length = strlen(word);
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (length >= 3 && strncasecmp(word, sort_key_names[key], length) == 0) {
            add_once(keys, key);
            return 0;
        }
        spelling_offer(&spelling, sort_key_names[key]);
    }
    /* perf's name for the column by which the rows go anyway. */
    if (strcasecmp(word, "overhead") == 0)
        return 0;
    error_describe(error, -EINVAL, "there is no key named '%s'", word);
    if (text_ends_with(word, "_from") || text_ends_with(word, "_to"))
        error_remedy(error, "With --branch-stack, a key such as symbol goes for both ends.");
    else if (spelling.nearest[0])
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "The keys are comm, pid, tid, cpu, rank, region, dso, symbol, srcfile, "
                            "srcline and addr.");
    return -EINVAL;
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

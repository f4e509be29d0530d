#include "support/shell_words.h"

#include <ctype.h>
#include <string.h>

#include "support/memory.h"

#define BLANKS " \t\r\n"

static int fail_at(const char *line, const char *at, int code, const char *problem,
                   struct tacho_error *error)
{
    error_describe(error, code, "%s", problem);
    error_point_at(error, line, (size_t)(at - line));
    return code;
}

/* Copies the word at *from without its quotes, and moves past it. */
static int take_word(struct shell_words *words, const char *line, const char **from, char *out,
                     struct tacho_error *error)
{
    const char *at = *from, *quote = NULL;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        bool literal = quote && *quote == '\'';
        if (quote ? *at == *quote : *at == '\'' || *at == '"') {
            quote = quote ? NULL : at;
        } else if (*at == '\\' && at[1] && !literal && (!quote || strchr("\"\\$`", at[1]))) {
            *out++ = *++at;
        } else if (!quote && strchr("|&;<>", *at)) {
            return fail_at(line, at, -ENOTSUP, "this needs a shell", error);
        } else {
            words->unexpanded |= !literal && strchr(quote ? "$`" : "$`*?", *at);
            words->unexpanded |= at == *from && *at == '~';
            *out++ = *at;
        }
    }
    *out = '\0';
    *from = at;
    return quote ? fail_at(line, quote, -EINVAL, "this quote is never closed", error) : 0;
}

static bool is_assignment(const char *at)
{
    size_t length = 0;
    while (at[length] == '_' || (length ? isalnum : isalpha)((unsigned char)at[length]))
        length++;
    return length && at[length] == '=';
}

/* Of two values for one name, the last stands. */
static void assign(struct shell_words *words, const char *word)
{
    VEC_EACH(earlier, &words->assignments) {
        if (strncmp(*earlier, word, strcspn(word, "=") + 1) == 0) {
            free(*earlier);
            *earlier = text_copy(word);
            return;
        }
    }
    VEC_PUSH(&words->assignments, text_copy(word));
}

int shell_words_split(struct shell_words *words, const char *line, struct tacho_error *error)
{
    *words = (struct shell_words){0};
    char *word = allocate(strlen(line) + 1, 1);
    int status = 0;
    for (const char *at = line; status == 0 && *(at += strspn(at, BLANKS));) {
        bool assigns = !words->list.len && is_assignment(at);
        status = take_word(words, line, &at, word, error);
        if (assigns)
            assign(words, word);
        else
            VEC_PUSH(&words->list, text_copy(word));
    }
    free(word);
    VEC_PUSH(&words->assignments, NULL);
    VEC_PUSH(&words->list, NULL);
    return words->list.at[0] ? status : fail_with(error, -EINVAL, "a command is empty");
}

struct shell_words shell_words_for_shell(const char *line)
{
    struct shell_words words = {0};
    VEC_PUSH(&words.list, text_copy("/bin/sh"));
    VEC_PUSH(&words.list, text_copy("-c"));
    VEC_PUSH(&words.list, text_copy(line));
    VEC_PUSH(&words.list, NULL);
    return words;
}

void shell_words_free(struct shell_words *words)
{
    VEC_EACH(word, &words->list)
        free(*word);
    VEC_EACH(word, &words->assignments)
        free(*word);
    VEC_FREE(&words->assignments);
    VEC_FREE(&words->list);
}

char *shell_quote(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)])
        return text_copy(word);
    char *quoted = allocate(strlen(word) + 1, strlen("'\\''")), *end = stpcpy(quoted, "'");
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return quoted;
}

/* Small questions about strings, the same in every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* Both cut white space off in place. */
void text_trim_end(char *text);
char *text_trim(char *text);

/* The whole text as a decimal or 0x number. False for anything else, or one that does not fit. */
bool text_to_u64(const char *text, uint64_t *number);
bool text_to_i64(const char *text, int64_t *number);

/* The length of the UTF-8 character at `text`, or 0 if the bytes there are not one. */
size_t utf8_decode(const char *text, uint32_t *code_point);

#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

enum { LONGEST = sizeof((struct spelling){0}.nearest) - 1 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST + 1] = {0};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *known)
{
    size_t typed_length = strlen(spelling->typed), known_length = strlen(known);
    size_t tolerated = MIN(1 + typed_length / 5, 3);
    if (typed_length > LONGEST || known_length > LONGEST ||
        MAX(typed_length, known_length) - MIN(typed_length, known_length) > tolerated)
        return;
    size_t distance = edit_distance(spelling->typed, typed_length, known, known_length);
    if (distance > tolerated || (spelling->nearest[0] && distance >= spelling->distance))
        return;
    memcpy(spelling->nearest, known, known_length + 1);
    spelling->distance = distance;
}

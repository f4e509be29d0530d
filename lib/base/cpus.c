#include "base/cpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

static bool take_cpu(const char **text, int *cpu)
{
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long number = strtoul(*text, &end, 10);
    *text = end + strspn(end, " ");
    *cpu = (int)number;
    return number < CPUS_MAX;
}

bool cpus_parse(struct cpus *cpus, const char *text)
{
    *cpus = (struct cpus){0};
    while (*text) {
        int first, last;
        if (!take_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        for (int cpu = first; cpu <= last; cpu++)
            cpus_add(cpus, cpu);
        if (*text && *text++ != ',')
            return false;
    }
    return true;
}

void cpus_format(const struct cpus *cpus, char *text, size_t size)
{
    size_t used = 0;
    text[0] = '\0';
    for (int first = cpus_next(cpus, 0), last; first >= 0 && used < size;
         first = cpus_next(cpus, last + 1)) {
        for (last = first; cpus_has(cpus, last + 1);)
            last++;
        used += (size_t)snprintf(text + used, size - used, "%s%d", used ? "," : "", first);
        if (last > first && used < size)
            used += (size_t)snprintf(text + used, size - used, "-%d", last);
    }
}

int cpus_count(const struct cpus *cpus)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(cpus->bits); i++)
        count += __builtin_popcountll(cpus->bits[i]);
    return count;
}

int cpus_next(const struct cpus *cpus, int from)
{
    for (int cpu = from; cpu < CPUS_MAX; cpu = (cpu | 63) + 1) {
        uint64_t rest = cpus->bits[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

/* Follows a chain of pointers that misses the caches, and divides by what it finds. The division
 * looks slow, but the load before it is. Runs for 0.3 s of CPU time after building the chain. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { LINKS = 1 << 20, STEPS = 1 << 16 };

struct link {
    const struct link *next;
    char rest_of_cache_line[56];
};

static volatile uint64_t result;

static inline __attribute__((always_inline)) uint64_t share(uint64_t whole, uint64_t parts)
{
    return whole / parts; /* the division */
}

__attribute__((noinline)) static const struct link *chase(const struct link *link, int steps)
{
    uint64_t sum = 0;
    for (int step = 0; step < steps; step++) {
        link = link->next; /* the load */
        sum += share(UINT64_MAX, (uintptr_t)link);
    }
    result = sum;
    return link;
}

int main(int argc, char **argv)
{
    (void)argv;
    static struct link links[LINKS];
    /* With these constants, one cycle goes through them all. */
    for (uint64_t i = 0; i < LINKS; i++)
        links[i].next = &links[(i * 1664525 + 1013904223) % LINKS];
    const struct link *link = links;
    for (clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10; clock() < end;)
        link = chase(link, STEPS + argc);
    return EXIT_SUCCESS;
}

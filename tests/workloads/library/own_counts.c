/* Reads its own regions, and prints what it finds. With an argument, it first asks for them. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <tacho/tacho.h>
#include <unistd.h>

static struct tacho_region_info info;
static struct tacho_reading faults;

static void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    volatile char *bytes =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < pages; i++)
        bytes[i * page] = 1;
}

static void call(size_t pages)
{
    tacho_region_begin("work");
    touch(pages);
    tacho_region_end("work");
}

static void *work(void *pages)
{
    call((size_t)pages);
    return NULL;
}

static void show(const char *what, int result)
{
    if (result < 0)
        printf("%s %d\n", what, result);
    else
        printf("%s %s %" PRIu64 " %" PRIu64 "\n", what, info.name, info.calls, faults.value);
}

int main(int argc, char **argv)
{
    struct tacho_event_info event = {.name = "none"};
    call(1);
    if (argc > 1)
        printf("start %d\n", tacho_regions_start(argv[1], NULL));
    tacho_regions_describe(0, &event);
    printf("event %s\n", event.name);
    call(5);
    tacho_region_reset("work");
    call(10);
    tacho_regions_pause();
    call(20);
    show("read", tacho_region_read("work", &info, &faults, 1));
    show("unknown", tacho_region_read("other", &info, &faults, 1));
    show("closed", tacho_region_peek("work", &info, &faults, 1));

    tacho_region_begin("work");
    touch(7);
    int peeked = tacho_region_peek("work", &info, &faults, 1), reset = tacho_region_reset("work");
    tacho_region_end("work");
    show("peek", peeked);
    show("reset", reset);

    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)40);
    pthread_join(thread, NULL);
    for (size_t cursor = 0; tacho_regions_next(&cursor, &info, &faults, 1) == 0;)
        show(info.tid == info.pid ? "main" : "worker", 0);
    return 0;
}

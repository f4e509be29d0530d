/* Counter sets: open events by name, and read them while they count. */
#ifndef TACHO_COUNTERS_H
#define TACHO_COUNTERS_H

#include <stddef.h>
#include <stdint.h>
#include <tacho/api.h>
#include <tacho/error.h>
#include <tacho/reading.h>

struct tacho_counters;

enum tacho_target {
    TACHO_TARGET_THREAD = 0,  /* `id` is a thread, or 0 for the calling one */
    TACHO_TARGET_PROCESS = 1, /* every present thread of process `id`, or of this one for 0 */
    TACHO_TARGET_CPU = 2,     /* whatever runs on CPU `id` */
};

/* Also count the threads and processes that the target starts from now on. */
#define TACHO_COUNT_CHILDREN 0x1u
/* Fail unless every event opens. Otherwise one is enough, and the rest say so in their status. */
#define TACHO_REQUIRE_ALL 0x2u
/* Always read through the kernel, which takes a whole group at one instant. */
#define TACHO_NO_USER_READS 0x4u
/* Fail with -ENOSPC if the events would have to take turns on the core's counters. */
#define TACHO_NO_MULTIPLEXING 0x8u
/* With TACHO_TARGET_CPU: count shared events on that CPU's package alone, and not on all. */
#define TACHO_ONE_PACKAGE 0x10u
/* Count a thread or a process only while it is on CPU `cpu`. Time elsewhere cannot be told from
 * time without a counter, so nothing is scaled, and TACHO_NO_MULTIPLEXING is needed too. */
#define TACHO_ONE_CPU 0x20u

struct tacho_overflow {
    size_t event;
    uint64_t periods; /* since the last call: 1, unless the signal was held up */
    void *address;    /* of the instruction that was interrupted */
    void *context;    /* its ucontext_t */
};

/* Runs on the counted thread, in a handler of SIGURG, while the set is paused. It may read, stop or
 * start the set. Any other SIGURG goes on to the handler that was there before. */
typedef void tacho_overflow_handler(const struct tacho_overflow *overflow, void *data);

/* Set `size`, and leave zero what you do not need. */
struct tacho_counters_opts {
    size_t size; /* sizeof (struct tacho_counters_opts) */
    uint64_t flags;
    enum tacho_target target;
    int id;

    /* For a set that counts just the calling thread: a call whenever event i has counted another
     * periods[i]. Events with a period of 0, or past the last, only count. */
    tacho_overflow_handler *on_overflow;
    void *data;
    const uint64_t *periods;
    size_t period_count;

    int cpu; /* with TACHO_ONE_CPU */
    int reserved32;
};

/* Opens `events`, in perf's syntax, stopped. NULL options count the calling thread. */
TACHO_API int tacho_counters_open(struct tacho_counters **counters, const char *events,
                                  const struct tacho_counters_opts *opts,
                                  struct tacho_error *error);
TACHO_API void tacho_counters_close(struct tacho_counters *counters);

/* Counts carry on from where they stopped. */
TACHO_API int tacho_counters_start(struct tacho_counters *counters);
TACHO_API int tacho_counters_stop(struct tacho_counters *counters);

/* Makes later readings count from now. No other thread may be reading meanwhile. */
TACHO_API int tacho_counters_reset(struct tacho_counters *counters);

/* One reading for each event, in the order written, without stopping anything. Gives -ENOSPC if
 * `count` is below tacho_counters_size(). Any thread may call it, and so may a signal handler. */
TACHO_API int tacho_counters_read(const struct tacho_counters *counters,
                                  struct tacho_reading *readings, size_t count);

/* The number of events. */
TACHO_API size_t tacho_counters_size(const struct tacho_counters *counters);

enum tacho_read_path {
    TACHO_READ_NONE = 0,    /* the event is not open */
    TACHO_READ_SYSCALL = 1, /* one read() for its whole group */
    TACHO_READ_USER = 2,    /* straight from the hardware, with no system call */
};

/* Its pointers last until the set is closed. */
struct tacho_event_info {
    const char *name;
    const char *unit; /* of value * scale: "ns", "Joules"... or "" */
    double scale;
    const struct tacho_error *failure; /* why it is unsupported or denied; otherwise NULL */
    enum tacho_read_path path;         /* that a read from the calling thread would take now */
    uint32_t reserved32;
    uint64_t reserved[5];
};

/* Gives -ERANGE past the last event. */
TACHO_API int tacho_counters_describe(const struct tacho_counters *counters, size_t event,
                                      struct tacho_event_info *info);

/* A sentence for each fallback that opening took, such as a split group; NULL past the last. */
TACHO_API const char *tacho_counters_note(const struct tacho_counters *counters, size_t index);

#endif

#include "count/overflow.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>
#include <unistd.h>

struct watched_event {
    uint64_t period, periods_told;
};

/* Handlers walk the list with no lock, so a watch is never freed, only taken again. */
struct overflow_watch {
    struct overflow_watch *next;
    atomic_bool taken, counting, in_handler;
    _Atomic pid_t thread; /* 0 unless all below is in order */
    pid_t process;
    const struct counter_set *set;
    tacho_overflow_handler *handler;
    void *data;
    struct watched_event *events;
    struct tacho_reading *readings;
};

static _Atomic(struct overflow_watch *) watches;
static struct sigaction displaced;

static void *interrupted_at(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (void *)context->uc_mcontext.gregs[REG_RIP];
#else
    return (void *)context->uc_mcontext.pc;
#endif
}

static bool is_of_event(const struct overflow_watch *watch, int fd, size_t event)
{
    VEC_EACH(counter, &counter_set_bank(watch->set, 0)->counters)
        if (counter->fd == fd)
            return counter->role.event == event;
    return false;
}

/* The handler's own work is not counted, or a short period would never let the program go on. */
static void tell_overflows(struct overflow_watch *watch, pid_t thread, int fd, void *context)
{
    if (watch->counting)
        counter_set_switch(watch->set, false);
    counter_set_read(watch->set, watch->readings);
    for (size_t i = 0; watch->thread == thread && i < counter_set_size(watch->set); i++) {
        struct watched_event *event = &watch->events[i];
        if (!event->period)
            continue;
        /* A clock's timer can be a little ahead of its count. */
        uint64_t slack = is_of_event(watch, fd, i) ? event->period / 4 : 0;
        uint64_t passed = (watch->readings[i].raw + slack) / event->period;
        if (passed <= event->periods_told)
            continue;
        struct tacho_overflow overflow = {.event = i,
                                          .periods = passed - event->periods_told,
                                          .address = interrupted_at(context),
                                          .context = context};
        event->periods_told = passed;
        watch->handler(&overflow, watch->data);
    }
    if (watch->thread != thread || !watch->counting)
        return;
    counter_set_switch(watch->set, true);
    if (!watch->counting) /* another thread has just stopped it */
        counter_set_switch(watch->set, false);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int error_number = errno;
    pid_t thread = gettid();
    bool is_ours = info->si_code == POLL_IN;
    for (struct overflow_watch *watch = watches; watch; watch = watch->next) {
        if (watch->thread != thread)
            continue;
        watch->in_handler = true;
        if (watch->thread == thread)
            tell_overflows(watch, thread, is_ours ? info->si_fd : -1, context);
        watch->in_handler = false;
    }
    errno = error_number;
    if (is_ours || displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN)
        return;
    if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(number, info, context);
    else
        displaced.sa_handler(number);
}

/* Every time, since the program may have taken the signal back meanwhile. */
static void install_handler(void)
{
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK},
                     before;
    if (sigaction(SIGURG, &ours, &before) == 0 && before.sa_sigaction != on_signal)
        displaced = before;
}

static struct overflow_watch *take_watch(void)
{
    for (struct overflow_watch *watch = watches; watch; watch = watch->next)
        if (!watch->in_handler && !atomic_exchange(&watch->taken, true))
            return watch;
    struct overflow_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    watch->taken = true;
    watch->next = watches;
    while (!atomic_compare_exchange_weak(&watches, &watch->next, watch))
        continue;
    return watch;
}

static int ask_for_signals(const struct overflow_watch *watch, struct tacho_error *error)
{
    struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    VEC_EACH(counter, &counter_set_bank(watch->set, 0)->counters) {
        if (counter->role.event == NOT_IN_SET || !watch->events[counter->role.event].period)
            continue;
        if (fcntl(counter->fd, F_SETOWN_EX, &owner) < 0 ||
            fcntl(counter->fd, F_SETSIG, SIGURG) < 0 || fcntl(counter->fd, F_SETFL, O_ASYNC) < 0)
            return fail_system(error, -errno, "cannot ask for a signal at each overflow");
    }
    return 0;
}

int overflow_watch_open(struct overflow_watch **out, const struct counter_set *set,
                        const struct tacho_counters_opts *opts, struct tacho_error *error)
{
    struct overflow_watch *watch = *out = take_watch();
    if (!watch)
        return fail_no_memory(error);
    size_t count = counter_set_size(set);
    watch->counting = false;
    watch->process = getpid();
    watch->set = set;
    watch->handler = opts->on_overflow;
    watch->data = opts->data;
    watch->events = calloc(count, sizeof *watch->events);
    watch->readings = calloc(count, sizeof *watch->readings);
    if (!watch->events || !watch->readings)
        return fail_no_memory(error);
    for (size_t i = 0; i < MIN(count, opts->period_count); i++)
        watch->events[i].period = opts->periods[i];
    install_handler();
    watch->thread = gettid();
    return ask_for_signals(watch, error);
}

void overflow_watch_expect(struct overflow_watch *watch, bool counting)
{
    watch->counting = counting;
}

void overflow_watch_close(struct overflow_watch *watch)
{
    if (!watch)
        return;
    pid_t thread = atomic_exchange(&watch->thread, 0);
    if (watch->process == getpid()) {
        while (watch->in_handler && thread != gettid())
            sched_yield();
        counter_set_switch(watch->set, false); /* a forked child may keep the events open */
    }
    free(watch->events);
    free(watch->readings);
    watch->taken = false;
}

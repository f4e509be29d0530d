#include "run/target/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/target/process_state.h"

/* timeout(1) and others send one signal twice: to tacho, and then to its group. */
#define ECHO_NS (100 * NS_PER_MS)

int interrupts_open(struct interrupts *interrupts)
{
    *interrupts = (struct interrupts){.fd = process_state_take_over()};
    return interrupts->fd < 0 ? interrupts->fd : 0;
}

/* The kernel wakes whoever polls a signalfd at every signal to any thread of the process. A thread
 * in sigwait sleeps through those, so one can pass the interrupts on through a pipe. */

static void *relay_main(void *context)
{
    struct interrupts *interrupts = context;
    sigset_t signals = process_state_taken_signals();
    for (siginfo_t info;
         TEMP_FAILURE_RETRY(sigwaitinfo(&signals, &info)) > 0 && interrupts->is_relayed;) {
        struct signalfd_siginfo news = {.ssi_signo = (uint32_t)info.si_signo,
                                        .ssi_code = info.si_code};
        write_fully(interrupts->relay_fd, &news, sizeof news);
    }
    return NULL;
}

static void start_relay(struct interrupts *interrupts)
{
    int ends[2];
    interrupts->wants_relay = false;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return;
    interrupts->relay_fd = ends[1];
    interrupts->is_relayed = true;
    if (pthread_create(&interrupts->relay, NULL, relay_main, interrupts) == 0) {
        pthread_setname_np(interrupts->relay, "tacho-signals");
        dup3(ends[0], interrupts->fd, O_CLOEXEC);
    } else {
        interrupts->is_relayed = false;
        close(ends[1]);
    }
    close(ends[0]);
}

void interrupts_settle_in(struct interrupts *interrupts, bool has_command)
{
    if (has_command && !interrupts->bystander.pid)
        bystander_start(&interrupts->bystander);
    if (interrupts->wants_relay)
        start_relay(interrupts);
}

bool interrupts_take(struct interrupts *interrupts, struct interrupt *interrupt)
{
    struct signalfd_siginfo info;
    uint64_t now = clock_now_ns();
    if (read(interrupts->fd, &info, sizeof info) != sizeof info)
        return false;
    int number = interrupt->number = (int)info.ssi_signo;
    if (number == SNAPSHOT_SIGNAL)
        return true;
    if (interrupts->first_ns && now - interrupts->first_ns < ECHO_NS)
        return false;
    bool from_terminal = info.ssi_code == SI_KERNEL && number == SIGINT;
    *interrupt = (struct interrupt){number, !interrupts->first_ns,
                                    from_terminal || bystander_got(&interrupts->bystander, number)};
    bystander_end(&interrupts->bystander); /* it cannot forget a signal */
    interrupts->first_ns = interrupts->first_ns ?: now;
    return true;
}

void interrupts_stop(struct interrupts *interrupts)
{
    bystander_end(&interrupts->bystander);
    if (!atomic_exchange(&interrupts->is_relayed, false))
        return;
    pthread_kill(interrupts->relay, SIGINT);
    pthread_join(interrupts->relay, NULL);
    close_fd(&interrupts->relay_fd);
}

void interrupts_close(struct interrupts *interrupts)
{
    interrupts_stop(interrupts);
    close_fd(&interrupts->fd);
}

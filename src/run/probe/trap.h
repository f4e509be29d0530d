/* Stops one thread when it reaches an instruction, by a perf event that sends it SIGSTOP. No
 * program can block or catch that signal, and the tracer keeps it from taking effect. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

/* arm64's kernel passes a breakpoint by a single step. */
#if defined(__aarch64__)
#define BREAKPOINTS_NEED_A_STEP true
#else
#define BREAKPOINTS_NEED_A_STEP false
#endif

/* All zero is a trap that is not set. */
struct trap {
    bool set, paused;
    int fd;
    uint64_t address;                  /* of a breakpoint */
    struct perf_event_mmap_page *ring; /* of a uprobe */
    uint64_t seen;                     /* how much of the ring */
};

/* Where a thread stands. */
struct position {
    uint64_t pc, sp;
    uint64_t link;     /* arm64's link register */
    uint64_t argument; /* the first; not known where a uprobe was hit */
};

/* All three return 0 or a negative errno. A thread has few breakpoints: four on x86-64. */
int trap_set_uprobe(struct trap *trap, pid_t tid, const char *path, uint64_t file_offset);
int trap_set_breakpoint(struct trap *trap, pid_t tid, uint64_t address); /* or moves it */
int trap_pause(struct trap *trap, bool paused);
void trap_clear(struct trap *trap);

/* From now on it only counts its hits. */
void trap_silence(struct trap *trap);
uint64_t trap_silent_hits(const struct trap *trap);

/* Whether a signal came from a trap. */
bool trap_sent(const siginfo_t *info);

/* Whether the thread, stopped at `now`, has just hit this trap, and where it stood then. The two
 * differ for a uprobe, which lets one instruction run. */
bool trap_was_hit(struct trap *trap, const struct position *now, struct position *then);

/* Of a thread that the tracer has stopped. */
bool registers_of(pid_t tid, struct user_regs_struct *registers);
bool trap_is_being_passed(pid_t tid); /* by the kernel's single step */
bool position_of(pid_t tid, struct position *position);

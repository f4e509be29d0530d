/* A child under ptrace, whose registers and stack can be taken as the kernel would sample them, and
 * given both to tacho's unwinder and to libdw's. For tests and benchmarks. */
#pragma once

#include <elf.h>
#include <elfutils/libdwfl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "run/target/mappings.h"
#include "symbol/process_memory.h"
#include "unwind/unwind.h"

enum { COPY_MAX = 65528 };

struct snapshot {
    uint64_t values[33]; /* in the kernel's order for samples */
    struct registers registers;
    struct stack_sample sample;
    uint8_t bytes[COPY_MAX];
};

struct tracee {
    pid_t pid;
    struct binaries *binaries;
    struct spaces *spaces;
    Dwfl *libdw;
    const struct snapshot *libdw_input;
};

static inline uint64_t snapshot_sp(const struct snapshot *snapshot)
{
    return snapshot->registers.value[register_roles(ARCH_HOST)->sp];
}

static inline void tracee_snapshot(const struct tracee *tracee, struct snapshot *snapshot,
                                   size_t asked)
{
    struct user_regs_struct r;
    ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &(struct iovec){&r, sizeof r});
#ifdef __aarch64__
    memcpy(snapshot->values, &r, sizeof snapshot->values);
#else
    uint64_t values[] = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                         r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(snapshot->values, values, sizeof values);
#endif
    uint32_t pid = (uint32_t)tracee->pid;
    uint64_t mask = registers_sample_mask(ARCH_HOST);
    registers_from_sample(&snapshot->registers, ARCH_HOST, mask, snapshot->values);
    size_t size = process_memory_read(pid, snapshot_sp(snapshot), snapshot->bytes, asked);
    snapshot->sample = (struct stack_sample){
        pid,  PERF_SAMPLE_REGS_ABI_64, mask, snapshot->values, snapshot->bytes,
        size, .asked = asked};
}

static inline pid_t libdw_next_thread(Dwfl *libdw UNUSED, void *tracee, void **thread)
{
    if (*thread)
        return 0;
    *thread = tracee;
    return ((struct tracee *)tracee)->pid;
}

static inline bool libdw_read(Dwfl *libdw UNUSED, Dwarf_Addr address, Dwarf_Word *value,
                              void *tracee)
{
    const struct snapshot *snapshot = ((struct tracee *)tracee)->libdw_input;
    uint64_t at = address - snapshot_sp(snapshot);
    if (at > snapshot->sample.size || snapshot->sample.size - at < sizeof *value)
        return false;
    memcpy(value, snapshot->bytes + at, sizeof *value);
    return true;
}

static inline bool libdw_set_registers(Dwfl_Thread *thread, void *tracee)
{
    const struct registers *registers = &((struct tracee *)tracee)->libdw_input->registers;
    dwfl_thread_state_register_pc(thread, registers->pc);
    return dwfl_thread_state_registers(thread, 0, register_roles(ARCH_HOST)->count,
                                       registers->value);
}

static inline int libdw_add_frame(Dwfl_Frame *frame, void *context)
{
    struct stack *stack = context;
    Dwarf_Addr pc;
    bool exact;
    if (stack->count == STACK_FRAMES_MAX || !dwfl_frame_pc(frame, &pc, &exact))
        return DWARF_CB_ABORT;
    stack->frames[stack->count] = pc + (exact && stack->count);
    stack->count++;
    return DWARF_CB_OK;
}

static inline void libdw_unwind(struct tracee *tracee, const struct snapshot *snapshot,
                                struct stack *stack)
{
    tracee->libdw_input = snapshot;
    stack->count = 0;
    dwfl_getthread_frames(tracee->libdw, tracee->pid, libdw_add_frame, stack);
}

static inline bool tracee_add_mapping(void *context, const struct process_mapping *found)
{
    struct tracee *tracee = context;
    if (found->protection & PROT_EXEC)
        spaces_map(tracee->spaces,
                   &(struct new_mapping){(uint32_t)tracee->pid, found->start,
                                         found->end - found->start, found->file_offset, found->path,
                                         .inode = found->inode});
    return true;
}

/* Call it while the child is stopped, whenever its mappings may have changed. */
static inline void tracee_read_mappings(struct tracee *tracee)
{
    static const Dwfl_Callbacks finders = {.find_elf = dwfl_linux_proc_find_elf,
                                           .find_debuginfo = dwfl_build_id_find_debuginfo};
    static const Dwfl_Thread_Callbacks readers = {.next_thread = libdw_next_thread,
                                                  .memory_read = libdw_read,
                                                  .set_initial_registers = libdw_set_registers};
    mappings_visit(tracee->pid, tracee_add_mapping, tracee);
    bool first = !tracee->libdw;
    if (first)
        tracee->libdw = dwfl_begin(&finders);
    dwfl_report_begin(tracee->libdw);
    dwfl_linux_proc_report(tracee->libdw, tracee->pid);
    dwfl_report_end(tracee->libdw, NULL, NULL);
    if (first)
        dwfl_attach_state(tracee->libdw, NULL, tracee->pid, &readers, tracee);
}

/* Returns the signal that stops it next, or 0 when it has ended. */
static inline int tracee_resume(struct tracee *tracee, enum __ptrace_request how, long signal)
{
    int status;
    ptrace(how, tracee->pid, 0, signal);
    return waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* Leaves it stopped at its first instruction. False if it cannot be run or traced. */
static inline bool tracee_start(struct tracee *tracee, const char *const *command)
{
    unsetenv("DEBUGINFOD_URLS"); /* libdw would ask those servers */
    *tracee = (struct tracee){.pid = fork()};
    if (tracee->pid == 0) {
        setpgid(0, 0); /* a terminal's signals, such as SIGWINCH, would stop it */
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execvp(command[0], (char *const *)command);
        _exit(127);
    }
    int status;
    if (tracee->pid < 0 || waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status))
        return false;
    ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL);
    tracee->binaries = binaries_new(&(struct binaries_options){.live = true});
    tracee->spaces = spaces_new(tracee->binaries);
    return true;
}

static inline const struct space *tracee_space(const struct tracee *tracee)
{
    return spaces_of(tracee->spaces, (uint32_t)tracee->pid);
}

static inline void tracee_free(struct tracee *tracee)
{
    if (waitpid(tracee->pid, NULL, WNOHANG) == 0) {
        kill(tracee->pid, SIGKILL);
        waitpid(tracee->pid, NULL, 0);
    }
    dwfl_end(tracee->libdw);
    spaces_free(tracee->spaces);
    binaries_free(tracee->binaries);
}

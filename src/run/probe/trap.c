#include "run/probe/trap.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "event/site.h"
#include "run/target/process_state.h"

/* A sample holds registers in the order of their bits. */
#if defined(__x86_64__)
#define SAMPLED_REGISTERS (1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP)
#define BREAKPOINT_LENGTH sizeof(long)
struct sampled_registers {
    uint64_t sp, pc;
};
#define SAMPLED_POSITION(r) ((struct position){(r).pc, (r).sp, 0, 0})
#define TRACED_POSITION(r) ((struct position){(r).rip, (r).rsp, 0, (r).rdi})
#define IS_STEPPING(r) false
#else
#define SAMPLED_REGISTERS \
    (1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC)
#define BREAKPOINT_LENGTH HW_BREAKPOINT_LEN_4
struct sampled_registers {
    uint64_t link, sp, pc;
};
#define SAMPLED_POSITION(r) ((struct position){(r).pc, (r).sp, (r).link, 0})
#define TRACED_POSITION(r) ((struct position){(r).pc, (r).sp, (r).regs[30], (r).regs[0]})
#define IS_STEPPING(r) ((r).pstate >> 21 & 1)
#endif

struct uprobe_sample {
    struct perf_event_header header;
    uint64_t abi;
    struct sampled_registers registers;
};

static size_t ring_size(void)
{
    return 2 * (size_t)getpagesize();
}

static int open_event(struct trap *trap, pid_t tid, struct perf_event_attr *attr)
{
    struct event_site site = {.tid = tid, .cpu = -1, .cgroup_fd = -1};
    int fd = descriptor_or_reserve(event_site_open(&site, attr, -1));
    if (fd < 0)
        return fd;
    *trap = (struct trap){.set = true, .paused = true, .fd = fd};
    fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid});
    fcntl(fd, F_SETSIG, SIGSTOP);
    fcntl(fd, F_SETFL, O_ASYNC);
    return 0;
}

int trap_set_uprobe(struct trap *trap, pid_t tid, const char *path, uint64_t file_offset)
{
    int64_t type;
    int result = file_read_number(&type, "/sys/bus/event_source/devices/uprobe/type");
    if (result < 0)
        return result;
    struct perf_event_attr attr = {.type = (uint32_t)type,
                                   .uprobe_path = (uintptr_t)path,
                                   .probe_offset = file_offset,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_REGS_USER,
                                   .sample_regs_user = SAMPLED_REGISTERS};
    result = open_event(trap, tid, &attr);
    if (result < 0)
        return result;
    /* Read-only, so that the kernel writes round and round without waiting for a reader. */
    void *ring = mmap(NULL, ring_size(), PROT_READ, MAP_SHARED, trap->fd, 0);
    if (ring == MAP_FAILED) {
        result = -errno;
        trap_clear(trap);
        return result;
    }
    trap->ring = ring;
    return trap_pause(trap, false);
}

int trap_set_breakpoint(struct trap *trap, pid_t tid, uint64_t address)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .size = sizeof attr,
                                   .bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = address,
                                   .bp_len = BREAKPOINT_LENGTH,
                                   .sample_period = 1,
                                   .disabled = true,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    int result = 0;
    if (!trap->set) {
        result = open_event(trap, tid, &attr);
    } else if (trap->address != address) {
        result = ioctl(trap->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) < 0 ? -errno : 0;
        trap->paused = true;
    }
    if (result < 0)
        return result;
    trap->address = address;
    return trap_pause(trap, false);
}

int trap_pause(struct trap *trap, bool paused)
{
    if (!trap->set || trap->paused == paused)
        return 0;
    trap->paused = paused;
    int request = paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE;
    return ioctl(trap->fd, request, 0) < 0 ? -errno : 0;
}

void trap_clear(struct trap *trap)
{
    if (trap->ring)
        munmap(trap->ring, ring_size());
    if (trap->set)
        close(trap->fd);
    *trap = (struct trap){0};
}

void trap_silence(struct trap *trap)
{
    fcntl(trap->fd, F_SETFL, 0);
    ioctl(trap->fd, PERF_EVENT_IOC_RESET, 0);
}

uint64_t trap_silent_hits(const struct trap *trap)
{
    uint64_t hits;
    return read(trap->fd, &hits, sizeof hits) == sizeof hits ? hits : 0;
}

bool trap_sent(const siginfo_t *info)
{
    return info->si_signo == SIGSTOP && info->si_code == POLL_IN;
}

/* The thread stops after each sample, so only the last can be new. */
static bool take_sample(struct trap *trap, struct position *then)
{
    uint64_t head = __atomic_load_n(&trap->ring->data_head, __ATOMIC_ACQUIRE);
    if (head == trap->seen)
        return false;
    trap->seen = head;
    const char *data = (const char *)trap->ring + trap->ring->data_offset;
    struct uprobe_sample sample;
    for (size_t i = 0; i < sizeof sample; i++)
        ((char *)&sample)[i] = data[(head - sizeof sample + i) % trap->ring->data_size];
    *then = SAMPLED_POSITION(sample.registers);
    return true;
}

bool trap_was_hit(struct trap *trap, const struct position *now, struct position *then)
{
    if (trap->ring)
        return take_sample(trap, then);
    *then = *now;
    return trap->set && !trap->paused && trap->address == now->pc;
}

bool registers_of(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec buffer = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer) == 0 &&
           buffer.iov_len == sizeof *registers;
}

bool position_of(pid_t tid, struct position *position)
{
    struct user_regs_struct registers;
    if (!registers_of(tid, &registers))
        return false;
    *position = TRACED_POSITION(registers);
    return true;
}

bool trap_is_being_passed(pid_t tid)
{
    struct user_regs_struct registers;
    return BREAKPOINTS_NEED_A_STEP && registers_of(tid, &registers) && IS_STEPPING(registers);
}

#include "symbol/follow.h"

#include "perfdata/decode.h"

static bool follow_mmap(struct spaces *spaces, const void *record)
{
    struct mmap_record mmap;
    if (!decode_mmap(record, &mmap))
        return false;
    uint16_t mode = record_header(record).misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mmap.is_data || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    struct new_mapping mapping = {.pid = mode == PERF_RECORD_MISC_KERNEL ? KERNEL_PID : mmap.pid,
                                  .start = mmap.start,
                                  .size = mmap.size,
                                  .file_offset = mmap.file_offset,
                                  .path = mmap.path,
                                  .inode = mmap.inode,
                                  .generation = mmap.generation};
    if (mmap.build_id)
        mapping.build_id = build_id_from(mmap.build_id, mmap.build_id_size);
    spaces_map(spaces, &mapping);
    return true;
}

static bool follow_comm(struct spaces *spaces, const void *record)
{
    struct comm_record comm;
    if (!decode_comm(record, &comm))
        return false;
    if (comm.is_exec)
        spaces_exec(spaces, comm.pid);
    spaces_thread(spaces, comm.pid, comm.tid);
    return true;
}

static bool follow_task(struct spaces *spaces, const void *record)
{
    struct task_record task;
    if (!decode_task(record, &task))
        return false;
    if (record_header(record).type == PERF_RECORD_FORK)
        spaces_fork(spaces, task.was_running ? task.pid : task.parent_pid, task.pid, task.tid);
    else
        spaces_exit(spaces, task.pid, task.tid);
    return true;
}

/* Code that the kernel made as it ran, such as a BPF program. */
static bool follow_ksymbol(struct spaces *spaces, const void *record)
{
    struct ksymbol_record symbol;
    if (!decode_ksymbol(record, &symbol))
        return false;
    if (symbol.is_removal || !symbol.size)
        return true;
    spaces_map(spaces,
               &(struct new_mapping){KERNEL_PID, symbol.address, symbol.size, .path = "[bpf]"});
    struct function function = {symbol.address, symbol.address + symbol.size, symbol.name};
    struct binary *binary = space_locate(spaces_of(spaces, KERNEL_PID), symbol.address).binary;
    if (binary)
        binary_carry(binary, &function, 1);
    return true;
}

bool spaces_follow(struct spaces *spaces, const void *record)
{
    switch (record_header(record).type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return follow_mmap(spaces, record);
    case PERF_RECORD_COMM:
        return follow_comm(spaces, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return follow_task(spaces, record);
    case PERF_RECORD_KSYMBOL:
        return follow_ksymbol(spaces, record);
    default:
        return true;
    }
}

bool record_changes_space(const void *record, uint32_t *pid)
{
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    *pid = take_u32(&body); /* which each of them starts with */
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
    case PERF_RECORD_COMM:
        return header.misc & PERF_RECORD_MISC_COMM_EXEC;
    case PERF_RECORD_FORK:
        return take_u32(&body) != *pid;
    default:
        return false;
    }
}

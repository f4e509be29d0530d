#include "output/profile/script_records.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "support/memory.h"
#include "symbol/build_id.h"

static char *mmap_text(const void *record, struct origin *task)
{
    struct mmap_record m;
    if (!decode_mmap(record, &m))
        return NULL;
    task->pid = m.pid;
    task->tid = m.tid;
    bool is_plain = record_header(record).type == PERF_RECORD_MMAP;
    char *text =
        text_format("PERF_RECORD_MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64,
                    is_plain ? "" : "2", (int)m.pid, (int)m.tid, m.start, m.size, m.file_offset);
    if (is_plain) {
        text_append(&text, "", "]: %c %s", m.is_data ? 'r' : 'x', m.path);
        return text;
    }
    struct build_id id = build_id_from(m.build_id, m.build_id_size);
    if (m.build_id)
        text_append(&text, " ", "<%s>", build_id_format(&id).text);
    else
        text_append(&text, " ", "%02x:%02x %" PRIu64 " %" PRIu64, m.major, m.minor, m.inode,
                    m.generation);
    text_append(&text, "", "]: %c%c%c%c %s", m.protection & PROT_READ ? 'r' : '-',
                m.protection & PROT_WRITE ? 'w' : '-', m.protection & PROT_EXEC ? 'x' : '-',
                m.flags & MAP_SHARED ? 's' : 'p', m.path);
    return text;
}

static char *comm_text(const void *record, struct origin *task)
{
    struct comm_record comm;
    if (!decode_comm(record, &comm))
        return NULL;
    task->pid = comm.pid;
    task->tid = comm.tid;
    return text_format("PERF_RECORD_COMM%s: %s:%d/%d", comm.is_exec ? " exec" : "", comm.name,
                       (int)comm.pid, (int)comm.tid);
}

static char *task_text(const void *record, struct origin *task)
{
    struct task_record t;
    if (!decode_task(record, &t))
        return NULL;
    task->pid = t.pid;
    task->tid = t.tid;
    return text_format("PERF_RECORD_%s(%d:%d):(%d:%d)",
                       record_header(record).type == PERF_RECORD_FORK ? "FORK" : "EXIT", (int)t.pid,
                       (int)t.tid, (int)t.parent_pid, (int)t.parent_tid);
}

static char *switch_text(const void *record)
{
    struct switch_record change;
    if (!decode_switch(record, &change))
        return NULL;
    const char *way = !change.is_out ? "IN" : change.is_preempted ? "OUT preempt" : "OUT";
    if (record_header(record).type == PERF_RECORD_SWITCH)
        return text_format("PERF_RECORD_SWITCH %-11s", way);
    return text_format("PERF_RECORD_SWITCH_CPU_WIDE %-11s  %s pid/tid: %5d/%-5d", way,
                       change.is_out ? "next" : "prev", (int)change.other_pid,
                       (int)change.other_tid);
}

char *script_record_text(const struct shown_records *shown, const void *record, struct origin *task)
{
    struct lost_record lost;
    switch (record_header(record).type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return shown->mappings ? mmap_text(record, task) : NULL;
    case PERF_RECORD_COMM:
        return shown->tasks ? comm_text(record, task) : NULL;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return shown->tasks ? task_text(record, task) : NULL;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return shown->switches ? switch_text(record) : NULL;
    case PERF_RECORD_LOST:
        return shown->losses && decode_lost(record, &lost)
                   ? text_format("PERF_RECORD_LOST lost %" PRIu64, lost.count)
                   : NULL;
    default:
        return NULL;
    }
}

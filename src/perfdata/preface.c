#include "perfdata/preface.h"

#include "base/text.h"
#include "perfdata/extras.h"
#include "perfdata/format.h"

#define JIT_MAP_PREFIX "/tmp/perf-"

enum { OPEN_CALLS_MAX = 1024 }; /* of a thread; a program may never end its calls */

struct lasting_thread {
    struct bytes comm; /* a record, which may be an ancestor's */
    VEC(struct recorded_edge) open, coming;
};

struct lasting_process {
    struct bytes mappings; /* records, likewise */
    struct bytes jit_names;
    struct map threads; /* by tid */
};

static void *entry_of(const struct map *map, uint64_t key)
{
    const uint64_t *found = map_find(map, key);
    return found ? (void *)*found : NULL;
}

static void *entry_at(struct map *map, uint64_t key, size_t size)
{
    uint64_t *entry = map_at(map, key);
    *entry = *entry ?: (uintptr_t)allocate(1, size);
    return (void *)*entry;
}

static struct lasting_process *process_at(struct preface *preface, uint32_t pid)
{
    return entry_at(&preface->processes, pid, sizeof(struct lasting_process));
}

static struct lasting_thread *thread_at(struct preface *preface, uint32_t pid, uint32_t tid)
{
    return entry_at(&process_at(preface, pid)->threads, tid, sizeof(struct lasting_thread));
}

static void thread_free(struct lasting_thread *thread)
{
    VEC_FREE(&thread->comm);
    VEC_FREE(&thread->open);
    VEC_FREE(&thread->coming);
    free(thread);
}

static void process_free(struct lasting_process *process)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(&process->threads, &at, &entry);)
        thread_free((struct lasting_thread *)entry.value);
    map_free(&process->threads);
    VEC_FREE(&process->mappings);
    VEC_FREE(&process->jit_names);
    free(process);
}

static void put_record(struct bytes *out, const void *record)
{
    put_bytes(out, record, record_header(record).size);
}

/* Drops the mappings that the new one hides, or a loop around dlopen would pile them up. */
static void take_mmap(struct preface *preface, const void *record)
{
    struct mmap_record new, old;
    if (!decode_mmap(record, &new))
        return;
    struct bytes *all = &process_at(preface, new.pid)->mappings;
    size_t kept = 0;
    for (size_t at = 0, size; at < all->len; at += size) {
        size = record_header(all->at + at).size;
        decode_mmap(all->at + at, &old);
        if (old.start >= new.start && old.start + old.size <= new.start + new.size)
            continue;
        memmove(all->at + kept, all->at + at, size);
        kept += size;
    }
    all->len = kept;
    put_record(all, record);
}

static size_t keep_later_edges(struct recorded_edge *edges, size_t count, uint64_t after_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (edges[i].time_ns > after_ns)
            edges[kept++] = edges[i];
    return kept;
}

/* The new program's first edges may have come already. */
static void take_exec(struct lasting_process *process, uint64_t time_ns)
{
    struct map threads = {0};
    struct map_slot entry;
    for (size_t at = 0; map_next(&process->threads, &at, &entry);) {
        struct lasting_thread *thread = (struct lasting_thread *)entry.value;
        thread->open.len = keep_later_edges(thread->open.at, thread->open.len, time_ns);
        thread->coming.len = keep_later_edges(thread->coming.at, thread->coming.len, time_ns);
        if (thread->open.len || thread->coming.len)
            *map_at(&threads, entry.key) = entry.value;
        else
            thread_free(thread);
    }
    map_free(&process->threads);
    process->threads = threads;
    VEC_FREE(&process->mappings);
}

static void take_comm(struct preface *preface, const void *record)
{
    struct comm_record comm;
    if (!decode_comm(record, &comm))
        return;
    struct origin origin;
    if (comm.is_exec)
        take_exec(process_at(preface, comm.pid),
                  preface->attr && decode_origin(preface->attr, record, &origin) ? origin.time
                                                                                 : UINT64_MAX);
    struct bytes *kept = &thread_at(preface, comm.pid, comm.tid)->comm;
    struct perf_event_header header = record_header(record);
    header.misc &= (uint16_t)~PERF_RECORD_MISC_COMM_EXEC;
    kept->len = 0;
    put_record(kept, record);
    memcpy(kept->at, &header, sizeof header);
}

static void take_fork(struct preface *preface, const struct task_record *fork)
{
    const struct lasting_process *parent = entry_of(&preface->processes, fork->parent_pid);
    if (fork->pid != fork->parent_pid) {
        struct lasting_process *child = process_at(preface, fork->pid);
        child->mappings.len = 0;
        if (parent)
            put_bytes(&child->mappings, parent->mappings.at, parent->mappings.len);
    }
    struct lasting_thread *thread = thread_at(preface, fork->pid, fork->tid);
    const struct lasting_thread *from =
        parent ? entry_of(&parent->threads, fork->parent_tid) : NULL;
    thread->comm.len = 0;
    if (from)
        put_bytes(&thread->comm, from->comm.at, from->comm.len);
}

static void take_exit(struct preface *preface, const struct task_record *exit)
{
    struct lasting_process *process = process_at(preface, exit->pid);
    thread_free(thread_at(preface, exit->pid, exit->tid));
    map_remove(&process->threads, exit->tid);
    preface->tasks_ended++;
    if (process->threads.len)
        return;
    process_free(process);
    map_remove(&preface->processes, exit->pid);
}

static void take_ksymbol(struct preface *preface, const void *record)
{
    struct ksymbol_record symbol;
    if (!decode_ksymbol(record, &symbol))
        return;
    free(entry_of(&preface->kernel_symbols, symbol.address));
    *map_at(&preface->kernel_symbols, symbol.address) =
        symbol.is_removal ? 0 : (uintptr_t)bytes_copy(record, record_header(record).size);
    if (symbol.is_removal)
        map_remove(&preface->kernel_symbols, symbol.address);
}

static void take_edge(struct lasting_thread *thread, const struct recorded_edge *edge)
{
    if (edge->kind == RECORDED_BEGIN) {
        if (thread->open.len < OPEN_CALLS_MAX)
            VEC_PUSH(&thread->open, *edge);
        return;
    }
    if (edge->kind == RECORDED_GAP)
        thread->open.len = 0;
    size_t depth = thread->open.len;
    while (depth && thread->open.at[depth - 1].region != edge->region)
        depth--;
    if (depth)
        memmove(thread->open.at + depth - 1, thread->open.at + depth,
                (thread->open.len-- - depth) * sizeof *edge);
}

static void pass_edges(struct lasting_thread *thread, uint64_t until_ns)
{
    size_t passed = 0;
    while (passed < thread->coming.len && thread->coming.at[passed].time_ns <= until_ns)
        take_edge(thread, &thread->coming.at[passed++]);
    thread->coming.len -= passed;
    if (passed)
        memmove(thread->coming.at, thread->coming.at + passed,
                thread->coming.len * sizeof *thread->coming.at);
}

static void take_extra(struct preface *preface, const void *record)
{
    struct extra extra;
    if (extra_decode(record, &extra, NULL) < 0)
        return;
    if (extra.kind == EXTRA_EDGES) {
        struct lasting_thread *thread = thread_at(preface, extra.edges.pid, extra.edges.tid);
        for (struct recorded_edge edge; extra_next_edge(&extra.edges, &edge);)
            VEC_PUSH(&thread->coming, edge);
        pass_edges(thread, preface->now_ns);
    } else if ((extra.kind == EXTRA_FUNCTIONS || extra.kind == EXTRA_JIT_CODE) &&
               text_starts_with(extra.functions.path, JIT_MAP_PREFIX)) {
        uint32_t pid = (uint32_t)strtoul(extra.functions.path + strlen(JIT_MAP_PREFIX), NULL, 10);
        put_record(pid ? &process_at(preface, pid)->jit_names : &preface->definitions, record);
    } else if (extra.kind == EXTRA_FUNCTIONS || extra.kind == EXTRA_SOURCE) {
        put_record(&preface->names, record);
    } else if (extra.kind == EXTRA_NAMES_ANEW) {
        preface->names.len = 0;
    } else if (extra.kind == EXTRA_GATE_CLOSED) {
        preface->gate_moves.len = 0;
        put_record(&preface->gate_moves, record);
    } else if (extra.kind == EXTRA_GATE_OPENED) {
        put_record(&preface->gate_moves, record);
    } else if (extra.kind != EXTRA_WAIT_BEGAN) {
        put_record(&preface->definitions, record);
    }
}

void preface_take(struct preface *preface, const struct bytes *records, uint64_t until_ns)
{
    preface->now_ns = until_ns;
    for (size_t at = 0; at < records->len; at += record_header(records->at + at).size) {
        const void *record = records->at + at;
        uint32_t type = record_header(record).type;
        struct task_record task;
        if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
            take_mmap(preface, record);
        else if (type == PERF_RECORD_COMM)
            take_comm(preface, record);
        else if (type == PERF_RECORD_FORK && decode_task(record, &task))
            take_fork(preface, &task);
        else if (type == PERF_RECORD_EXIT && decode_task(record, &task))
            take_exit(preface, &task);
        else if (type == PERF_RECORD_KSYMBOL)
            take_ksymbol(preface, record);
        else if (type >= RECORD_TOOL_FIRST)
            take_extra(preface, record);
    }
}

/* Those of names and of mappings all start with a pid and a tid. */
static void put_as_those_of(struct bytes *out, const struct bytes *records, uint64_t pid,
                            uint64_t tid)
{
    uint32_t ids[] = {(uint32_t)pid, (uint32_t)tid};
    size_t at = out->len;
    put_bytes(out, records->at, records->len);
    for (; at < out->len; at += record_header(out->at + at).size)
        memcpy(out->at + at + sizeof(struct perf_event_header), ids, sizeof ids);
}

static void put_process(struct bytes *out, uint64_t pid, struct lasting_process *process,
                        uint64_t now_ns)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(&process->threads, &at, &entry);) {
        struct lasting_thread *thread = (struct lasting_thread *)entry.value;
        put_as_those_of(out, &thread->comm, pid, entry.key);
        pass_edges(thread, now_ns);
        extra_put_edges(out, thread->open.at, thread->open.len);
        extra_put_edges(out, thread->coming.at, thread->coming.len);
    }
    put_as_those_of(out, &process->mappings, pid, pid == NO_ID ? 0 : pid);
    put_bytes(out, process->jit_names.at, process->jit_names.len);
}

void preface_put(struct preface *preface, struct bytes *out)
{
    struct map_slot entry;
    put_bytes(out, preface->definitions.at, preface->definitions.len);
    put_bytes(out, preface->names.at, preface->names.len);
    put_bytes(out, preface->gate_moves.at, preface->gate_moves.len);
    for (size_t at = 0; map_next(&preface->processes, &at, &entry);)
        put_process(out, entry.key, (struct lasting_process *)entry.value, preface->now_ns);
    for (size_t at = 0; map_next(&preface->kernel_symbols, &at, &entry);)
        put_record(out, (const void *)entry.value);
}

void preface_free(struct preface *preface)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(&preface->processes, &at, &entry);)
        process_free((struct lasting_process *)entry.value);
    for (size_t at = 0; map_next(&preface->kernel_symbols, &at, &entry);)
        free((void *)entry.value);
    map_free(&preface->processes);
    map_free(&preface->kernel_symbols);
    VEC_FREE(&preface->definitions);
    VEC_FREE(&preface->names);
    VEC_FREE(&preface->gate_moves);
}

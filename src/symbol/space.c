#include "symbol/space.h"

#include "base/text.h"
#include "support/memory.h"
#include "symbol/binary_state.h"
#include "symbol/jit.h"
#include "symbol/jit_dump.h"
#include "symbol/jit_state.h"
#include "symbol/mapping_table.h"
#include "symbol/moved_text.h"

/* How many processes may end before the first of them is forgotten. */
enum { ENDED_KEPT = 1024 };

/* A child shares its parent's until either maps something. */
struct space {
    struct mapping_table mappings;
    struct binary *elsewhere;
    struct binary *program; /* the first file that was mapped */
    uint64_t version;
    size_t users;
    struct binary *jit; /* whose code changes with time; or NULL */
    uint64_t time, jit_state;
};

struct process {
    struct space *space;
    struct map threads;
    struct binary *jit;
    enum jit_runtime runtime;
    uint64_t started_at;
    size_t ended_at; /* in the count of ended processes */
};

struct spaces {
    struct binaries *binaries;
    struct map processes; /* by pid */
    struct map last_jit;  /* by pid */
    struct space *empty, *kernel;
    uint64_t versions, now;
    uint32_t ended[ENDED_KEPT];
    size_t ended_count, ended_by_last_round;
};

static struct space *space_new(struct spaces *spaces)
{
    struct space *space = NEW(struct space);
    space->version = ++spaces->versions;
    space->users = 1;
    return space;
}

static struct space *space_share(struct space *space)
{
    space->users++;
    return space;
}

struct space *space_snapshot(const struct space *space)
{
    struct space *copy = bytes_copy(space, sizeof *space);
    copy->mappings = mapping_table_copy(&space->mappings);
    copy->users = 1;
    return copy;
}

void space_release(struct space *space)
{
    if (--space->users)
        return;
    mapping_table_free(&space->mappings);
    free(space);
}

/* JIT compilers change the protection of their pages all the time, and each change is a record. */
static bool has_already(const struct space *space, const struct mapping *mapping)
{
    const struct mapping *old = mapping_after(&space->mappings, mapping->start);
    return old && old->start <= mapping->start && old->end >= mapping->end &&
           old->binary == mapping->binary && old->shift == mapping->shift;
}

static void space_add(struct spaces *spaces, struct space **space, struct mapping mapping)
{
    struct space *old = *space;
    if (mapping.start == mapping.end || has_already(old, &mapping))
        return;
    if (old->users > 1) {
        *space = space_new(spaces);
        (*space)->mappings = mapping_table_copy(&old->mappings);
        (*space)->jit = old->jit;
        (*space)->program = old->program;
        old->users--;
    }
    if (mapping.binary->jit)
        (*space)->jit = mapping.binary;
    if (!(*space)->program && binary_is(mapping.binary, BINARY_ON_DISK))
        (*space)->program = mapping.binary;
    mapping_table_insert(&(*space)->mappings, mapping);
    (*space)->version = ++spaces->versions;
}

struct spaces *spaces_new(struct binaries *binaries)
{
    struct spaces *spaces = NEW(struct spaces);
    spaces->binaries = binaries;
    spaces->empty = space_new(spaces);
    spaces->kernel = space_new(spaces);
    spaces->kernel->elsewhere = binaries_kernel(binaries);
    return spaces;
}

static void process_free(struct process *process)
{
    space_release(process->space);
    map_free(&process->threads);
    free(process);
}

void spaces_free(struct spaces *spaces)
{
    if (!spaces)
        return;
    struct map_slot entry;
    for (size_t at = 0; map_next(&spaces->processes, &at, &entry);)
        process_free((struct process *)entry.value);
    map_free(&spaces->processes);
    map_free(&spaces->last_jit);
    space_release(spaces->empty);
    space_release(spaces->kernel);
    free(spaces);
}

static struct process *find_process(const struct spaces *spaces, uint32_t pid)
{
    const uint64_t *found = map_find(&spaces->processes, pid);
    return found ? (struct process *)*found : NULL;
}

/* Makes it a process of one thread in that space, whatever had the pid before. */
static struct process *start_process(struct spaces *spaces, uint32_t pid, struct space *space)
{
    struct process *process = NEW(struct process), *old = find_process(spaces, pid);
    process->space = space_share(space);
    process->started_at = spaces->now;
    map_at(&process->threads, pid);
    *map_at(&spaces->processes, pid) = (uintptr_t)process;
    if (old && old->jit)
        jit_ended(old->jit, spaces->now);
    if (old)
        process_free(old);
    return process;
}

static struct process *process_of(struct spaces *spaces, uint32_t pid)
{
    return find_process(spaces, pid) ?: start_process(spaces, pid, spaces->empty);
}

static struct binary *jit_binary(struct spaces *spaces, uint32_t pid, uint64_t number)
{
    char *path = text_format(JIT_MAP_PATH, pid);
    struct binary *binary =
        binaries_get(spaces->binaries, &(struct binary_key){BINARY_JIT, path, .inode = number});
    free(path);
    return binary;
}

static struct binary *jit_of(struct spaces *spaces, struct process *process,
                             const struct new_mapping *mapping)
{
    uint32_t pid = mapping->pid, owner = (uint32_t)(mapping->generation >> 32);
    uint64_t number = (uint32_t)mapping->generation;
    if (owner && owner != pid)
        return jit_binary(spaces, owner, number);
    if (process->jit)
        return process->jit;
    uint64_t *last = map_at(&spaces->last_jit, pid);
    struct binary *previous = (struct binary *)*last;
    if (previous)
        jit_pid_reused(previous);
    if (!owner)
        number = previous ? previous->key.inode + 1 : 0;
    process->jit = jit_binary(spaces, pid, number);
    *last = (uintptr_t)process->jit;
    jit_runs_on(process->jit, process->runtime);
    jit_started(process->jit, process->started_at);
    return process->jit;
}

static void recognize_runtime(struct process *process, const char *path)
{
    if (process->runtime)
        return;
    process->runtime = jit_runtime_of(path);
    if (process->runtime && process->jit)
        jit_runs_on(process->jit, process->runtime);
}

bool is_anonymous_path(const char *path)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
        "[heap]", "[stack",    "[anon",          "/memfd:doublemapper"};
    for (size_t i = 0; i < COUNT_OF(anonymous); i++)
        if (text_starts_with(path, anonymous[i]))
            return true;
    return !*path;
}

static enum binary_kind kind_of(const struct new_mapping *record)
{
    if (is_anonymous_path(record->path))
        return BINARY_JIT;
    if (text_equal(record->path, "[vdso]"))
        return BINARY_VDSO;
    return *record->path == '[' ? BINARY_OTHER : BINARY_FILE;
}

static struct binary *kernel_binary(struct spaces *spaces, const struct new_mapping *record)
{
    if (!text_starts_with(record->path, KERNEL_PATH)) {
        struct binary_key key = {
            .kind = BINARY_MODULE, .path = record->path, .build_id = record->build_id};
        return binaries_get(spaces->binaries, &key);
    }
    /* The path goes on with the name of a symbol, and the offset is that symbol's address. */
    binary_anchor(spaces->kernel->elsewhere, record->path + strlen(KERNEL_PATH),
                  record->file_offset);
    if (record->build_id.size)
        binaries_expect(spaces->binaries, KERNEL_PATH, &record->build_id);
    return spaces->kernel->elsewhere;
}

static bool is_moved_text(const struct space *space, const struct new_mapping *mapping)
{
    const struct mapping *old = mapping_after(&space->mappings, mapping->start);
    return old && old->start < mapping->start + mapping->size &&
           binary_is(old->binary, BINARY_ON_DISK) &&
           moves_text(mapping, old->start, old->end, old->binary == space->program);
}

void spaces_map(struct spaces *spaces, const struct new_mapping *mapping)
{
    struct mapping added = {.start = mapping->start,
                            .end = mapping->start + MIN(mapping->size, ~mapping->start)};
    if (mapping->pid == KERNEL_PID) {
        added.binary = kernel_binary(spaces, mapping);
        space_add(spaces, &spaces->kernel, added);
        return;
    }
    struct process *process = process_of(spaces, mapping->pid);
    if (is_jit_dump_path(mapping->path)) {
        jit_dump_mapped(jit_of(spaces, process, mapping), mapping->path);
        return;
    }
    if (is_moved_text(process->space, mapping))
        return;
    recognize_runtime(process, mapping->path);
    struct binary_key key = {.kind = kind_of(mapping), .path = mapping->path};
    bool is_vdso32 = key.kind == BINARY_VDSO && mapping->start <= UINT32_MAX;
    if (is_vdso32)
        key.path = VDSO32_PATH;
    if (key.kind == BINARY_FILE) {
        key.build_id = mapping->build_id;
        key.inode = mapping->build_id.size ? 0 : mapping->inode;
        added.shift = mapping->file_offset;
    }
    if (key.kind == BINARY_JIT) {
        added.binary = jit_of(spaces, process, mapping);
    } else {
        added.binary = binaries_get(spaces->binaries, &key);
        added.shift -= mapping->start;
    }
    if (key.kind == BINARY_FILE || is_vdso32)
        binary_mapped_by(added.binary, &(struct file_user){mapping->pid, added.start, added.end});
    added.binary->idle_sweeps = added.binary->idle_rounds = 0;
    space_add(spaces, &process->space, added);
}

uint64_t spaces_jit_owner(const struct spaces *spaces, uint32_t pid, const char *path)
{
    const struct process *process = find_process(spaces, pid);
    if (!process || !process->jit || !(is_anonymous_path(path) || is_jit_dump_path(path)))
        return 0;
    return (uint64_t)pid << 32 | process->jit->key.inode;
}

void spaces_thread(struct spaces *spaces, uint32_t pid, uint32_t tid)
{
    map_at(&process_of(spaces, pid)->threads, tid);
}

void spaces_fork(struct spaces *spaces, uint32_t parent_pid, uint32_t pid, uint32_t tid)
{
    if (pid != parent_pid) {
        struct process *parent = find_process(spaces, parent_pid);
        start_process(spaces, pid, parent ? parent->space : spaces->empty);
    }
    spaces_thread(spaces, pid, tid);
}

void spaces_exec(struct spaces *spaces, uint32_t pid)
{
    start_process(spaces, pid, spaces->empty);
}

/* Takes a number in the count of ended processes. */
static void forget_ended(struct spaces *spaces, size_t number)
{
    uint32_t pid = spaces->ended[number % ENDED_KEPT];
    struct process *process = find_process(spaces, pid);
    if (process && !process->threads.len && process->ended_at == number) {
        process_free(process);
        map_remove(&spaces->processes, pid);
    }
}

void spaces_exit(struct spaces *spaces, uint32_t pid, uint32_t tid)
{
    struct process *process = find_process(spaces, pid);
    if (!process || !map_find(&process->threads, tid))
        return;
    map_remove(&process->threads, tid);
    if (process->threads.len)
        return;
    if (process->jit)
        jit_ended(process->jit, spaces->now);
    process->ended_at = spaces->ended_count;
    forget_ended(spaces, spaces->ended_count - ENDED_KEPT);
    spaces->ended[spaces->ended_count++ % ENDED_KEPT] = pid;
}

void spaces_set_time(struct spaces *spaces, uint64_t time)
{
    spaces->now = time;
}

/* A child keeps the code that its parent had generated by the time of the fork. */
static __attribute__((noinline)) void bring_up_to_date(struct spaces *spaces,
                                                       const struct process *process)
{
    struct space *space = process->space;
    space->time = space->jit == process->jit ? spaces->now : process->started_at;
    uint64_t state = jit_state(space->jit, space->time);
    if (state != space->jit_state)
        space->version = ++spaces->versions;
    space->jit_state = state;
}

void spaces_sweep(struct spaces *spaces)
{
    enum { IDLE_SWEEPS_MAX = 3 };
    struct map_slot entry;
    for (size_t at = 0; map_next(&spaces->processes, &at, &entry);) {
        const struct process *process = (const struct process *)entry.value;
        if (process->threads.len)
            MAPPINGS_EACH(mapping, &process->space->mappings)
                mapping->binary->idle_sweeps = 0;
    }
    for (size_t i = 0; i < binaries_count(spaces->binaries); i++) {
        struct binary *binary = binaries_at(spaces->binaries, i);
        /* Without a build id, only the open file keeps another from getting its inode. */
        if (binary->key.build_id.size && binary_is(binary, BINARY_ON_DISK) &&
            ++binary->idle_sweeps == IDLE_SWEEPS_MAX)
            binary_put_away(binary);
    }
}

static void mark_binaries_of(const struct process *process)
{
    struct binary *others[] = {process->jit, process->space->jit, process->space->program};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i])
            others[i]->idle_rounds = 0;
    MAPPINGS_EACH(mapping, &process->space->mappings)
        mapping->binary->idle_rounds = 0;
}

struct forgetting {
    struct spaces *spaces;
    binary_test *may_go;
    void *context;
};

static bool is_dispensable(void *context, struct binary *binary)
{
    enum { IDLE_ROUNDS_MAX = 2 };
    const struct forgetting *forgetting = context;
    const struct jit *jit = binary->jit;
    if (!(jit ? jit->has_ended : binary_is(binary, BINARY_ON_DISK)) ||
        binary->idle_rounds++ < IDLE_ROUNDS_MAX || !forgetting->may_go(forgetting->context, binary))
        return false;
    const uint64_t *last = jit ? map_find(&forgetting->spaces->last_jit, jit->pid) : NULL;
    if (last && *last == (uintptr_t)binary)
        map_remove(&forgetting->spaces->last_jit, jit->pid);
    return true;
}

void spaces_forget(struct spaces *spaces, binary_test *may_go, void *context)
{
    for (size_t i = 1; i <= MIN(spaces->ended_by_last_round, ENDED_KEPT); i++)
        forget_ended(spaces, spaces->ended_by_last_round - i);
    spaces->ended_by_last_round = spaces->ended_count;
    MAP_EACH(const struct process, process, &spaces->processes)
        mark_binaries_of(process);
    binaries_forget(spaces->binaries, is_dispensable,
                    &(struct forgetting){spaces, may_go, context});
}

const struct space *spaces_of(struct spaces *spaces, uint32_t pid)
{
    if (pid == KERNEL_PID)
        return spaces->kernel;
    const struct process *process = find_process(spaces, pid);
    if (process && process->space->jit)
        bring_up_to_date(spaces, process);
    return process ? process->space : spaces->empty;
}

struct place space_locate(const struct space *space, uint64_t address)
{
    const struct mapping *mapping = mapping_after(&space->mappings, address);
    if (!mapping || address < mapping->start)
        return (struct place){space->elsewhere, address};
    if (mapping->binary->jit)
        return (struct place){mapping->binary, jit_offset(mapping->binary, address, space->time)};
    return (struct place){mapping->binary, address + mapping->shift};
}

static bool has_file_from(const struct space *space, uint64_t address)
{
    for (const struct mapping *mapping; (mapping = mapping_after(&space->mappings, address));
         address = mapping->end)
        if (mapping->start >= address && binary_is(mapping->binary, BINARY_IS_ELF))
            return true;
    return false;
}

/* Only files tell, since exec makes any stack high up at first. */
bool space_is_32_bit(const struct space *space)
{
    return !has_file_from(space, UINT64_C(1) << 32) && has_file_from(space, 0);
}

uint64_t space_version(const struct space *space)
{
    return space->version;
}

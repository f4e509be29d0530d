#include "record/python.h"

#include <pthread.h>

#include "record/lookouts.h"
#include "support/numbers.h"

#define BE_PROMPT "Run as root, or on a machine that is less busy."

enum python_fault { FAULT_NONE, FAULT_VERSION, FAULT_DENIED, FAULT_TOO_LATE, PYTHON_FAULTS };

struct python_process {
    struct python_runtime runtime;
    bool was_sampled;
    enum python_fault fault; /* if it cannot be read at all */
};

struct pythons {
    const struct sampler *sampler;
    struct map build_of_binary; /* by index; NULL for most */
    uint64_t serials;
    uint64_t samples, late, faults[PYTHON_FAULTS];

    pthread_mutex_t lock; /* held to change these two, and by lookouts to read them */
    struct map processes; /* by pid */
    struct python_runtime last_sampled;

    /* From the first mapping of an interpreter. */
    struct lookouts *lookouts;
    struct python_reader *reader;
    struct python_joiner *joiner;
};

struct pythons *pythons_new(const struct sampler *sampler)
{
    struct pythons *pythons = NEW(struct pythons);
    pythons->sampler = sampler;
    pthread_mutex_init(&pythons->lock, NULL);
    return pythons;
}

static void free_with_values(struct map *map)
{
    struct map_slot entry;
    for (size_t at = 0; map_next(map, &at, &entry);)
        free((void *)entry.value);
    map_free(map);
}

void pythons_free(struct pythons *pythons)
{
    if (pythons->lookouts)
        lookouts_free(pythons->lookouts);
    python_reader_free(pythons->reader);
    python_joiner_free(pythons->joiner);
    free_with_values(&pythons->processes);
    free_with_values(&pythons->build_of_binary);
    pthread_mutex_destroy(&pythons->lock);
    free(pythons);
}

/* Processes. */

static struct python_process *process_of(const struct pythons *pythons, uint32_t pid)
{
    const uint64_t *found = map_find(&pythons->processes, pid);
    return found ? (struct python_process *)*found : NULL;
}

/* With NULL, it has none. */
static void set_runtime(struct pythons *pythons, uint32_t pid, const struct python_runtime *runtime)
{
    struct python_process *old = process_of(pythons, pid);
    if (!old && !runtime)
        return;
    pthread_mutex_lock(&pythons->lock);
    if (runtime)
        *map_at(&pythons->processes, pid) =
            (uintptr_t)bytes_copy(&(struct python_process){.runtime = *runtime}, sizeof *old);
    else
        map_remove(&pythons->processes, pid);
    pthread_mutex_unlock(&pythons->lock);
    free(old);
}

/* A worker runs for some milliseconds before its fork is heard of. */
static bool find_runtime(void *context, uint32_t pid, struct python_runtime *runtime, bool *is_sure)
{
    struct pythons *pythons = context;
    pthread_mutex_lock(&pythons->lock);
    const struct python_process *process = process_of(pythons, pid);
    *runtime = process ? process->runtime : pythons->last_sampled;
    *is_sure = process;
    pthread_mutex_unlock(&pythons->lock);
    return runtime->build && runtime->build->is_readable;
}

static const struct python_build *build_in(struct pythons *pythons, struct binary *binary)
{
    const uint64_t *known = map_find(&pythons->build_of_binary, binary_index(binary));
    if (known)
        return (const struct python_build *)*known;
    struct python_build build;
    void *kept = python_build_find(binary, &build) ? bytes_copy(&build, sizeof build) : NULL;
    *map_at(&pythons->build_of_binary, binary_index(binary)) = (uintptr_t)kept;
    return kept;
}

bool pythons_forget_binary(struct pythons *pythons, const struct binary *binary)
{
    const uint64_t *build = map_find(&pythons->build_of_binary, binary_index(binary));
    if (build && *build)
        return false;
    map_remove(&pythons->build_of_binary, binary_index(binary));
    return true;
}

/* At the first mapping of an interpreter: its first sample may come to light much later, behind
 * others whose names take long to look up. */
static void post_lookouts(struct pythons *pythons)
{
    pythons->lookouts = lookouts_new(pythons->sampler, find_runtime, pythons);
    pythons->reader = python_reader_new(&python_live_access);
    pythons->joiner = python_joiner_new();
    lookouts_post(pythons->lookouts, NO_ID);
}

static void follow_mapping(struct pythons *pythons, struct spaces *spaces,
                           const struct mmap_record *mmap)
{
    struct binary *binary = space_locate(spaces_of(spaces, mmap->pid), mmap->start).binary;
    const struct python_build *build =
        binary && binary_is(binary, BINARY_ON_DISK) ? build_in(pythons, binary) : NULL;
    if (!build || build->loop_offset - mmap->file_offset >= mmap->size)
        return;
    uint64_t loop = mmap->start + build->loop_offset - mmap->file_offset;
    /* A module may bring a libpython along, which the program's own symbols hide. */
    const struct python_process *process = process_of(pythons, mmap->pid);
    if (!process ||
        (process->runtime.build == build && process->runtime.bias != loop - build->loop))
        set_runtime(pythons, mmap->pid,
                    &(struct python_runtime){build, loop - build->loop, mmap->start,
                                             mmap->start + mmap->size, ++pythons->serials});
    if (build->is_readable && !pythons->lookouts)
        post_lookouts(pythons);
}

void pythons_follow(struct pythons *pythons, struct spaces *spaces, const void *record)
{
    uint32_t type = record_header(record).type;
    struct mmap_record mmap;
    struct comm_record comm;
    struct task_record task;
    if (type == PERF_RECORD_MMAP2 && decode_mmap(record, &mmap) && !mmap.is_data) {
        follow_mapping(pythons, spaces, &mmap);
    } else if (type == PERF_RECORD_COMM && decode_comm(record, &comm) && comm.is_exec) {
        set_runtime(pythons, comm.pid, NULL);
    } else if (type == PERF_RECORD_FORK && decode_task(record, &task) && !task.was_running &&
               task.pid != task.parent_pid) {
        const struct python_process *parent = process_of(pythons, task.parent_pid);
        set_runtime(pythons, task.pid, parent ? &parent->runtime : NULL);
    } else if (type == PERF_RECORD_EXIT && decode_task(record, &task) && task.tid == task.pid) {
        set_runtime(pythons, task.pid, NULL);
    }
}

/* Samples. */

static void take_first_sample(struct pythons *pythons, struct python_process *process, uint32_t tid)
{
    process->was_sampled = true;
    if (!process->runtime.build->is_readable) {
        process->fault = FAULT_VERSION;
        return;
    }
    int result = python_reader_check(pythons->reader, &process->runtime, tid);
    if (result == -EPERM || result == -EACCES || result == -ENOSYS) {
        process->fault = FAULT_DENIED;
        return;
    }
    pthread_mutex_lock(&pythons->lock);
    pythons->last_sampled = process->runtime;
    pthread_mutex_unlock(&pythons->lock);
    lookouts_post(pythons->lookouts, NO_ID);
}

void pythons_add_frames(struct pythons *pythons, struct python_sample *sample, struct stack *stack,
                        struct bytes *extras)
{
    const struct origin *origin = sample->origin;
    pythons->samples++;
    struct python_process *process = process_of(pythons, origin->pid);
    if (!process)
        return;
    if (!process->was_sampled)
        take_first_sample(pythons, process, origin->tid);
    sample->runtime = &process->runtime;
    sample->reader = pythons->reader;
    struct sighting sighting;
    bool was_seen = !process->fault && lookouts_take(pythons->lookouts, origin, &sighting) &&
                    sighting.serial == process->runtime.serial;
    if (!python_may_run(sample->runtime, stack))
        return;
    if (process->fault) {
        pythons->faults[process->fault]++;
        return;
    }
    if (was_seen) {
        sample->frames = sighting.frames;
        sample->is_prompt = sighting.is_prompt;
    } else {
        lookouts_post(pythons->lookouts, origin->cpu);
        sample->frames =
            python_read_twice(pythons->reader, sample->runtime, origin->pid, origin->tid);
    }
    enum python_certainty certainty = python_join(pythons->joiner, sample, stack, extras);
    pythons->faults[FAULT_TOO_LATE] += certainty == PYTHON_LACKING;
    pythons->late += certainty == PYTHON_LATE;
}

bool pythons_include(const struct pythons *pythons, uint32_t pid)
{
    return process_of(pythons, pid);
}

void pythons_count_other(struct pythons *pythons)
{
    pythons->samples++;
}

void pythons_finish(struct pythons *pythons, struct notes *notes)
{
    static const struct {
        const char *key, *cause;
    } faults[PYTHON_FAULTS] = {
        [FAULT_VERSION] = {"python-version", "tacho reads only 64-bit " PYTHON_VERSIONS_READ "."},
        [FAULT_DENIED] = {"python-denied",
                          "this user may not read the process's memory. Run as root, launch it "
                          "with tacho, or lower the sysctl kernel.yama.ptrace_scope."},
        [FAULT_TOO_LATE] = {"python-too-late",
                            "the program had moved on before they could be read. " BE_PROMPT},
    };
    enum { FEW_SAMPLES = 10 }; /* those before the lookouts are posted */
    if (pythons->lookouts)
        lookouts_stop(pythons->lookouts);
    if (pythons->late > MAX(pythons->samples / 4, FEW_SAMPLES))
        notes_add(notes, NOTE_CAVEAT, "python-late",
                  "In %s of %s samples, the Python callers were read after the program had run on, "
                  "so callers of one function may trade shares. " BE_PROMPT,
                  format_count(pythons->late).text, format_count(pythons->samples).text);
    for (enum python_fault fault = FAULT_NONE + 1; fault < PYTHON_FAULTS; fault++)
        if (pythons->faults[fault] > MAX(pythons->samples / 100, FEW_SAMPLES))
            notes_add(notes, NOTE_INCOMPLETE, faults[fault].key,
                      "%s of %s samples lack Python frames: %s",
                      format_count(pythons->faults[fault]).text,
                      format_count(pythons->samples).text, faults[fault].cause);
}

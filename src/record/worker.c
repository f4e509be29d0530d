#include "record/worker.h"

#include <unistd.h>

#include "base/clock.h"
#include "record/priority.h"
#include "record/synthesize.h"
#include "support/numbers.h"
#include "support/parallel.h"

/* All that a sudden end can cost. */
#define WRITE_EVERY_NS (200 * NS_PER_MS)

/* For a sink that is read while the run goes on, maybe for days. */
#define FIRST_WRITE_NS (50 * NS_PER_MS)
#define SWEEP_EVERY_NS (10 * NS_PER_S)

enum { WRITE_SIZE = 128 << 10 };

static void put_names(struct worker *worker)
{
    struct bytes names = {0};
    if (worker->sink->wants_names_first && (worker->refiner->keeps_names || !worker->cutter))
        places_put_functions(worker->refiner->places, true, false, &names);
    else if (worker->refiner->keeps_names)
        places_put_generated(worker->refiner->places, false, &names);
    if (names.len)
        worker->sink->append(worker->sink, &names);
    VEC_FREE(&names);
}

static void stop_if_full(struct worker *worker)
{
    uint64_t most = worker->windows->max_size;
    if (!most || worker->sink->size < most || worker->is_full)
        return;
    worker->is_full = true;
    notes_add(&worker->notes, NOTE_CAVEAT, "max-size",
              "--max-size ended the recording when it had reached %s.",
              format_bytes((double)most).text);
    run_stop(worker->run);
}

static void write_out(void *context)
{
    struct worker *worker = context;
    struct record_sink *sink = worker->sink;
    bool failed_before = sink->error.code;
    put_names(worker);
    if (sink->append(sink, &worker->refiner->out) < 0 && !failed_before)
        run_output_failed(worker->run, sink->error.code);
    worker->refiner->out.len = 0;
    stop_if_full(worker);
}

static void hear_gate(void *context, bool open)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->gate_moves_lock);
    extra_put_gate_move(&worker->gate_moves, open, clock_now_ns());
    pthread_mutex_unlock(&worker->gate_moves_lock);
}

static void take_gate_moves(struct worker *worker)
{
    pthread_mutex_lock(&worker->gate_moves_lock);
    if (worker->gate_moves.len)
        put_bytes(&worker->refiner->out, worker->gate_moves.at, worker->gate_moves.len);
    worker->gate_moves.len = 0;
    pthread_mutex_unlock(&worker->gate_moves_lock);
}

static void take(struct worker *worker, const struct bytes *records)
{
    if (worker->sink->error.code || worker->is_full)
        return;
    take_gate_moves(worker);
    if (worker->cutter)
        cutter_take(worker->cutter, records);
    else
        refiner_take(worker->refiner, records);
    if (worker->refiner->out.len >= WRITE_SIZE)
        write_out(worker);
}

static void take_synthesized(struct worker *worker)
{
    const struct sampler *sampler = worker->refiner->sampler;
    struct bytes records = {0};
    if (sampler->sees_kernel)
        synthesize_kernel(&records, sampler);
    if (!target_is_cpu_wide(worker->target) && !target_is_attached(worker->target))
        synthesize_command(&records, sampler, run_command_pid(worker->run),
                           worker->target->command[0]);
    take(worker, &records);

    struct id_list processes = {0};
    processes_to_synthesize(worker->target, worker->run, &processes);
    VEC_EACH(pid, &processes.ids) {
        records.len = 0;
        synthesize_process(&records, sampler, *pid);
        take(worker, &records);
    }
    VEC_FREE(&processes.ids);
    VEC_FREE(&records);
    if (worker->refiner->waiting)
        waiting_begin(worker->refiner->waiting, worker->run, worker->target);
}

/* Not where that work would be sampled, or would take the program's only CPU. */
static bool may_preload(const struct worker *worker)
{
    return worker->refiner->keeps_names && !worker->sink->wants_names_first &&
           worker->refiner->sampler->task_cpus && usable_cpus() > 1;
}

static void *worker_main(void *context)
{
    struct worker *worker = context;
    priority_make_heavy();
    TEMP_FAILURE_RETRY(sem_wait(&worker->go));
    if (worker->run_began) {
        take_synthesized(worker);
        if (worker->sink->commit)
            worker->sink->commit(worker->sink, &worker->notes);
    }

    bool is_live = worker->sink->wants_names_first;
    uint64_t due_ns = clock_now_ns() + (is_live ? FIRST_WRITE_NS : WRITE_EVERY_NS), sweep_ns = 0;
    uint64_t cut_ns = worker->cutter ? 0 : UINT64_MAX;
    for (bool last = false; !last;) {
        struct batch *batch = queue_receive(worker->queue, MIN(due_ns, cut_ns));
        if (batch) {
            lookahead_show(worker->refiner->ahead, batch);
            take(worker, &batch->records);
            last = batch->is_last;
            if (worker->refiner->waiting && !last)
                waiting_look_at_sleepers(worker->refiner->waiting);
            queue_done_with(worker->queue, batch);
        }
        if (worker->cutter)
            cut_ns = worker->run_began && !worker->is_full ? cutter_keep_time(worker->cutter, last)
                                                           : UINT64_MAX;
        if (last || clock_now_ns() >= due_ns) {
            if (last)
                binaries_follow_jit(worker->refiner->binaries);
            write_out(worker);
            if (!last && may_preload(worker))
                places_preload_kernel(worker->refiner->places);
            due_ns = clock_now_ns() + WRITE_EVERY_NS;
            if (is_live && due_ns >= sweep_ns) {
                spaces_sweep(worker->refiner->spaces);
                sweep_ns = due_ns + SWEEP_EVERY_NS;
            }
        }
    }
    pythons_finish(worker->refiner->stacks->pythons, &worker->notes);
    return NULL;
}

int worker_start(struct worker *worker, struct tacho_error *error)
{
    sem_init(&worker->go, 0, 0);
    pthread_mutex_init(&worker->gate_moves_lock, NULL);
    if (worker->sink->cut)
        worker->cutter =
            cutter_new(&(struct cutter_setup){worker->windows, worker->refiner, worker->queue,
                                              worker->sink, worker->run, write_out, worker});
    int code = pthread_create(&worker->thread, NULL, worker_main, worker);
    if (code)
        return fail_system(error, -code, "cannot start a thread to write the recording");
    pthread_setname_np(worker->thread, "tacho-worker");
    run_on_switch(worker->run, hear_gate, worker);
    return 0;
}

void worker_release(struct worker *worker)
{
    worker->run_began = true;
    sem_post(&worker->go);
}

void worker_join(struct worker *worker)
{
    sem_post(&worker->go);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->go);
    pthread_mutex_destroy(&worker->gate_moves_lock);
    VEC_FREE(&worker->gate_moves);
}

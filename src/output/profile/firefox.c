/* Version 27 of the format, which the profiler upgrades as it loads. It is written row by row,
 * since a million samples as Jansson's values would take hundreds of megabytes. */
#include "output/profile/firefox.h"

#include <inttypes.h>

#include "base/clock.h"
#include "output/profile/prefixes.h"
#include "support/memory.h"
#include "support/printable.h"

enum { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_REGION };
enum { PHASE_INTERVAL = 1 };

struct track {
    const char *process_name;
    VEC(const struct profile_sample *) samples;
    VEC(const struct profile_span *) spans;
};

/* Each thread has tables of its own. */
struct tables {
    FILE *stream;
    const struct profile *profile;
    struct prefixes stacks;
    struct interner frames; /* of functions */
    struct interner strings;
};

static void write_text(FILE *stream, const char *text)
{
    char *safe = printable(text, "");
    json_t *string = json_text(safe);
    json_dumpf(string, stream, JSON_ENCODE_ANY);
    json_decref(string);
    free(safe);
}

static void write_ms(FILE *stream, uint64_t ns)
{
    fprintf(stream, "%" PRIu64 ".%06" PRIu64, ns / NS_PER_MS, ns % NS_PER_MS);
}

static const char *comma(size_t index)
{
    return index ? "," : "";
}

static void write_samples(struct tables *tables, const struct track *track)
{
    FILE *stream = tables->stream;
    fputs("\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2},\"data\":[", stream);
    for (size_t i = 0; i < track->samples.len; i++) {
        const struct profile_sample *sample = track->samples.at[i];
        uint32_t stack = tables->profile->tallies.at[sample->tally].stack;
        fprintf(stream, "%s[%u,", comma(i),
                prefixes_add(&tables->stacks, tables->profile, stack, PROFILE_NONE));
        write_ms(stream, sample->time_ns);
        fputs(",0]", stream);
    }
    fputs("]},\n", stream);
}

static void write_markers(struct tables *tables, const struct track *track)
{
    FILE *stream = tables->stream;
    fputs("\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
          "\"category\":4,\"data\":5},\"data\":[",
          stream);
    for (size_t i = 0; i < track->spans.len; i++) {
        const struct profile_span *span = track->spans.at[i];
        fprintf(stream, "%s[%u,", comma(i),
                intern(&tables->strings, tables->profile->regions.at[span->region].name));
        write_ms(stream, span->start_ns);
        fputc(',', stream);
        write_ms(stream, span->end_ns);
        fprintf(stream, ",%d,%d,null]", PHASE_INTERVAL, CATEGORY_REGION);
    }
    fputs("]},\n", stream);
}

static void write_stacks(struct tables *tables)
{
    FILE *stream = tables->stream;
    fputs("\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", stream);
    for (size_t i = 0; i < tables->stacks.rows.len; i++) {
        const struct prefix *row = &tables->stacks.rows.at[i];
        uint32_t frame = intern_bytes(&tables->frames, &row->function, sizeof row->function);
        if (row->caller == PROFILE_NONE)
            fprintf(stream, "%s[null,%u]", comma(i), frame);
        else
            fprintf(stream, "%s[%u,%u]", comma(i), row->caller, frame);
    }
    fputs("]},\n", stream);
}

static void write_frames(struct tables *tables)
{
    const struct profile *profile = tables->profile;
    fputs("\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
          "\"implementation\":3,\"line\":4,\"column\":5,\"category\":6,\"subcategory\":7},"
          "\"data\":[",
          tables->stream);
    for (size_t i = 0; i < tables->frames.items.len; i++) {
        const uint32_t *index = tables->frames.items.at[i].bytes;
        const struct profile_function *function = &profile->functions.at[*index];
        const struct profile_dso *dso = &profile->dsos.at[function->dso];
        int category = function->kind == FUNCTION_TRUNCATED ? CATEGORY_OTHER
                       : dso->is_kernel                     ? CATEGORY_KERNEL
                                                            : CATEGORY_USER;
        /* The profiler takes this form apart into a function and its library. */
        char *location = text_format("%s (in %s)", function->name, dso->name);
        fprintf(tables->stream, "%s[%u,false,null,null,null,null,%d,0]", comma(i),
                intern(&tables->strings, location), category);
        free(location);
    }
    fputs("]},\n", tables->stream);
}

static void write_strings(const struct tables *tables)
{
    fputs("\"stringTable\":[", tables->stream);
    for (uint32_t i = 0; i < tables->strings.items.len; i++) {
        fputs(comma(i), tables->stream);
        write_text(tables->stream, interned_text(&tables->strings, i));
    }
    fputc(']', tables->stream);
}

static void write_thread(FILE *stream, const struct profile *profile,
                         const struct profile_thread *thread, const struct track *track)
{
    fputs("{\"name\":", stream);
    write_text(stream, thread->comm);
    fputs(",\"processName\":", stream);
    write_text(stream, track->process_name);
    fprintf(stream,
            ",\"pid\":%d,\"tid\":%d,\"processType\":\"default\",\"registerTime\":0,"
            "\"unregisterTime\":null,\n",
            (int)thread->pid, (int)thread->tid);
    struct tables tables = {.stream = stream, .profile = profile};
    write_samples(&tables, track);
    write_markers(&tables, track);
    write_stacks(&tables);
    write_frames(&tables);
    write_strings(&tables);
    fputc('}', stream);
    prefixes_free(&tables.stacks);
    interner_free(&tables.frames);
    interner_free(&tables.strings);
}

static int shortest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The median, since a thread that sleeps leaves long ones. */
static uint64_t usual_gap_ns(const struct track *tracks, size_t count)
{
    VEC(uint64_t) gaps = {0};
    for (const struct track *track = tracks; track < tracks + count; track++)
        for (size_t i = 1; i < track->samples.len; i++)
            VEC_PUSH(&gaps, track->samples.at[i]->time_ns - track->samples.at[i - 1]->time_ns);
    VEC_SORT(&gaps, shortest_first);
    uint64_t gap = gaps.len ? gaps.at[gaps.len / 2] : NS_PER_MS;
    VEC_FREE(&gaps);
    return gap;
}

/* The time that one sample stands for. */
static uint64_t interval_ns(const struct profile *profile, uint32_t event,
                            const struct track *tracks)
{
    if (event >= profile->events.len || !profile->events.at[event].weight.samples)
        return NS_PER_MS;
    const struct profile_event *shown = &profile->events.at[event];
    if (shown->in_ns)
        return shown->weight.period / shown->weight.samples;
    return shown->frequency ? NS_PER_S / shown->frequency
                            : usual_gap_ns(tracks, profile->threads.len);
}

static void write_meta(FILE *stream, const struct profile *profile, uint64_t interval)
{
    const struct profile_recording *recording = &profile->recordings.at[0];
    fputs("\"meta\":{\"version\":27,\"product\":", stream);
    write_text(stream, recording->command[0] ? recording->command : recording->path);
    fputs(",\"interval\":", stream);
    write_ms(stream, MAX(interval, 1));
    fputs(",\"startTime\":0,\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,"
          "\"gcpoison\":0,\"asyncstack\":0,\"presymbolicated\":true,\"markerSchema\":[],\n"
          "\"categories\":["
          "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
          "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
          "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
          "{\"name\":\"Region\",\"color\":\"blue\",\"subcategories\":[\"Other\"]}]},\n",
          stream);
}

/* A process goes by the last name of its main thread. */
static void name_processes(const struct profile *profile, struct track *tracks)
{
    const struct profile_thread *threads = profile->threads.at;
    struct map main_threads = {0};
    for (size_t i = 0; i < profile->threads.len; i++)
        if (threads[i].tid == threads[i].pid)
            *map_at(&main_threads, threads[i].pid) = i;
    for (size_t i = 0; i < profile->threads.len; i++) {
        const uint64_t *main_thread = map_find(&main_threads, threads[i].pid);
        tracks[i].process_name = threads[main_thread ? *main_thread : i].comm;
    }
    map_free(&main_threads);
}

void firefox_write(FILE *stream, const struct profile *profile, uint32_t event)
{
    struct track *tracks = allocate(profile->threads.len, sizeof *tracks);
    VEC_EACH(sample, &profile->samples) {
        const struct profile_tally *tally = &profile->tallies.at[sample->tally];
        if (tally->event == event)
            VEC_PUSH(&tracks[tally->thread].samples, sample);
    }
    VEC_EACH(span, &profile->spans)
        VEC_PUSH(&tracks[span->thread].spans, span);
    name_processes(profile, tracks);

    fputc('{', stream);
    write_meta(stream, profile, interval_ns(profile, event, tracks));
    fputs("\"libs\":[],\"pausedRanges\":[],\"processes\":[],\"threads\":[\n", stream);
    for (size_t i = 0, written = 0; i < profile->threads.len; i++) {
        if (tracks[i].samples.len || tracks[i].spans.len) {
            fputs(comma(written++), stream);
            write_thread(stream, profile, &profile->threads.at[i], &tracks[i]);
        }
        VEC_FREE(&tracks[i].samples);
        VEC_FREE(&tracks[i].spans);
    }
    fputs("]}\n", stream);
    free(tracks);
}

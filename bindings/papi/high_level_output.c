/* papi_hl_output/rank_N.json, as papi_hl_output_writer reads it. */
#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "components.h"
#include "hardware.h"
#include "high_level.h"

enum { TRIES_MAX = 1000, RANKS_MAX = 1000000, FILE_PATH_MAX = PATH_MAX + 64 };

static char folder[PATH_MAX];

static struct timespec loaded;

static __attribute__((constructor)) void note_loading(void)
{
    clock_gettime(CLOCK_REALTIME, &loaded);
}

static long find_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "ALPS_APP_PE", "PMI_RANK",
                                            "PMIX_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i]);
        if (text && *text && !text[strspn(text, "0123456789")])
            return strtol(text, NULL, 10);
    }
    return getpid();
}

static void name_file(char path[FILE_PATH_MAX], long number)
{
    snprintf(path, FILE_PATH_MAX, "%s/rank_%06ld.json", folder, number);
}

/* A rank that has finished already may have made it. The clock of a file server can be ahead. */
static bool is_of_this_job(const struct stat *status)
{
    char own[FILE_PATH_MAX];
    name_file(own, find_rank());
    const struct timespec *changed = &status->st_mtim;
    return access(own, F_OK) != 0 &&
           (changed->tv_sec == loaded.tv_sec ? changed->tv_nsec > loaded.tv_nsec
                                             : changed->tv_sec > loaded.tv_sec);
}

/* Under the time of its last change, as PAPI does. */
static void move_aside(void)
{
    struct stat status;
    struct tm changed;
    char stamp[32], aside[FILE_PATH_MAX];
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || is_of_this_job(&status) ||
        !localtime_r(&status.st_mtime, &changed))
        return;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &changed);
    snprintf(aside, sizeof aside, "%s-%s", folder, stamp);
    for (int try = 1;
         rename(folder, aside) != 0 && (errno == ENOTEMPTY || errno == EEXIST) && try < TRIES_MAX;
         try++)
        snprintf(aside, sizeof aside, "%s-%s.%d", folder, stamp, try);
}

void hl_output_prepare(void)
{
    const char *given = secure_getenv("PAPI_OUTPUT_DIRECTORY") ?: "";
    char *here = *given == '/' ? NULL : getcwd(NULL, 0); /* the program may leave it */
    snprintf(folder, sizeof folder, "%s/%s/papi_hl_output",
             here
                 ?: *given == '/' ? ""
                                  : ".",
             given);
    free(here);
    move_aside();
}

static void make_folders(void)
{
    for (char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
    mkdir(folder, 0777);
}

/* A rank's forked child has the same rank, and must not write over its file. */
static FILE *create_file(void)
{
    make_folders();
    long number = find_rank();
    for (long try = 0; try < TRIES_MAX; try++) {
        char path[FILE_PATH_MAX];
        name_file(path, number);
        FILE *file = fopen(path, "wxe");
        if (file || errno != EEXIST)
            return file;
        number = try * RANKS_MAX + getpid();
    }
    return NULL;
}

/* The length of the UTF-8 character that starts here, or 0. */
static size_t character_length(const unsigned char *at)
{
    size_t length = *at < 0x80   ? 1
                    : *at < 0xc2 ? 0
                    : *at < 0xe0 ? 2
                    : *at < 0xf0 ? 3
                    : *at < 0xf5 ? 4
                                 : 0;
    unsigned least = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
    unsigned most = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, least = 0x80, most = 0xbf)
        if (at[i] < least || at[i] > most)
            return 0;
    return length;
}

static void write_text(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = character_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\')
            fprintf(file, "\\u%04x", *at);
        else
            fwrite(at, 1, length, file);
        at += length ?: 1;
    }
    fputc('"', file);
}

static const char *name_of(const struct hl_event *event)
{
    return IS_PRESET(event->code) ? preset_of(event->code)->name : native_of(event->code)->name;
}

static void write_value(FILE *file, const struct hl_call *call, const char *name, size_t index)
{
    fputs(",\n          ", file);
    write_text(file, name);
    if (!call->reads) {
        fprintf(file, ":\"%lld\"", call->values[index]);
        return;
    }
    fprintf(file, ":{\n            \"region_value\":\"%lld\"", call->values[index]);
    const struct hl_call *read = call->reads;
    size_t number = 0;
    do {
        read = read->next;
        fprintf(file, ",\n            \"read_%zu\":\"%lld\"", ++number, read->values[index]);
    } while (read != call->reads);
    fputs("\n          }", file);
}

static void write_calls(FILE *file, const struct hl_events *events, const struct hl_call *first)
{
    const char *separator = "";
    for (const struct hl_call *call = first; call; call = call->next) {
        if (!call->has_ended)
            continue;
        fprintf(file, "%s\n        \"%d\":{\n          \"name\":", separator, call->id);
        write_text(file, call->name);
        fprintf(file, ",\n          \"parent_region_id\":\"%d\"",
                call->parent ? call->parent->id : -1);
        write_value(file, call, "cycles", VALUE_CYCLES);
        write_value(file, call, "real_time_nsec", VALUE_NANOSECONDS);
        for (size_t i = 0; i < events->count; i++)
            write_value(file, call, name_of(&events->at[i]), VALUE_FIRST_EVENT + i);
        fputs("\n        }", file);
        separator = ",";
    }
}

static void write_heading(FILE *file, const struct hl_events *events)
{
    fprintf(file, "{\n  \"papi_version\":\"%d.%d.%d.%d\",\n  \"cpu_info\":",
            PAPI_VERSION_MAJOR(PAPI_VERSION), PAPI_VERSION_MINOR(PAPI_VERSION),
            PAPI_VERSION_REVISION(PAPI_VERSION), PAPI_VERSION_INCREMENT(PAPI_VERSION));
    write_text(file, hardware()->model_string);
    fprintf(file, ",\n  \"max_cpu_rate_mhz\":\"%d\",\n  \"min_cpu_rate_mhz\":\"%d\",\n",
            hardware()->cpu_max_mhz, hardware()->cpu_min_mhz);
    fputs("  \"event_definitions\":{", file);
    for (const struct hl_event *event = events->at; event < events->at + events->count; event++) {
        fputs(event == events->at ? "\n    " : ",\n    ", file);
        write_text(file, name_of(event));
        fprintf(file, ":{\n      \"component\":\"%s\",\n      \"type\":\"%s\"\n    }",
                component_name(event->component), event->is_instant ? "instant" : "delta");
    }
    fputs("\n  },\n", file);
}

static void write_all(FILE *file, const struct hl_events *events, struct hl_thread *threads)
{
    write_heading(file, events);
    fputs("  \"threads\":{", file);
    int number = 0;
    for (struct hl_thread *thread = threads; thread; thread = thread->next, number++) {
        fprintf(file, "%s\n    \"%d\":{\n      \"regions\":{", number ? "," : "", number);
        /* Not for ever: exit() may have been called from a signal handler inside an edge. */
        struct timespec deadline = {.tv_sec = time(NULL) + 5};
        bool is_locked = pthread_mutex_timedlock(&thread->lock, &deadline) == 0;
        write_calls(file, events, thread->first);
        if (is_locked)
            pthread_mutex_unlock(&thread->lock);
        fputs("\n      }\n    }", file);
    }
    fputs("\n  }\n}\n", file);
}

void hl_output_write(const struct hl_events *events, struct hl_thread *threads)
{
    if (!threads)
        return;
    FILE *file = create_file();
    if (file)
        write_all(file, events, threads);
    bool has_failed = !file || ferror(file);
    if ((file && fclose(file) != 0) || has_failed)
        fprintf(stderr, "PAPI-HL Error: cannot write in %s: %s\n", folder, strerror(errno));
    if (getenv("PAPI_REPORT"))
        write_all(stdout, events, threads);
}

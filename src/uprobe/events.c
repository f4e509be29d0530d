#include "uprobe/events.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "event/tracepoint.h"
#include "event/user_probe.h"
#include "run/target/programs.h"
#include "run/target/threads.h"
#include "support/memory.h"
#include "symbol/name_query.h"
#include "uprobe/files.h"
#include "uprobe/function.h"
#include "uprobe/sdt.h"

#define GIVE_THE_PATH "If it is in a file that is loaded or started later, put PATH: before it."

struct probe_lookup {
    const char *name; /* of a function, or PROVIDER:NAME */
    struct probed_files files;
    struct probe_sites sites;
    struct function_search function;
};

/* Several programs have the same libraries. */
static bool has_sites_in(const struct probe_sites *sites, const char *path)
{
    struct stat one, other;
    VEC_EACH(site, &sites->list)
        if (stat(path, &one) == 0 && stat(site->path, &other) == 0 && one.st_ino == other.st_ino &&
            one.st_dev == other.st_dev)
            return true;
    return false;
}

/* For each program, the first of its files that has it. */
static int find_function(struct probe_lookup *lookup, struct tacho_error *error)
{
    struct tacho_error best = {0}, cause;
    size_t found_in = SIZE_MAX;
    VEC_EACH(file, &lookup->files.list) {
        struct probe_site site;
        if (file->program == found_in || has_sites_in(&lookup->sites, file->path)) {
            found_in = file->program;
            continue;
        }
        int result = function_site_find(&site, file->path, &lookup->function, &cause);
        if (result == 0) {
            VEC_PUSH(&lookup->sites.list, site);
            found_in = file->program;
        } else if (result == -ENOTUNIQ || result == -ENODATA || result == -ENOTSUP) {
            *error = cause;
            return error->code = -EINVAL;
        } else if (!best.code || (!strchr(best.remedy, '?') && strchr(cause.remedy, '?'))) {
            best = cause;
        }
    }
    if (lookup->sites.list.len)
        return 0;
    *error = best;
    if (lookup->files.list.len != 1) {
        error_describe(error, -ENOENT,
                       "neither the program nor its libraries have a function named %s",
                       lookup->name);
        error_remedy(error, "%s", strchr(best.remedy, '?') ? best.remedy : GIVE_THE_PATH);
    }
    return error->code = -ENOENT;
}

static int find_sdt(struct probe_lookup *lookup, struct tacho_error *error)
{
    struct spelling spelling = {.typed = lookup->name};
    VEC_EACH(file, &lookup->files.list)
        if (!has_sites_in(&lookup->sites, file->path))
            sdt_sites_find(&lookup->sites, file->path, &spelling);
    if (lookup->sites.list.len)
        return 0;
    error_describe(error, -ENOENT,
                   "neither the program nor its libraries have a USDT probe named %s",
                   lookup->name);
    if (*spelling.nearest)
        error_remedy(error, "Did you mean " SDT_PREFIX "%s?", spelling.nearest);
    else
        error_remedy(error, "readelf -n lists a file's PROVIDER:NAME. " GIVE_THE_PATH);
    return -ENOENT;
}

static int find_sites(struct probe_lookup *lookup, const char *probe,
                      const struct target_options *target, struct tacho_error *error)
{
    bool is_call = text_starts_with(probe, CALL_PREFIX);
    const char *rest = strchr(probe, ':') + 1, *colon = file_separator(rest);
    if (!is_call && colon == strrchr(rest, ':'))
        colon = NULL;
    lookup->name = colon ? colon + 1 : rest;
    if (!*lookup->name || colon == rest || (!is_call && !strchr(lookup->name, ':')))
        return fail_with(error, -EINVAL, "'%s' is not of the form %s", probe,
                         is_call ? "call:[FILE:]FUNCTION" : "sdt:[FILE:]PROVIDER:NAME");
    char *file = colon ? text_copy_n(rest, (size_t)(colon - rest)) : NULL;
    lookup->function = (struct function_search){.name = lookup->name, .target = target};
    lookup->files = probed_files_of(target, file);
    int result =
        lookup->files.list.len ? (is_call ? find_function : find_sdt)(lookup, error) : -ENOENT;
    if (!lookup->files.list.len) {
        error_describe(error, result, "found no %s to look for %s in", file ?: "program",
                       lookup->name);
        error_remedy(error,
                     file ? "For a file that is loaded or started later, give its path."
                          : "Check the command or the process, or put PATH: before the name.");
    }
    free(file);
    return result;
}

/* A probe that was not found is the lesser fault if the target is not there. */
static int blame_target(const struct target_options *target, struct tacho_error *error)
{
    VEC_EACH(pid, &target->pids.ids)
        if (thread_process(*pid) < 0)
            return fail_with(error, -ESRCH, "there is no process %d", *pid);
    VEC_EACH(tid, &target->tids.ids)
        if (thread_process(*tid) < 0)
            return fail_with(error, -ESRCH, "there is no thread %d", *tid);
    if (!target->command || target_is_attached(target))
        return 0;
    char *name = target->command[0];
    struct interner paths = {0};
    programs_among((char *[]){name, NULL}, &paths);
    bool can_run = paths.items.len, exists = strchr(name, '/') && access(name, F_OK) == 0;
    interner_free(&paths);
    return can_run ? 0
                   : fail_with(error, exists ? PROBED_COMMAND_CANNOT_RUN : PROBED_COMMAND_NOT_FOUND,
                               "cannot run %s: %s", name, strerror(exists ? EACCES : ENOENT));
}

static int become_tracepoint(struct event *event, char *name, struct arena *arena,
                             struct machine *machine, struct tacho_error *error)
{
    const char *system = strsep(&name, ":");
    struct tracepoint *match;
    int count = tracepoints_match(machine, system, name, arena, &match, error);
    if (count <= 0)
        return count
                   ?: fail_with(error, -EIO, "the probe of %s has gone from tracefs", event->text);
    event->tracepoint = match->name;
    event->encodings->attr.config = match->id;
    event->encodings->lookup_failure = NULL;
    return 0;
}

static int define_event(struct uprobe_definitions *definitions, struct event *event,
                        struct arena *arena, const struct target_options *target,
                        struct machine *machine, struct tacho_error *error)
{
    struct probe_lookup lookup = {0};
    char *tracepoint = NULL;
    int result = find_sites(&lookup, event->probe, target, error);
    if (result == -ENOENT)
        result = blame_target(target, error) ?: result;
    result = result ?: uprobe_definitions_add(definitions, &lookup.sites, &tracepoint, error);
    result = result ?: become_tracepoint(event, tracepoint, arena, machine, error);
    event->misses_inlined_calls = lookup.function.is_inlined;
    const char *twin = lookup.function.pick.shared_with;
    event->also_counts = *twin ? must_have(arena_copy(arena, twin, strlen(twin) + 1)) : NULL;
    free(tracepoint);
    VEC_FREE(&lookup.sites.list);
    probed_files_free(&lookup.files);
    return result;
}

int probe_events_define(struct uprobe_definitions **definitions, struct event_list *list,
                        const struct target_options *target, struct machine *machine,
                        struct tacho_error *error)
{
    size_t count = 0;
    VEC_EACH(event, &list->events)
        count += event->probe != NULL;
    struct tacho_error refusal = {0};
    if (count)
        uprobe_definitions_open(definitions, machine, count, &refusal);
    int result = 0;
    VEC_EACH(event, &list->events) {
        if (event->probe && refusal.code)
            event->encodings->lookup_failure =
                must_have(arena_copy(&list->arena, &refusal, sizeof refusal));
        else if (event->probe && result == 0)
            result = define_event(*definitions, event, &list->arena, target, machine, error);
    }
    return result;
}

void probe_events_add_notes(const struct event_list *list, struct notes *notes)
{
    VEC_EACH(event, &list->events) {
        if (event->also_counts)
            notes_add_on(notes, NOTE_CAVEAT, "shared-code", event->name,
                         "%s has the calls of %s too, which runs the same code on this CPU.",
                         event->name, event->also_counts);
        if (event->misses_inlined_calls)
            notes_add_on(notes, NOTE_INCOMPLETE, "inlined-calls", event->name,
                         "%s misses the calls that were inlined.", event->name);
    }
}

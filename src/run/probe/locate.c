#include "run/probe/locate.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "run/probe/code.h"
#include "run/target/mappings.h"
#include "run/target/programs.h"
#include "run/target/threads.h"
#include "support/memory.h"
#include "symbol/name_query.h"

struct candidate {
    char *mapped_as, *path;
    bool mapped;
};

struct probe_search {
    pid_t pid;
    bool attached;
    char *file; /* of FILE:NAME, or NULL */
    const char *name;
    VEC(struct candidate) candidates;
};

/* The kernel names the file as tacho would if it can, as for a process in a chroot. Otherwise the
 * name is from the root of another mount namespace. */
static char *reachable_path(pid_t pid, const struct process_mapping *mapping)
{
    char *inside = text_format("/proc/%d/root%s", pid, mapping->path);
    struct stat here, there;
    bool is_there = stat(inside, &there) == 0, is_here = stat(mapping->path, &here) == 0;
    if (!is_here || (is_there && (there.st_ino == mapping->inode || here.st_ino != mapping->inode)))
        return inside;
    free(inside);
    return text_copy(mapping->path);
}

/* `mapping` is NULL for a file that is not mapped yet. */
static void add_candidate(struct probe_search *search, const char *path,
                          const struct process_mapping *mapping)
{
    VEC_EACH(known, &search->candidates)
        if (text_equal(known->mapped_as, path))
            return;
    char *reachable =
        mapping && search->attached ? reachable_path(search->pid, mapping) : text_copy(path);
    VEC_PUSH(&search->candidates, {text_copy(path), reachable, mapping != NULL});
}

static bool add_mapped(void *context, const struct process_mapping *mapping)
{
    if (mapping->protection & PROT_EXEC && mapping->path[0] == '/')
        add_candidate(context, mapping->path, mapping);
    return true;
}

static void add_arguments(struct probe_search *search, char **command)
{
    struct interner paths = {0};
    programs_among(command, &paths);
    for (uint32_t i = 0; i < paths.items.len; i++)
        add_candidate(search, interned_text(&paths, i), NULL);
    interner_free(&paths);
}

static void gather_candidates(struct probe_search *search, char **command)
{
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", search->pid);
    struct stat status;
    if (readlink(link, program, sizeof program - 1) > 0 && stat(link, &status) == 0)
        add_candidate(search, program,
                      &(struct process_mapping){.path = program, .inode = status.st_ino});
    mappings_visit(search->pid, add_mapped, search);
    if (command)
        add_arguments(search, command);
    if (search->file && access(search->file, R_OK) == 0 && realpath(search->file, program))
        add_candidate(search, program, NULL);
}

static bool is_wanted(const struct probe_search *search, const struct candidate *candidate)
{
    char real[PATH_MAX];
    return !search->file || file_is_called(candidate->mapped_as, search->file) ||
           (realpath(search->file, real) && text_equal(real, candidate->mapped_as));
}

static void read_code(struct probe_place *place)
{
    enum { LONGEST_FUNCTION = 1 << 24 };
    size_t size = MIN(place->entry.size, LONGEST_FUNCTION);
    uint8_t *code = allocate(size, 1);
    int fd = file_open_regular(place->path);
    if (pread(fd, code, size, (off_t)place->entry.file_offset) == (ssize_t)size) {
        place->loops_to_start = code_loops_to_start(code, size);
        place->starts_plainly = code_starts_plainly(code, size);
    }
    close_fd(&fd);
    free(code);
}

static bool has_guess(const struct tacho_error *miss)
{
    return text_ends_with(miss->remedy, "?");
}

static void describe_miss(const struct probe_search *search, const struct tacho_error *best,
                          struct tacho_error *error)
{
    if (!best->code && !search->file) {
        error_describe(error, -ESRCH, "cannot see which files process %d has loaded", search->pid);
        error_remedy(error, "Run tacho as its owner, or as root.");
        return;
    }
    if (!best->code) {
        error_describe(error, -ESRCH, "the program has loaded no file called %s", search->file);
        error_remedy(error, "For a library that it loads later, give the path.");
        return;
    }
    *error = *best;
    if (has_guess(best) && !search->file) { /* which may come from any of the files */
        error_describe(error, -ESRCH,
                       "neither the program nor its libraries have a function named %s",
                       search->name);
        error_remedy(error, "%s", best->remedy);
    }
    error->code = -ESRCH;
    if (!error->remedy[0] && !search->file)
        error_remedy(error,
                     "If it is in a program that the command starts, or a library that it "
                     "loads later, write PATH:%s.",
                     search->name);
}

static int try_candidates(const struct probe_search *search, struct probe_place *place,
                          struct tacho_error *error)
{
    struct tacho_error best = {0}, cause;
    VEC_EACH(candidate, &search->candidates) {
        if (!is_wanted(search, candidate))
            continue;
        int result = entry_point_find(candidate->path, search->name, &place->entry, &cause);
        if (result == 0) {
            place->mapped_as = text_copy(candidate->mapped_as);
            place->path = text_copy(candidate->path);
            place->loaded_late = !candidate->mapped && search->file;
            read_code(place);
            return 0;
        }
        if (result == -ENOTUNIQ || result == -ENODATA) {
            *error = cause;
            return result;
        }
        /* The program's own near misses are likelier than those of its libraries. */
        bool is_program = candidate == search->candidates.at || !candidate->mapped;
        if (!best.code || (result == -ENOENT && has_guess(&cause) + is_program > has_guess(&best)))
            best = cause;
    }
    describe_miss(search, &best, error);
    return error->code;
}

int probe_place_find(struct probe_place *place, const char *function, pid_t pid, char **command,
                     struct tacho_error *error)
{
    const char *colon = file_separator(function);
    struct probe_search search = {
        .pid = pid,
        .attached = !command,
        .file = colon ? text_copy_n(function, (size_t)(colon - function)) : NULL,
        .name = colon ? colon + 1 : function,
    };
    gather_candidates(&search, command);
    int result = try_candidates(&search, place, error);
    VEC_EACH(candidate, &search.candidates) {
        free(candidate->mapped_as);
        free(candidate->path);
    }
    VEC_FREE(&search.candidates);
    free(search.file);
    return result;
}

struct address_search {
    const struct probe_place *place;
    uint64_t address;
};

static bool look_for_address(void *context, const struct process_mapping *mapping)
{
    struct address_search *search = context;
    uint64_t into = search->place->entry.file_offset - mapping->file_offset;
    if (mapping->protection & PROT_EXEC && into < mapping->end - mapping->start &&
        text_equal(mapping->path, search->place->mapped_as))
        search->address = mapping->start + into;
    return !search->address;
}

/* A process with thousands of threads has as many mappings to read through. */
uint64_t probe_place_address(struct probe_place *place, pid_t tid)
{
    pid_t pid = thread_process(tid);
    if (pid == place->last_pid && place->last_address && !place->loaded_late)
        return place->last_address;
    struct address_search search = {place, 0};
    mappings_visit(tid, look_for_address, &search);
    place->last_pid = pid;
    return place->last_address = search.address;
}

static uint64_t auxiliary_value(pid_t tid, uint64_t type)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/auxv", tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    Elf64_auxv_t entry = {0};
    while (entry.a_type != type && fread(&entry, sizeof entry, 1, file) == 1)
        continue;
    fclose(file);
    return entry.a_type == type ? entry.a_un.a_val : 0;
}

uint64_t program_entry_address(pid_t tid)
{
    return auxiliary_value(tid, AT_ENTRY);
}

struct loader_search {
    uint64_t base;
    char *function;
};

static bool look_for_loader(void *context, const struct process_mapping *mapping)
{
    struct loader_search *search = context;
    if (mapping->start == search->base)
        search->function = text_format("%s:_dl_debug_state", mapping->path);
    return !search->function;
}

bool probe_place_find_loader(struct probe_place *place, pid_t tid)
{
    struct loader_search search = {.base = auxiliary_value(tid, AT_BASE)};
    mappings_visit(tid, look_for_loader, &search);
    bool found = search.function &&
                 probe_place_find(place, search.function, tid, NULL, &(struct tacho_error){0}) == 0;
    free(search.function);
    return found;
}

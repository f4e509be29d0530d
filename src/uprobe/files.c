#include "uprobe/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "run/target/mappings.h"
#include "run/target/programs.h"
#include "support/memory.h"
#include "symbol/name_query.h"

struct file_search {
    struct probed_files files;
    const char *wanted;
    size_t program;
    pid_t pid;
    bool wants_libc; /* it comes last, so that what replaces its functions is found first */
};

static void add_file(struct file_search *search, const char *name, const char *path)
{
    char real[PATH_MAX];
    if (!search->wanted || file_is_called(name, search->wanted) ||
        (realpath(name, real) && file_is_called(real, search->wanted)))
        VEC_PUSH(&search->files.list, {text_copy(name), text_copy(path), search->program});
}

/* The file may have been replaced since, or be in another mount namespace. */
static bool add_mapped(void *context, const struct process_mapping *mapping)
{
    struct file_search *search = context;
    if (!(mapping->protection & PROT_EXEC) || mapping->path[0] != '/' ||
        library_is_libc(basename(mapping->path)) != search->wants_libc)
        return true;
    char *link = text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, search->pid, mapping->start,
                             mapping->end);
    struct stat here, there;
    bool differs =
        stat(link, &there) == 0 && (stat(mapping->path, &here) < 0 || here.st_ino != there.st_ino ||
                                    here.st_dev != there.st_dev);
    add_file(search, mapping->path, differs ? link : mapping->path);
    free(link);
    return true;
}

static void add_process(struct file_search *search, pid_t pid)
{
    search->pid = pid;
    for (int round = 0; round < 2; round++) {
        search->wants_libc = round;
        mappings_visit(pid, add_mapped, search);
    }
    search->program++;
}

/* Only the loader knows which files it will choose. Asked to list them, it runs none of their code.
 */
static void add_libraries(struct file_search *search, const char *loader, const char *program)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const char *words[] = {loader, "--list", program, NULL};
    pid_t child;
    bool runs = posix_spawn(&child, loader, &actions, NULL, (char **)words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *list = must_have(fdopen(ends[0], "r"));
    for (char line[2 * PATH_MAX]; fgets(line, sizeof line, list);) {
        char *arrow = strstr(line, " => "), *path = arrow ? arrow + strlen(" => ") : line + 1;
        char *address = strrchr(path, '(');
        if (line[0] != '\t' || !address || !strchr(path, '/'))
            continue;
        address[-1] = '\0';
        add_file(search, path, path);
    }
    fclose(list);
    if (runs)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static void add_program(struct file_search *search, const char *path, bool will_run)
{
    struct elf_file *file;
    if (elf_file_open(&file, path) < 0)
        return;
    add_file(search, path, path);
    Elf_Data *data = elf_getdata(elf_file_section(file, ".interp", NULL), NULL);
    char *loader = data && data->d_buf ? text_copy_n(data->d_buf, data->d_size) : NULL;
    struct stat status;
    /* A program among the arguments may be mere data, and its loader anything. */
    if (loader && (will_run || (library_is_libc(basename(loader)) && stat(loader, &status) == 0 &&
                                status.st_uid == 0)))
        add_libraries(search, loader, path);
    free(loader);
    elf_file_close(file);
    search->program++;
}

/* Both of those in "#!/usr/bin/env python3". */
static void add_interpreters(const char *path, struct interner *paths)
{
    char *text = script_text(path);
    if (text && text_starts_with(text, "#!")) {
        text[strcspn(text, "\n")] = '\0';
        programs_among((char *[]){text + 2, NULL}, paths);
    }
    free(text);
}

struct probed_files probed_files_of(const struct target_options *target, const char *wanted)
{
    struct file_search search = {.wanted = wanted};
    VEC_EACH(pid, &target->pids.ids)
        add_process(&search, *pid);
    VEC_EACH(tid, &target->tids.ids)
        add_process(&search, *tid);
    if (target->command && !target_is_attached(target)) {
        struct interner paths = {0};
        programs_among(target->command, &paths);
        if (paths.items.len)
            add_interpreters(interned_text(&paths, 0), &paths);
        for (uint32_t i = 0; i < paths.items.len; i++)
            add_program(&search, interned_text(&paths, i), i == 0);
        interner_free(&paths);
    } else if (!target_is_attached(target)) {
        add_process(&search, getpid()); /* for the libraries that every program has */
    }
    if (wanted && !search.files.list.len && access(wanted, R_OK) == 0)
        VEC_PUSH(&search.files.list, {text_copy(wanted), text_copy(wanted), 0});
    return search.files;
}

void probed_files_free(struct probed_files *files)
{
    VEC_EACH(file, &files->list) {
        free(file->name);
        free(file->path);
    }
    VEC_FREE(&files->list);
}

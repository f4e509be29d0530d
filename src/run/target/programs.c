#include "run/target/programs.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

#if defined(__x86_64__)
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif

static bool add_file(const char *path, int mode, struct interner *paths)
{
    char real[PATH_MAX];
    struct stat status;
    bool found = stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, mode) == 0 &&
                 realpath(path, real);
    if (found)
        intern(paths, real);
    return found;
}

/* `origin` is what $ORIGIN stands for. */
static bool add_from_folders(const char *folders, const char *origin, const char *name, int mode,
                             struct interner *paths)
{
    char *copy = text_copy(folders ?: ""), path[PATH_MAX];
    bool found = false;
    for (char *rest, *folder = strtok_r(copy, ":", &rest); folder && !found;
         folder = strtok_r(NULL, ":", &rest)) {
        bool relative = folder[0] == '$';
        snprintf(path, sizeof path, "%s%s/%s", relative ? origin : "",
                 relative ? strchrnul(folder, '/') : folder, name);
        found = add_file(path, mode, paths);
    }
    free(copy);
    return found;
}

static void add_word(const char *word, bool search, struct interner *paths)
{
    if (word[0] == '-')
        return;
    if (strchr(word, '/') || !search || !add_from_folders(getenv("PATH"), "", word, X_OK, paths))
        add_file(word, text_ends_with(word, ".py") ? R_OK : X_OK, paths);
}

static void add_words_of(char *text, bool search, struct interner *paths)
{
    static const char separators[] = " \t\r\n;&|()`'\"=";
    for (char *rest, *word = strtok_r(text, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        if (search || strchr(word, '/'))
            add_word(word, search, paths);
}

char *script_text(const char *path)
{
    enum { LONGEST_SCRIPT = 64 * 1024 };
    int fd = file_open_regular(path);
    char start[3] = "", *text = NULL;
    if (pread(fd, start, 2, 0) == 2 && (text_equal(start, "#!") || text_ends_with(path, ".py"))) {
        text = allocate(LONGEST_SCRIPT + 1, 1);
        if (pread(fd, text, LONGEST_SCRIPT, 0) < 0)
            *text = '\0';
    }
    close_fd(&fd);
    return text;
}

void programs_among(char *const *words, struct interner *paths)
{
    enum { MOST_WORDS = 64 }; /* what a longer list ends with is data */
    size_t first = paths->items.len;
    for (size_t i = 0; i < MOST_WORDS && words[i]; i++) {
        char *text = text_copy(words[i]);
        if (strchr(text, ' ')) /* a path with spaces */
            add_word(text, false, paths);
        add_words_of(text, true, paths);
        free(text);
    }
    for (size_t i = first, named = paths->items.len; i < named; i++) {
        char *text = script_text(interned_text(paths, (uint32_t)i));
        if (text)
            add_words_of(text, false, paths);
        free(text);
    }
}

/* The text of the next entry of the dynamic section with this tag, or NULL. */
static const char *next_dynamic(const struct elf_file *file, int64_t tag, int *index)
{
    GElf_Shdr header;
    Elf_Data *entries = elf_getdata(elf_file_section(file, ".dynamic", &header), NULL);
    for (GElf_Dyn entry; entries && gelf_getdyn(entries, (*index)++, &entry);)
        if (entry.d_tag == tag)
            return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
    return NULL;
}

bool library_is_libc(const char *name)
{
    return text_starts_with(name, "libc.so") || text_starts_with(name, "ld-");
}

void libraries_of(const struct elf_file *file, struct interner *paths)
{
    const char *places[] = {next_dynamic(file, DT_RPATH, &(int){0}), getenv("LD_LIBRARY_PATH"),
                            next_dynamic(file, DT_RUNPATH, &(int){0}),
                            "/usr/local/lib:/usr/local/lib64:/usr/lib/" MULTIARCH
                            ":/usr/lib64:/usr/lib"};
    char *path = text_copy(file->path);
    const char *origin = dirname(path), *name;
    for (int index = 0; (name = next_dynamic(file, DT_NEEDED, &index));) {
        bool done = library_is_libc(name) || (strchr(name, '/') && add_file(name, R_OK, paths));
        for (size_t i = 0; !done && i < COUNT_OF(places); i++)
            done = add_from_folders(places[i], origin, name, R_OK, paths);
    }
    free(path);
}

#include "uprobe/ifunc.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "base/text.h"
#include "support/memory.h"

#define TUNABLES "GLIBC_TUNABLES"

/* The next IFUNC that the file exports, or NULL. */
static const char *next_ifunc(struct elf_file *file, int *index, uint64_t *resolver)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
    for (GElf_Sym symbol; symbols && gelf_getsym(symbols, (*index)++, &symbol);) {
        *resolver = symbol.st_value;
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
            return elf_strptr(file->elf, header.sh_link, symbol.st_name);
    }
    return NULL;
}

static bool find_in_library(void *library, struct elf_file *file, const char *name,
                            struct ifunc_pick *pick)
{
    const char *other;
    uint64_t resolver, other_resolver;
    for (int i = 0; (other = next_ifunc(file, &i, &resolver)) && !text_equal(other, name);)
        continue;
    struct link_map *map;
    void *code = other ? dlsym(library, name) : NULL;
    if (!code || dlinfo(library, RTLD_DI_LINKMAP, &map) < 0)
        return false;
    pick->is_elsewhere = !elf_file_offset(file, (uintptr_t)code - map->l_addr, &pick->file_offset);
    for (int i = 0; (other = next_ifunc(file, &i, &other_resolver));)
        if (other_resolver != resolver && other[0] != '_' && !text_equal(other, name) &&
            dlsym(library, other) == code)
            snprintf(pick->shared_with, sizeof pick->shared_with, "%s", other);
    return true;
}

bool ifunc_find_pick(struct elf_file *file, const char *name, struct ifunc_pick *pick)
{
    char real[PATH_MAX];
    void *library = realpath(file->path, real) ? dlopen(real, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    struct stat status;
    bool found = library && stat(real, &status) == 0 && status.st_ino == file->status.st_ino &&
                 status.st_dev == file->status.st_dev && find_in_library(library, file, name, pick);
    if (library)
        dlclose(library);
    return found;
}

static bool has_our_tunables(pid_t pid)
{
    char *path = text_format("/proc/%d/environ", pid), *entry = NULL;
    const char *theirs = "";
    FILE *stream = fopen(path, "re");
    for (size_t room = 0; stream && !*theirs && getdelim(&entry, &room, '\0', stream) > 0;)
        if (text_starts_with(entry, TUNABLES "="))
            theirs = strchr(entry, '=') + 1;
    bool are_same = text_equal(theirs, getenv(TUNABLES) ?: "");
    if (stream)
        fclose(stream);
    free(entry);
    free(path);
    return are_same;
}

bool ifunc_picks_are_ours(const struct target_options *target)
{
    bool are_ours = true;
    VEC_EACH(pid, &target->pids.ids)
        are_ours &= has_our_tunables(*pid);
    VEC_EACH(tid, &target->tids.ids)
        are_ours &= has_our_tunables(*tid);
    for (char *const *word = target->command; word && *word; word++)
        are_ours &= !strstr(*word, TUNABLES "=");
    return are_ours;
}

#include "run/probe/leak_check.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "support/map.h"
#include "symbol/elf_file.h"

static bool file_checks_leaks(const char *path)
{
    static const char *const marks[] = {"__asan_init", "__hwasan_init", "__lsan_init", "liblsan"};
    struct elf_file *file;
    if (elf_file_open(&file, path) < 0)
        return false;
    const Elf_Data *names = elf_getdata(elf_file_section(file, ".dynstr", NULL), NULL);
    bool found = false;
    for (size_t i = 0; names && names->d_buf && i < sizeof marks / sizeof *marks; i++)
        found |= memmem(names->d_buf, names->d_size, marks[i], strlen(marks[i])) != NULL;
    elf_file_close(file);
    return found;
}

bool program_checks_leaks(pid_t tid)
{
    enum { UNKNOWN, NO, YES };
    static struct map programs;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    struct stat status;
    if (stat(path, &status) < 0)
        return false;
    uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_nsec};
    uint64_t *answer = map_at(&programs, hash_bytes(identity, sizeof identity));
    if (*answer == UNKNOWN)
        *answer = file_checks_leaks(path) ? YES : NO;
    return *answer == YES;
}

/* It starts a task of its own to do the tracing. */
bool call_starts_leak_check(uint64_t number, uint64_t first_argument)
{
    return number == SYS_clone && first_argument & CLONE_UNTRACED;
}

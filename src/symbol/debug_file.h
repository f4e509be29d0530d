/* Finds what was stripped from a binary. Each gives NULL if there is none of the same build. */
#pragma once

#include "symbol/elf_file.h"

struct debug_search {
    const char *root; /* "" or a folder that stands for /, tried before / itself */
    bool may_download;
};

/* By build id, then by .gnu_debuglink around `path`, the file's place below the root. */
struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct debug_search *search);

/* The file into which dwz moved what several debug files had in common. */
struct elf_file *debug_file_find_shared(struct elf_file *file, const struct debug_search *search);

/* The .dwp beside `path`, or beside the file of skeletons. Each unit's id tells its build. */
struct elf_file *debug_file_find_package(const struct elf_file *skeletons, const char *path,
                                         const struct debug_search *search);

/* From .gnu_debugdata. */
struct elf_file *debug_file_unpack(const struct elf_file *file);

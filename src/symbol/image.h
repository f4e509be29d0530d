/* The ELF files of one binary: the one that ran, and those that were stripped from it. Each is
 * looked for when first wanted, and is used only if it is of the same build. */
#pragma once

#include "symbol/dwarf_package.h"
#include "symbol/elf_symbols.h"

#define VDSO32_PATH "[vdso32]" /* as perf names it */

enum image_failure {
    IMAGE_MISSING,
    IMAGE_DENIED,
    IMAGE_NOT_ELF,
    IMAGE_OTHER_BUILD,
    IMAGE_OVERWRITTEN,
};

/* A running process that maps the file. */
struct file_user {
    uint32_t pid;
    uint64_t start, end;
};

struct image {
    const char *path;         /* as recorded */
    const char *root;         /* "" or a folder that stands for / */
    struct build_id build_id; /* that the file must have, if known */
    uint64_t inode;           /* or else this, if not 0 */
    struct file_user user;    /* all 0 without one */
    bool is_vdso, same_kernel;
    bool may_download; /* from the user's debuginfod servers */

    enum image_failure failure; /* why there is no file */
    struct elf_file *file, *debug, *shared_debug, *mini_debug;
    uint64_t checked_at;
    struct elf_file *unstripped;
    Dwarf *dwarf;
    struct dwarf_package *package;
    Dwarf_CFI *debug_frame;
    bool file_tried, debug_tried, mini_debug_tried, unstripped_tried, dwarf_tried,
        debug_frame_tried, package_tried;
};

/* Each gives NULL if there is none. */
struct elf_file *image_file(struct image *image);
struct elf_file *image_debug_file(struct image *image);

/* Whichever of those two has all the symbols. */
struct elf_file *image_unstripped_file(struct image *image);

/* Visits the fullest symbols there are. Returns false if they are only those that it exports. */
bool image_visit_symbols(struct image *image, elf_symbol_visitor *visit, void *context);

/* From the file itself, or else from its debug file. */
Dwarf *image_dwarf(struct image *image);
Dwarf_CFI *image_debug_frame(struct image *image);

/* Whether compressed debug information is sure not to have an identifier, which its strings tell in
 * a small part of the time that it takes to inflate the rest. */
bool image_dwarf_lacks(struct image *image, const char *identifier);

/* Of the units that image_dwarf() has only skeletons of. */
struct dwarf_package *image_package(struct image *image);

/* Opens the file now: it may be out of reach once the process has gone. */
void image_used_by(struct image *image, const struct file_user *user);

/* Whether only that process's view of the files has it. */
bool image_is_through_process(const struct image *image);

/* Gives up the file if someone has written over it. Looks once a millisecond at most. */
void image_check(struct image *image);

/* Its files may then be looked for again. */
void image_close(struct image *image);

/* The length of a recorded path without the kernel's " (deleted)". */
size_t path_length_undeleted(const char *path);

/* What follows its last slash, if anything does; or else all of it. */
const char *path_last_part(const char *path);

/* A file in which a runtime describes its code. Anyone can make a file or a link of any name in
 * /tmp, so it is opened only if the right user made it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The process that writes such files. */
struct jit_writer {
    uint32_t pid, inner_pid; /* here and in its namespace; both 0 unless it is running */
    uid_t owner;             /* or else the user of tacho */
};

struct jit_file {
    char *path;       /* NULL if there is none */
    char *inner_path; /* as a running process sees it, through /proc */
    uid_t owner;
    int fd;      /* kept while it is followed, as the way through /proc ends with the process */
    int failure; /* of the last attempt to open it. -EPERM: another user may have planted it. */
};

/* `running_pid` is the process's if it may be running now, and 0 if not. */
struct jit_writer jit_writer_of(uint32_t running_pid);

/* The file at `path` here, which its writer knows as `own_path`. */
struct jit_file jit_file_new(const struct jit_writer *writer, const char *path,
                             const char *own_path);

/* Opens what has the name now. If that fails, the last descriptor stays. */
void jit_file_reopen(struct jit_file *file);
void jit_file_free(struct jit_file *file);

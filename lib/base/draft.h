/* New contents for a file. Whatever is there stays as it is until they are whole. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct file_draft {
    int fd;
    char path[PATH_MAX];
    char temporary[PATH_MAX]; /* "" while the draft has no name, and so goes with the process */
};

/* `path` is a regular file or nothing, and no link. Fails if it could not be written. */
int draft_open(struct file_draft *draft, const char *path);

/* Puts the draft in the file's place, with its mode and owner. `fd` is then that of the file. */
int draft_publish(struct file_draft *draft);

/* The same, but fails with -EEXIST rather than replace a file. */
int draft_publish_new(struct file_draft *draft);

/* Drops a draft that was not published. */
void draft_close(struct file_draft *draft);

#include "annotate/source_files.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "support/memory.h"

enum { TAB_WIDTH = 8 };

static FILE *open_source(const char *folder, const char *path)
{
    char *whole = text_format("%s%s%s", folder, *folder ? "/" : "", path);
    int fd = file_open_regular(whole);
    free(whole);
    struct stat status;
    /* The kernel's own files have no size, and reading some of them would never end. */
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size && status.st_size <= SOURCE_FILE_MAX)
        return must_have(fdopen(fd, "r"));
    close_fd(&fd);
    return NULL;
}

static char *expand_tabs(const char *text)
{
    char *expanded = allocate(strlen(text) + 1, strchr(text, '\t') ? TAB_WIDTH : 1);
    for (char *end = expanded; *text; text++) {
        size_t spaces = *text == '\t' ? TAB_WIDTH - (size_t)(end - expanded) % TAB_WIDTH : 0;
        end = spaces ? (char *)memset(end, ' ', spaces) + spaces : mempcpy(end, text, 1);
    }
    return expanded;
}

static void read_lines(struct source_file *file, FILE *stream)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stream) >= 0;) {
        text_trim_end(line);
        bool marked = text_starts_with(line, byte_order_mark);
        VEC_PUSH(&file->lines, expand_tabs(line + (marked ? strlen(byte_order_mark) : 0)));
    }
    free(line);
}

const struct source_file *source_files_get(struct source_files *sources, const char *path,
                                           struct notes *notes)
{
    uint32_t number = intern(&sources->paths, path);
    if (number < sources->files.len)
        return sources->files.at[number];
    struct source_file *file = NEW(struct source_file);
    VEC_PUSH(&sources->files, file);
    FILE *stream =
        (sources->symfs ? open_source(sources->symfs, path) : NULL) ?: open_source("", path);
    if (stream) {
        read_lines(file, stream);
        fclose(stream);
    } else if (notes) {
        notes_add_on(notes, NOTE_CAVEAT, "no-source", path,
                     "%s cannot be read; --symfs names a folder that holds it under that path.",
                     path);
    }
    return file;
}

void source_files_free(struct source_files *sources)
{
    VEC_EACH(file, &sources->files) {
        VEC_EACH(line, &(*file)->lines)
            free(*line);
        VEC_FREE(&(*file)->lines);
        free(*file);
    }
    VEC_FREE(&sources->files);
    interner_free(&sources->paths);
}

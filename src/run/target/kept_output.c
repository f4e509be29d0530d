#include "run/target/kept_output.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "support/numbers.h"

enum { KEPT_SIZE = 1 << 20, READ_SIZE = 1 << 16 };

int kept_output_open(struct kept_output *kept, struct tacho_error *error)
{
    *kept =
        (struct kept_output){.nothing = open("/dev/null", O_RDONLY | O_CLOEXEC), .pipe = {-1, -1}};
    if (kept->nothing < 0 || pipe2(kept->pipe, O_CLOEXEC) < 0)
        return fail_system(error, -errno, "cannot take the command's output");
    fcntl(kept->pipe[0], F_SETFL, O_NONBLOCK);
    for (int fd = 0; fd < (int)COUNT_OF(kept->stdio); fd++)
        kept->stdio[fd] = !isatty(fd) ? fd : fd == STDIN_FILENO ? kept->nothing : kept->pipe[1];
    return 0;
}

static bool take_some(void *context)
{
    struct kept_output *kept = context;
    struct bytes *text = &kept->text;
    if (text->len >= 2 * (size_t)KEPT_SIZE) {
        kept->dropped += text->len - KEPT_SIZE;
        memmove(text->at, text->at + text->len - KEPT_SIZE, KEPT_SIZE);
        text->len = KEPT_SIZE;
    }
    VEC_RESERVE(text, text->len + READ_SIZE);
    ssize_t size = read(kept->pipe[0], text->at + text->len, READ_SIZE);
    text->len += (size_t)MAX(size, 0);
    return true;
}

void kept_output_watch(struct kept_output *kept, struct run *run)
{
    run_watch(run, kept->pipe[0], take_some, kept);
}

void kept_output_print(struct kept_output *kept, FILE *stream)
{
    take_some(kept); /* as much as a pipe holds */
    if (kept->dropped)
        fprintf(stream,
                "tacho: left out the first %s of the command's output; redirect it to keep all.\n",
                format_bytes((double)kept->dropped).text);
    fwrite(kept->text.at, 1, kept->text.len, stream);
    fflush(stream);
}

void kept_output_close(struct kept_output *kept)
{
    close_fd(&kept->nothing);
    close_fd(&kept->pipe[0]);
    close_fd(&kept->pipe[1]);
    VEC_FREE(&kept->text);
}

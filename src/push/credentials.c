#include "push/credentials.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "support/memory.h"

enum { CREDENTIALS_MAX = 8000 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int credentials_parse(char **credentials, const char *bytes, size_t size, struct tacho_error *error)
{
    if (size > CREDENTIALS_MAX)
        return fail_with(error, -EINVAL, "the credentials are longer than 8,000 bytes");
    const char *end = bytes + size;
    if (memmem(bytes, size, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == bytes)
        bytes += strlen(BYTE_ORDER_MARK);
    while (bytes < end && isspace((unsigned char)*bytes))
        bytes++;
    while (bytes < end && isspace((unsigned char)end[-1]))
        end--;
    bool is_one_line = bytes < end;
    for (const char *at = bytes; at < end; at++)
        is_one_line &= !iscntrl((unsigned char)*at);
    if (!is_one_line)
        return fail_with(error, -EINVAL,
                         "the credentials must be one line, with a token or USER:PASSWORD");
    *credentials = text_copy_n(bytes, (size_t)(end - bytes));
    return 0;
}

/* The path stays out of the messages: it may be the credentials themselves, by mistake. */
static int read_file(char **credentials, const char *path, struct tacho_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_system(error, -errno, "cannot open the file that --push-credentials names");
    char bytes[CREDENTIALS_MAX + 1];
    size_t size = 0;
    ssize_t got;
    while ((got = read(fd, bytes + size, sizeof bytes - size)) > 0)
        size += (size_t)got;
    int result =
        got < 0 ? fail_system(error, -errno, "cannot read the file that --push-credentials names")
                : credentials_parse(credentials, bytes, size, error);
    explicit_bzero(bytes, sizeof bytes);
    close(fd);
    return result;
}

int credentials_take(char **credentials, const char *path, struct tacho_error *error)
{
    *credentials = NULL;
    char *value = getenv(CREDENTIALS_VARIABLE);
    int result = path              ? read_file(credentials, path, error)
                 : value && *value ? credentials_parse(credentials, value, strlen(value), error)
                                   : 0;
    if (value)
        explicit_bzero(value, strlen(value));
    unsetenv(CREDENTIALS_VARIABLE);
    return result;
}

void credentials_forget(char **credentials)
{
    if (*credentials)
        explicit_bzero(*credentials, strlen(*credentials));
    free(*credentials);
    *credentials = NULL;
}

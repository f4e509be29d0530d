/* What --push is given: credentials, and the labels that name a series. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "push/credentials.h"
#include "push/labels.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tacho_error error;
    char *credentials = NULL;
    if (credentials_parse(&credentials, (const char *)data, size, &error) == 0 &&
        strpbrk(credentials, "\r\n")) /* which would start another header */
        abort();
    credentials_forget(&credentials);

    char *text = fuzz_text(data, size);
    struct labels labels = {0};
    labels_parse(&labels, text, &error);
    char *name = series_name(&labels, text, size % 2 ? text : NULL, text);
    if (strchr(name, '{') != strrchr(name, '{') || strcmp(strchr(name, '}'), "}") != 0)
        abort();
    free(name);
    labels_free(&labels);
    free(text);
    return 0;
}

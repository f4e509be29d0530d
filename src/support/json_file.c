#include "support/json_file.h"

#include <math.h>
#include <string.h>

#include "support/memory.h"

struct json_source {
    FILE *stream;
    size_t total, values;
    int failure;
    bool utf16;
};

static bool is_too_large(const struct json_source *source)
{
    return source->total > (size_t)JSON_FILE_MAX_MB * 1000 * 1000 ||
           source->values > (size_t)JSON_FILE_MAX_MILLION_VALUES * 1000 * 1000;
}

static size_t read_some(void *buffer, size_t size, void *context)
{
    struct json_source *source = context;
    size_t got = fread(buffer, 1, size, source->stream);
    if (ferror(source->stream))
        source->failure = -errno;
    if (source->total == 0 && got >= 3) {
        source->utf16 = memcmp(buffer, "\xff\xfe", 2) == 0 || memcmp(buffer, "\xfe\xff", 2) == 0;
        if (memcmp(buffer, "\xef\xbb\xbf", 3) == 0)
            memset(buffer, ' ', 3);
    }
    source->total += got;
    for (const char *at = buffer; at < (const char *)buffer + got; at++)
        source->values += *at == ',' || *at == '{' || *at == '[';
    return is_too_large(source) ? 0 : got;
}

static int explain(const struct json_source *source, const json_error_t *syntax, const char *path,
                   struct tacho_error *error)
{
    if (source->failure)
        return fail_system(error, source->failure, "cannot read %s", path);
    if (is_too_large(source))
        return fail_with(error, -EFBIG, "%s is too large: tacho reads %d MB or %d million values",
                         path, JSON_FILE_MAX_MB, JSON_FILE_MAX_MILLION_VALUES);
    if (syntax->line < 0) /* Jansson gives no place only when it has no memory */
        return fail_with(error, -ENOMEM, "cannot read %s: out of memory", path);
    if (source->total == 0)
        return fail_with(error, -EINVAL, "%s is empty", path);
    if (source->utf16)
        return fail_with(error, -EILSEQ, "%s is in UTF-16, and JSON must be saved as UTF-8", path);
    return fail_with(error, -EINVAL, "%s is not JSON: line %d, column %d: %s", path, syntax->line,
                     syntax->column, syntax->text);
}

int json_file_read(json_t **document, const char *path, struct tacho_error *error)
{
    struct json_source source = {.stream = fopen(path, "re")};
    if (!source.stream)
        return fail_system(error, -errno, "cannot open %s", path);
    json_error_t syntax;
    *document = json_load_callback(read_some, &source, 0, &syntax);
    fclose(source.stream);
    return *document ? 0 : explain(&source, &syntax, path, error);
}

char *json_file_text(json_t *document)
{
    char *text = must_have(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
    json_decref(document);
    return text;
}

void json_file_write(json_t *document, FILE *stream)
{
    /* In one piece: Jansson writes token by token, and standard error has no buffer. */
    char *text = json_file_text(document);
    fprintf(stream, "%s\n", text);
    free(text);
}

json_t *json_quantity(double value)
{
    if (!isfinite(value))
        return json_null();
    bool whole = value == rint(value) && fabs(value) < 0x1p63;
    return must_have(whole ? json_integer((json_int_t)value) : json_real(value));
}

void json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new_nocheck(object, key, value) < 0)
        out_of_memory();
}

void json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) < 0)
        out_of_memory();
}

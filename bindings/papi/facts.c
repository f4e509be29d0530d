#include "facts.h"

#include <glob.h>
#include <stdarg.h>

/* With no key, the first line. */
struct fact fact_named(const char *path, const char *key)
{
    struct fact fact = {""};
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room;
    while (file && !*fact.text && getline(&line, &room, file) > 0) {
        const char *value = line;
        if (key) {
            if (strncmp(line, key, strlen(key)) != 0)
                continue;
            value += strlen(key) + strspn(line + strlen(key), " \t");
            if (*value++ != ':')
                continue;
        }
        value += strspn(value, " \t");
        snprintf(fact.text, sizeof fact.text, "%.*s", (int)strcspn(value, "\n"), value);
    }
    free(line);
    if (file)
        fclose(file);
    return fact;
}

struct fact fact_in(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    return fact_named(path, NULL);
}

int count_files(const char *pattern_format, ...)
{
    char pattern[PATH_MAX];
    va_list args;
    va_start(args, pattern_format);
    vsnprintf(pattern, sizeof pattern, pattern_format, args);
    va_end(args);
    glob_t found = {0};
    int count = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* The kinds of value that options take. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "cli/command.h"
#include "output/term/terminal.h"
#include "support/memory.h"

int parse_switch(const struct cli_option *option UNUSED, const char *text UNUSED, void *field,
                 struct tacho_error *error UNUSED)
{
    *(bool *)field = true;
    return 0;
}

int parse_text(const struct cli_option *option UNUSED, const char *text, void *field,
               struct tacho_error *error)
{
    *(const char **)field = text;
    return text && !*text ? fail_with(error, -EINVAL, "the value is empty") : 0;
}

int parse_only_text(const struct cli_option *option, const char *text, void *field,
                    struct tacho_error *error)
{
    if (*(const char **)field)
        return fail_with(error, -EINVAL, "this command takes only one");
    return parse_text(option, text, field, error);
}

int parse_separator(const struct cli_option *option, const char *text, void *field,
                    struct tacho_error *error)
{
    return parse_text(option, text_equal(text, "\\t") ? "\t" : text, field, error);
}

int parse_texts(const struct cli_option *option UNUSED, const char *text, void *field,
                struct tacho_error *error UNUSED)
{
    struct text_list *list = field;
    VEC_PUSH(&list->texts, text);
    return 0;
}

int parse_number(const struct cli_option *option UNUSED, const char *text, void *field,
                 struct tacho_error *error)
{
    if (!text_to_u64(text, field))
        return fail_with(error, -EINVAL, "'%s' is not a whole number", text);
    return 0;
}

int parse_count(const struct cli_option *option UNUSED, const char *text, void *field,
                struct tacho_error *error)
{
    if (!text_to_u64(text, field) || *(uint64_t *)field == 0)
        return fail_with(error, -EINVAL, "'%s' is not a whole number above 0", text);
    return 0;
}

int parse_percent(const struct cli_option *option UNUSED, const char *text, void *field,
                  struct tacho_error *error)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || end[*end == '%'] || !(percent >= 0 && percent <= 100))
        return fail_with(error, -EINVAL, "'%s' is not a percentage from 0 to 100", text);
    *(double *)field = percent;
    return 0;
}

int parse_duration(const struct cli_option *option UNUSED, const char *text, void *field,
                   struct tacho_error *error)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"s", 1e9}, {"ms", 1e6}, {"", 1e6}, {"us", 1e3}, {"µs", 1e3}, {"ns", 1}};
    char *end;
    double number = strtod(text, &end);
    for (size_t i = 0; end > text && number >= 0 && number < 1e10 && i < COUNT_OF(units); i++) {
        if (strcasecmp(end + strspn(end, " "), units[i].name) == 0) {
            *(uint64_t *)field = (uint64_t)(number * units[i].ns + 0.5);
            return 0;
        }
    }
    return fail_with(error, -EINVAL, "'%s' is not a length of time, such as 10ms or 1.5s", text);
}

int parse_choice(const struct cli_option *option, const char *text, void *field,
                 struct tacho_error *error)
{
    int place = 0;
    for (const char *choice = option->argument; *choice; place++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncasecmp(choice, text, length) == 0) {
            *(int *)field = place;
            return 0;
        }
        choice += length + (choice[length] == '|');
    }
    return fail_with(error, -EINVAL, "'%s' is not one of %s", text, option->argument);
}

int parse_nothing(const struct cli_option *option UNUSED, const char *text UNUSED,
                  void *field UNUSED, struct tacho_error *error UNUSED)
{
    return 0;
}

int parse_quiet(const struct cli_option *option UNUSED, const char *text UNUSED, void *field,
                struct tacho_error *error UNUSED)
{
    *(enum verbosity *)field = VERBOSITY_QUIET;
    return 0;
}

int parse_verbose(const struct cli_option *option UNUSED, const char *text UNUSED, void *field,
                  struct tacho_error *error UNUSED)
{
    *(enum verbosity *)field = VERBOSITY_VERBOSE;
    return 0;
}

#include "run/target/mappings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A number, and the one character after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != '\0';
    return number;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static struct process_mapping parse_line(char *text)
{
    struct process_mapping mapping = {0};
    text[strcspn(text, "\n")] = '\0';
    mapping.start = take_number(&text, 16);
    mapping.end = take_number(&text, 16);
    for (; *text && *text != ' '; text++) {
        mapping.protection |= *text == 'r'   ? PROT_READ
                              : *text == 'w' ? PROT_WRITE
                              : *text == 'x' ? PROT_EXEC
                                             : 0;
        mapping.shared |= *text == 's';
    }
    mapping.file_offset = take_number(&text, 16);
    mapping.major = (unsigned)take_number(&text, 16);
    mapping.minor = (unsigned)take_number(&text, 16);
    mapping.inode = take_number(&text, 10);
    mapping.path = text + strspn(text, " ");
    return mapping;
}

bool mappings_visit(pid_t tid, bool (*visit)(void *context, const struct process_mapping *mapping),
                    void *context)
{
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        struct process_mapping mapping = parse_line(line);
        if (!visit(context, &mapping))
            break;
    }
    free(line);
    fclose(file);
    return true;
}

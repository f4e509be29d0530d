#include "region/ancestors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* Fields are numbered as in proc(5). The name, which is the second, may hold anything. */
static uint64_t stat_field(const char *name_end, int field)
{
    const char *at = name_end;
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

bool ancestor_next(struct ancestor *ancestor)
{
    enum { PPID = 4, STARTTIME = 22 };
    char line[512];
    pid_t pid = ancestor->parent;
    if (pid <= 0 || file_read_value(line, sizeof line, "/proc/%d/stat", pid) < 0)
        return false;
    const char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || !name_end)
        return false;
    *ancestor = (struct ancestor){
        .pid = pid,
        .parent = (pid_t)stat_field(name_end, PPID),
        .started_ns = stat_field(name_end, STARTTIME) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)),
    };
    snprintf(ancestor->name, sizeof ancestor->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

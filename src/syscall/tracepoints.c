#include "syscall/tracepoints.h"

#include "base/text.h"
#include "event/parse.h"
#include "event/tracepoint.h"
#include "perfdata/field_filter.h"
#include "syscall/calls.h"

/* A few tracepoints go by the kernel's name for the call: newfstatat, sendfile64. The caller frees
 * both texts. NULL if there is none. */
static char *find_own_tracepoint(struct machine *machine, const char *name, char **format)
{
    static const char *const affixes[][2] = {{"", ""}, {"new", ""}, {"", "64"}};
    for (size_t i = 0; i < COUNT_OF(affixes); i++) {
        char *tracepoint =
            text_format("syscalls:sys_enter_%s%s%s", affixes[i][0], name, affixes[i][1]);
        if (tracepoint_format(machine, tracepoint, format, NULL) == 0)
            return tracepoint;
        free(tracepoint);
    }
    return *format = NULL;
}

struct trace_layout syscall_signature(struct machine *machine, const char *name)
{
    char *format;
    free(find_own_tracepoint(machine, name, &format));
    struct trace_layout layout = trace_layout_parse(cursor_over(format, strlen(format ?: "")));
    free(format);
    return layout;
}

/* The kernel takes some 20 ms to close each tracepoint, so the rarer ones must be asked for. */
static bool is_common(const char *name)
{
    static const char common[][12] = {
        "open",       "openat",   "execve",     "newfstatat", "statx",    "access", "faccessat",
        "faccessat2", "readlink", "readlinkat", "unlink",     "unlinkat", "mkdir",  "mkdirat",
        "rename",     "renameat", "renameat2",  "chdir",      "rmdir",    "statfs",
    };
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (text_equal(name, common[i]))
            return true;
    return false;
}

/* Newer kernels copy what a call's text arguments point to. */
static void add_text_events(char **events, struct machine *machine,
                            const struct syscall_choice *choice)
{
    const struct numbered_name *call = syscall_table(syscall_abi_of(ARCH_HOST, false));
    for (; *call->name; call++) {
        if (!syscall_choice_has(choice, call->name) ||
            !(choice->wanted.len || is_common(call->name)))
            continue;
        char *format, *tracepoint = find_own_tracepoint(machine, call->name, &format);
        if (format && strstr(format, "__get_str("))
            text_append(events, ",", "%s", tracepoint);
        free(tracepoint);
        free(format);
    }
}

/* Lets through the chosen calls of 64-bit and of 32-bit tasks, and those without which others
 * would be paired wrongly. NULL if the kernel should pass all. */
static const char *filter_for(struct arena *arena, const struct syscall_choice *choice)
{
    char *filter = text_copy("id==-1");
    VEC_EACH(name, &choice->wanted)
        if (text_starts_with(*name, "syscall_"))
            text_append(&filter, "||", "id==%d", (int)strtol(*name + strlen("syscall_"), NULL, 10));
    for (int is_32_bit = 0; is_32_bit <= 1; is_32_bit++) {
        const struct numbered_name *call = syscall_table(syscall_abi_of(ARCH_HOST, is_32_bit));
        for (; *call->name; call++)
            if (syscall_choice_has(choice, call->name) || syscall_role_of(call->name))
                text_append(&filter, "||", "id==%d", call->number);
    }
    bool is_of_use = choice->wanted.len && strlen(filter) <= FIELD_FILTER_MAX;
    const char *kept = is_of_use ? must_have(arena_format(arena, "%s", filter)) : NULL;
    free(filter);
    return kept;
}

int syscall_events_add(struct event_list *list, struct machine *machine,
                       const struct syscall_choice *choice, bool with_texts,
                       struct tacho_error *error)
{
    char *text = text_copy("raw_syscalls:sys_enter,raw_syscalls:sys_exit");
    if (with_texts)
        add_text_events(&text, machine, choice);
    int result = events_parse(list, text, machine, NULL, error);
    free(text);
    if (result < 0)
        return result;
    struct event *events = list->events.at;
    const struct tacho_error *denial = events->encodings->lookup_failure;
    if (denial) {
        error_describe(error, denial->code, "cannot trace system calls: %s", denial->message);
        error_remedy(error, "%s", denial->remedy);
        return denial->code;
    }
    for (size_t i = 1; i < list->events.len; i++)
        events[i].call_graph = "none"; /* the entry has it */
    events[0].encodings->filter = events[1].encodings->filter = filter_for(&list->arena, choice);
    return 0;
}

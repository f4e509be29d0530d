#include "syscall/choice.h"

#include <fnmatch.h>

#include "base/spelling.h"
#include "base/text.h"
#include "support/memory.h"

static int check_name(const char *pattern, struct tacho_error *error)
{
    struct spelling spelling = {.typed = pattern};
    if (fnmatch("syscall_[0-9]*", pattern, 0) == 0)
        return 0;
    for (enum syscall_abi abi = 0; abi < ABI_UNKNOWN; abi++) {
        for (const struct numbered_name *call = syscall_table(abi); *call->name; call++) {
            if (fnmatch(pattern, call->name, FNM_CASEFOLD) == 0)
                return 0;
            spelling_offer(&spelling, call->name);
        }
    }
    error_describe(error, -EINVAL, "there is no system call named '%s'", pattern);
    if (strchr(pattern, ':'))
        error_remedy(error, "For other events, use tacho record -e, and then tacho script.");
    else if (*spelling.nearest)
        error_remedy(error, "Did you mean %s?", spelling.nearest);
    else
        error_remedy(error, "One that is newer than tacho goes by its number, as in syscall_451.");
    return -EINVAL;
}

int syscall_choice_add(struct syscall_choice *choice, const char *text, struct tacho_error *error)
{
    static const char strace_prefix[] = "trace=";
    char *copy = text_copy(text), *rest = copy;
    rest += text_starts_with(rest, strace_prefix) ? strlen(strace_prefix) : 0;
    bool leaves_out = false;
    int status = 0;
    for (char *word; !status && (word = strsep(&rest, ","));) {
        word = text_trim(word);
        leaves_out |= *word == '!';
        word += *word == '!';
        status = check_name(word, error);
        if (leaves_out)
            VEC_PUSH(&choice->unwanted, text_copy(word));
        else
            VEC_PUSH(&choice->wanted, text_copy(word));
    }
    free(copy);
    return status;
}

bool syscall_choice_has(const struct syscall_choice *choice, const char *name)
{
    VEC_EACH(pattern, &choice->unwanted)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return false;
    VEC_EACH(pattern, &choice->wanted)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return !choice->wanted.len;
}

void syscall_choice_free(struct syscall_choice *choice)
{
    VEC_EACH(pattern, &choice->wanted)
        free(*pattern);
    VEC_EACH(pattern, &choice->unwanted)
        free(*pattern);
    VEC_FREE(&choice->wanted);
    VEC_FREE(&choice->unwanted);
}

/* Why stacks were cut: the part of unwind.h that explains. */
#include "base/text.h"
#include "support/memory.h"
#include "unwind/unwind.h"

const char *stack_end_text(enum stack_end end)
{
    static const char *const texts[STACK_END_COUNT] = {
        [STACK_WHOLE] = "the stack was whole",
        [STACK_COPY_TOO_SMALL] = "the stack was deeper than the copy",
        [STACK_UNTOUCHED_PAGE] = "the kernel's copy stopped at an untouched page",
        [STACK_OTHER_STACK] = "a signal handler or Go's runtime ran on a stack of its own",
        [STACK_TOO_DEEP] = "the stack had more than 4096 frames",
        [STACK_NO_RULE] = "the code had neither call frame information nor a frame pointer",
        [STACK_BAD_FRAME] = "a frame led outside the stack or the code",
        [STACK_NO_FILE] = "the file of some code was gone, replaced or unreadable",
        [STACK_UNMAPPED] = "the code was in no mapping that the recording has",
        [STACK_NO_REGISTERS] = "the thread had no user stack, or was of 32-bit Arm",
    };
    return texts[end];
}

void stack_ends_count(struct stack_ends *ends, enum stack_end end, struct binary *absent)
{
    ends->counts[end]++;
    if (end != STACK_NO_FILE)
        return;
    if (!ends->absent_lead) /* a vote, which one with a majority wins */
        ends->absent = absent;
    ends->absent_lead += ends->absent == absent ? 1 : -UINT64_C(1);
}

enum stack_end commonest_cut(const struct stack_ends *ends)
{
    enum stack_end commonest = STACK_WHOLE + 1;
    for (enum stack_end end = commonest; end < STACK_END_COUNT; end++)
        commonest = ends->counts[end] > ends->counts[commonest] ? end : commonest;
    return commonest;
}

char *commonest_cut_text(const struct stack_ends *ends)
{
    enum stack_end end = commonest_cut(ends);
    const char *absence = end == STACK_NO_FILE ? binary_absence(ends->absent) : NULL;
    return absence ? text_format("the call frame information of %s is out of reach (%s)",
                                 binary_name(ends->absent), absence)
                   : text_copy(stack_end_text(end));
}

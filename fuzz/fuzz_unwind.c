/* Arbitrary registers and stacks, over the real code of this process.
 *
 * The input is words of four bytes, each of which stands for a number, an address in the stack or
 * one in the code: plain random bytes would never get past the first frame. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cursor.h"
#include "fuzz.h"
#include "run/target/mappings.h"
#include "support/memory.h"
#include "unwind/unwind.h"

#define STACK_START UINT64_C(0x7ff000000000)

enum { PID = 1, WORDS_MAX = 4096, REGISTERS_MAX = 33 };

static struct spaces *spaces;
static struct unwinder *unwinders[2];
static VEC(struct new_mapping) code;
static uint64_t words[REGISTERS_MAX + WORDS_MAX], *const stack_words = words + REGISTERS_MAX;
static size_t stack_size;

static size_t read_stack(uint32_t tid UNUSED, uint64_t address, void *bytes, size_t size)
{
    uint64_t at = address - STACK_START;
    if (at >= stack_size)
        return 0;
    size = MIN(size, stack_size - at);
    memcpy(bytes, (const char *)stack_words + at, size);
    return size;
}

static bool add_code(void *context UNUSED, const struct process_mapping *found)
{
    struct new_mapping mapping = {
        PID,         found->start,         found->end - found->start, found->file_offset,
        found->path, .inode = found->inode};
    if (found->protection & PROT_EXEC) {
        spaces_map(spaces, &mapping);
        VEC_PUSH(&code, mapping);
    }
    return true;
}

static void set_up(void)
{
    spaces = spaces_new(binaries_new(&(struct binaries_options){.live = true}));
    mappings_visit(getpid(), add_code, NULL);
    unwinders[0] =
        unwinder_new(&(struct unwinder_options){ARCH_X86_64, true, .read_memory = read_stack});
    unwinders[1] =
        unwinder_new(&(struct unwinder_options){ARCH_ARM64, true, .read_memory = read_stack});
}

static uint64_t expand(uint32_t word)
{
    const struct new_mapping *mapping = &code.at[(word >> 2 & 63) % code.len];
    switch (word & 3) {
    case 0:
        return (uint64_t)(int32_t)word >> 2;
    case 1:
        return STACK_START + (word >> 8 & 0xfff8);
    default:
        return mapping->start + (word >> 8) % mapping->size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct stack stack;
    if (!spaces)
        set_up();
    struct cursor input = cursor_over(data, size);
    uint8_t choices = take_u8(&input), copied_share = take_u8(&input);
    enum arch arch = choices & 1 ? ARCH_ARM64 : ARCH_X86_64;
    uint64_t mask = registers_sample_mask(arch);
    size_t count = 0;
    while (count < REGISTERS_MAX || (count < COUNT_OF(words) && input.left))
        words[count++] = expand(take_u32(&input));
    if (!(choices & 2))
        words[arch == ARCH_ARM64 ? 31 : 7] = STACK_START;
    stack_size = (count - REGISTERS_MAX) * sizeof *words;

    size_t copied = stack_size * copied_share / UINT8_MAX;
    void *copy = bytes_copy(stack_words, copied); /* of just that size, for the sanitizer */
    struct stack_sample sample = {PID,    PERF_SAMPLE_REGS_ABI_64, mask, words, copy,
                                  copied, .asked = stack_size};
    unwind(unwinders[choices & 1], spaces_of(spaces, PID), &sample, &stack);
    free(copy);
    if (stack.certain > stack.count || stack.count > STACK_FRAMES_MAX ||
        !stack_end_text(stack.end) || (stack.certain < stack.count && stack.end != STACK_WHOLE))
        abort();
    return 0;
}

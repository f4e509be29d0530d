/* The unwinder on made-up stacks: expressions, the reasons why a stack ends, and completion. */
#include <dwarf.h>
#include <linux/perf_event.h>

#include "testing.h"
#include "unwind/expression.h"
#include "unwind/unwind.h"

enum { PID = 7, CODE = 0x400000, WORDS = 2 * STACK_FRAMES_MAX + 100 };
#define STACK UINT64_C(0x7ff000000000)

static struct binaries *binaries;
static struct spaces *spaces;
static uint64_t memory[WORDS];
static struct stack stack;

static bool evaluate(const struct operation *operations, uint64_t *result)
{
    struct registers registers = {.pc = 0x102b, .value = {[7] = STACK}, .known = 1 << 7};
    const uint64_t words[] = {0x1122334455667788};
    struct stack_memory copy = {STACK, (const uint8_t *)words, sizeof words, 0};
    return expression_evaluate(
        operations, &(struct expression_input){&registers, &copy, 100, register_roles(ARCH_X86_64)},
        result);
}

/* clang-format off */
#define OP(name) {DW_OP_##name, 0, 0}
#define OP_WITH(name, operand) {DW_OP_##name, (uint64_t)(operand), 0}
#define OPERATIONS(...) (const struct operation[]){__VA_ARGS__, {OPERATION_END, 0, 0}}
/* clang-format on */

static void assert_gives(uint64_t expected, const struct operation *operations)
{
    uint64_t result;
    assert_true(evaluate(operations, &result));
    assert_int_equal(result, expected);
}

TEST(expressions_compute)
{
    /* What GNU ld writes for a PLT, here after a stub's push. */
    assert_gives(STACK + 16, OPERATIONS(OP_WITH(breg7, 8), OP(breg16), OP(lit15), OP(and),
                                        OP(lit11), OP(ge), OP(lit3), OP(shl), OP(plus)));
    assert_gives(0x7788, OPERATIONS(OP(breg7), OP_WITH(deref_size, 2)));
    assert_gives(-25, OPERATIONS(OP(call_frame_cfa), OP_WITH(consts, -4), OP(div)));
    assert_gives(-1, OPERATIONS(OP(lit1), OP(lit2), OP(lit7), OP(rot), OP(minus)));
    assert_gives(5, OPERATIONS(OP(lit5), OP(dup), OP_WITH(bra, 2), OP(lit9)));
}

TEST(bad_expressions_fail)
{
    uint64_t result;
    assert_false(evaluate(OPERATIONS(OP(plus)), &result));
    assert_false(evaluate(OPERATIONS(OP(breg3)), &result));
    assert_false(evaluate(OPERATIONS(OP_WITH(breg7, 1), OP(deref)), &result));
    assert_false(evaluate(OPERATIONS(OP(lit1), OP(lit0), OP(mod)), &result));
    assert_false(evaluate(OPERATIONS(OP(lit1), OP_WITH(skip, -1)), &result));
    assert_false(evaluate(OPERATIONS(OP(skip)), &result));
}

/* Generated code with frame pointers: frame i returns to CODE + 100 + i. */
static void make_frames(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memory[2 * i] = i + 1 < count ? STACK + 16 * (i + 1) : 0;
        memory[2 * i + 1] = CODE + 100 + i;
    }
}

static size_t read_memory(uint32_t tid UNUSED, uint64_t address, void *bytes, size_t size)
{
    if (address - STACK >= sizeof memory)
        return 0;
    size = MIN(size, STACK + sizeof memory - address);
    memcpy(bytes, (const char *)memory + (address - STACK), size);
    return size;
}

static struct unwinder *unwinder;

static void start(bool complete, memory_reader *reader)
{
    unwinder_free(unwinder);
    unwinder =
        unwinder_new(&(struct unwinder_options){ARCH_X86_64, complete, .read_memory = reader});
}

/* Unwinds a sample taken in frame `first`, of which so many frames were copied. */
static enum stack_end end_of(const uint64_t *words, size_t first, size_t copied, size_t asked)
{
    uint64_t registers[] = {STACK + 16 * first, STACK + 16 * first, CODE}; /* bp, sp and ip */
    struct stack_sample sample = {
        PID,         PERF_SAMPLE_REGS_ABI_64, 0x1c0, registers, words + 2 * first,
        16 * copied, .asked = 16 * asked};
    unwind(unwinder, spaces_of(spaces, PID), &sample, &stack);
    return stack.end;
}

TEST(every_stack_ends_with_its_reason)
{
    start(false, NULL);
    make_frames(10);
    assert_int_equal(end_of(memory, 0, 10, 20), STACK_WHOLE);
    assert_int_equal(stack.count, 11);
    assert_int_equal(stack.frames[10], CODE + 109);
    assert_int_equal(end_of(memory, 0, 4, 4), STACK_COPY_TOO_SMALL);
    assert_int_equal(stack.count, 5);
    assert_int_equal(end_of(memory, 0, 4, 20), STACK_UNTOUCHED_PAGE);
    memory[5] = 12345;
    assert_int_equal(end_of(memory, 0, 10, 20), STACK_NO_RULE);
    assert_int_equal(stack.count, 3);
    memory[0] = STACK;
    assert_int_equal(end_of(memory, 0, 10, 20), STACK_NO_RULE);
    make_frames(WORDS / 2);
    assert_int_equal(end_of(memory, 0, WORDS / 2, WORDS), STACK_TOO_DEEP);
    assert_int_equal(stack.count, STACK_FRAMES_MAX);
    unwind(unwinder, spaces_of(spaces, PID), &(struct stack_sample){.abi = PERF_SAMPLE_REGS_ABI_32},
           &stack);
    assert_int_equal(stack.end, STACK_NO_REGISTERS);
}

TEST(other_samples_complete_a_stack_until_a_frame_has_two_callers)
{
    start(true, NULL);
    make_frames(10);
    assert_int_equal(end_of(memory, 0, 7, 7), STACK_COPY_TOO_SMALL);
    assert_int_equal(end_of(memory, 3, 7, 7), STACK_WHOLE);
    assert_int_equal(end_of(memory, 0, 7, 7), STACK_WHOLE);
    assert_int_equal(stack.certain, 8);
    assert_int_equal(stack.count, 11);
    assert_int_equal(stack.frames[10], CODE + 109);
    memory[2 * 8 + 1] = CODE + 1;
    assert_int_equal(end_of(memory, 3, 7, 7), STACK_WHOLE);
    assert_int_equal(end_of(memory, 0, 7, 7), STACK_COPY_TOO_SMALL);
    assert_int_equal(stack.count, 8);
}

TEST(the_process_completes_a_stack_only_while_it_is_in_that_call)
{
    uint64_t copy[8];
    start(true, read_memory);
    make_frames(10);
    memcpy(copy, memory, sizeof copy);
    assert_int_equal(end_of(copy, 0, 4, 4), STACK_WHOLE);
    assert_int_equal(stack.certain, 5);
    assert_int_equal(stack.count, 11);
    memory[7] = CODE + 1;
    assert_int_equal(end_of(copy, 0, 4, 4), STACK_COPY_TOO_SMALL);
    assert_int_equal(stack.count, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(bad_expressions_fail),
        cmocka_unit_test(every_stack_ends_with_its_reason),
        cmocka_unit_test(other_samples_complete_a_stack_until_a_frame_has_two_callers),
        cmocka_unit_test(the_process_completes_a_stack_only_while_it_is_in_that_call),
    };
    binaries = binaries_new(&(struct binaries_options){0});
    spaces = spaces_new(binaries);
    spaces_map(spaces, &(struct new_mapping){PID, CODE, 1 << 20, .path = "//anon"});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unwinder_free(unwinder);
    spaces_free(spaces);
    binaries_free(binaries);
    return failures;
}

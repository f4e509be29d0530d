/* Steps a program through every instruction, notes each call and return as it happens, and checks
 * at each step that the unwinder finds just those calls, as libdw's does. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "stacks/tracee.h"
#include "testing.h"

#define WORKLOADS BUILD_DIR "/tests/workloads/"

#ifdef __x86_64__
static const bool on_x86_64 = true;
#else
static const bool on_x86_64 = false;
#endif

struct call {
    uint64_t return_address, sp; /* as they will be after the return */
    bool by_signal;
};

struct stepper {
    struct tracee tracee;
    struct unwinder *unwinder;
    struct snapshot now;
    struct stack stack, libdw_stack;
    struct call calls[256]; /* outermost first */
    size_t depth;
    size_t steps, inferred, libdw_agreed;
    bool passed; /* through a function of the expected name */
};

struct stepping {
    const char *command[6];
    const char *passes;  /* the end of the name of a function or binary that it must run */
    bool inferred;       /* some stacks need the process's memory */
    bool frame_pointers; /* so a function's caller may be missed while it makes its frame */
    bool unknown_to_libdw;
    bool simple;       /* no signal and no lazy binding, neither of which libdw can pass on arm64 */
    size_t skipped;    /* steps between two checks */
    size_t most_steps; /* or 0 to step until it ends */
};

static inline bool asks_libdw(const struct stepping *how)
{
    return (on_x86_64 || how->simple) && !how->unknown_to_libdw;
}

static inline const char *name_at(struct stepper *stepper, uint64_t address)
{
    struct place place = space_locate(tracee_space(&stepper->tracee), address);
    struct function function;
    return place.binary && binary_function(place.binary, place.offset, &function) ? function.name
                                                                                  : "?";
}

static inline uint64_t link_of(const struct snapshot *now, uint64_t *sp_after)
{
    *sp_after = snapshot_sp(now) + (on_x86_64 ? 8 : 0);
    uint64_t top;
    memcpy(&top, now->bytes, sizeof top);
    return on_x86_64 ? top : now->registers.value[30];
}

static inline void note_calls(struct stepper *stepper, uint64_t old_pc, uint64_t old_sp,
                              bool signalled)
{
    uint64_t pc = stepper->now.registers.pc, sp, link = link_of(&stepper->now, &sp);
    const struct call *last = &stepper->calls[stepper->depth - 1];
    assert_in_range(stepper->depth, 1, COUNT_OF(stepper->calls) - 2);
    if (signalled)
        stepper->calls[stepper->depth++] = (struct call){old_pc, old_sp, true};
    if (signalled || (sp == old_sp && link - old_pc - 1 < (on_x86_64 ? 8 : 4) && pc != link))
        stepper->calls[stepper->depth++] = (struct call){link, sp, signalled};
    else if (pc == last->return_address && snapshot_sp(&stepper->now) >= last->sp)
        stepper->depth--;
}

static inline bool has_calls(const struct stepper *stepper, size_t depth)
{
    if (stepper->stack.end != STACK_WHOLE || stepper->stack.count != depth + 1)
        return false;
    for (size_t i = 0; i < depth; i++)
        if (stepper->stack.frames[depth - i] !=
            stepper->calls[i].return_address + stepper->calls[i].by_signal)
            return false;
    return true;
}

static inline void fail_at_step(struct stepper *stepper)
{
    for (size_t i = 0; i < stepper->stack.count; i++)
        print_error("found %#lx %s\n", stepper->stack.frames[i],
                    name_at(stepper, stepper->stack.frames[i] - (i > 0)));
    for (size_t i = stepper->depth; i--;)
        print_error("called %#lx %s\n", stepper->calls[i].return_address,
                    name_at(stepper, stepper->calls[i].return_address - 1));
    fail_msg("step %zu: %s", stepper->steps, stack_end_text(stepper->stack.end));
}

static inline void check_step(struct stepper *stepper, const struct stepping *how)
{
    const struct space *space = tracee_space(&stepper->tracee);
    struct stack *stack = &stepper->stack, *libdw = &stepper->libdw_stack;
    unwind(stepper->unwinder, space, &stepper->now.sample, stack);
    struct binary *binary = space_locate(space, stack->frames[0]).binary;
    bool excused = how->frame_pointers && has_calls(stepper, stepper->depth - 1);
    if (!has_calls(stepper, stepper->depth) && !excused)
        fail_at_step(stepper);
    stepper->inferred +=
        stack->certain < stack->count && !how->frame_pointers && !how->unknown_to_libdw;
    if (asks_libdw(how)) {
        libdw_unwind(&stepper->tracee, &stepper->now, libdw);
        stepper->libdw_agreed +=
            libdw->count == stack->certain &&
            memcmp(libdw->frames, stack->frames, libdw->count * sizeof *libdw->frames) == 0;
    }
    stepper->passed |= text_ends_with(name_at(stepper, stack->frames[0]), how->passes) ||
                       text_equal(binary_name(binary), how->passes);
}

/* The calls made before the stepping began are checked by name. */
static inline void take_first_calls(struct stepper *stepper)
{
    const struct stack *stack = &stepper->stack;
    unwind(stepper->unwinder, tracee_space(&stepper->tracee), &stepper->now.sample,
           &stepper->stack);
    assert_int_equal(stack->end, STACK_WHOLE);
    assert_in_range(stack->count, 5, 9);
    assert_string_equal(name_at(stepper, stack->frames[stack->count - 1] - 1), "_start");
    assert_string_equal(name_at(stepper, stack->frames[stack->count - 4] - 1), "main");
    for (size_t i = stack->count - 1; i > 0; i--)
        stepper->calls[stepper->depth++] = (struct call){.return_address = stack->frames[i]};
}

static inline bool at_system_call(const struct stepper *stepper)
{
    uint32_t code = 0;
    process_memory_read((uint32_t)stepper->tracee.pid, stepper->now.registers.pc, &code,
                        sizeof code);
    return on_x86_64 ? (uint16_t)code == 0x050f : code == 0xd4000001;
}

static inline void step_through(struct stepping how)
{
    static struct stepper stepper;
    struct tracee *tracee = &stepper.tracee;
    memset(&stepper, 0, sizeof stepper);
    if (access(how.command[0], X_OK) != 0)
        skip_because("this toolchain cannot build the program");
    /* Binding a symbol takes a thousand steps, which are slow under emulation. */
    setenv("LD_BIND_NOW", text_ends_with(how.passes, "@plt") ? "" : "1", true);
    if (!tracee_start(tracee, how.command))
        skip_because("ptrace is not allowed here");
    stepper.unwinder = unwinder_new(
        &(struct unwinder_options){ARCH_HOST, true, .read_memory = process_memory_read});
    assert_int_equal(tracee_resume(tracee, PTRACE_CONT, 0), SIGSTOP);
    tracee_read_mappings(tracee);
    tracee_snapshot(tracee, &stepper.now, COPY_MAX);
    take_first_calls(&stepper);
    for (int stop = SIGTRAP; !how.most_steps || stepper.steps < how.most_steps; stepper.steps++) {
        uint64_t pc = stepper.now.registers.pc, sp = snapshot_sp(&stepper.now);
        bool signalled = stop == SIGUSR1, may_map = at_system_call(&stepper);
        stop = tracee_resume(tracee, PTRACE_SINGLESTEP, signalled ? SIGUSR1 : 0);
        if (!stop)
            break;
        assert_true(stop == SIGTRAP || stop == SIGUSR1);
        if (may_map)
            tracee_read_mappings(tracee);
        bool checks = stepper.steps % (how.skipped + 1) == 0;
        tracee_snapshot(tracee, &stepper.now, checks ? COPY_MAX : sizeof(uint64_t));
        note_calls(&stepper, pc, sp, signalled);
        if (checks)
            check_step(&stepper, &how);
    }
    unwinder_free(stepper.unwinder);
    tracee_free(tracee);
    assert_true(stepper.passed);
    assert_int_equal(stepper.inferred > 0, how.inferred);
    /* libdw loses its way in epilogues, whose rows name slots below the copy, and without rows. */
    if (asks_libdw(&how))
        assert_true(stepper.libdw_agreed >= stepper.steps / (how.skipped + 1) * 9 / 10);
}

#define STEPPING_TEST(name, ...)                      \
    TEST(name)                                        \
    {                                                 \
        step_through((struct stepping){__VA_ARGS__}); \
    }

/* clang-format off */
#define COMMAND(program, name, ...) .command = {WORKLOADS program, name, "0", __VA_ARGS__}

STEPPING_TEST(lazy_binding_prologues_and_epilogues, COMMAND("chains", "plain"),
              .passes = "strtol@plt")
STEPPING_TEST(static_program, COMMAND("chains_static", "plain"), .passes = "inner", .simple = true)
STEPPING_TEST(static_signal_handler, COMMAND("chains_static", "signal"), .passes = "handler")
STEPPING_TEST(linked_by_lld, COMMAND("chains_lld", "plain"), .passes = "strtol@plt")
STEPPING_TEST(linked_by_gold, COMMAND("chains_gold", "plain"), .passes = "strtol@plt")
STEPPING_TEST(protected_branches, COMMAND("chains_protected", "signal"),
              .passes = "sigaction@plt")
STEPPING_TEST(only_debug_frame, COMMAND("chains_debug_frame", "plain"), .passes = "inner")
STEPPING_TEST(only_frame_pointers, COMMAND("chains_frame_pointer", "plain"), .passes = "inner",
              .frame_pointers = true, .unknown_to_libdw = true)
STEPPING_TEST(neither_rules_nor_frame_pointers, COMMAND("chains_no_rules", "noreturn"),
              .passes = "never_returns", .unknown_to_libdw = true)
STEPPING_TEST(generated_code, COMMAND("chains", "jit"), .passes = "spin", .frame_pointers = true)
/* The vDSO starts again whenever the kernel's clock has ticked, which slow steps may never beat. */
STEPPING_TEST(vdso, COMMAND("chains", "vdso"), .passes = "[vdso]", .most_steps = 10000)
STEPPING_TEST(signal_handler, COMMAND("chains", "signal"),
              .passes = "handler")
STEPPING_TEST(alternate_stack, COMMAND("chains", "altstack"),
              .passes = "handler", .inferred = true)
STEPPING_TEST(call_that_never_returns, COMMAND("chains", "noreturn"), .passes = "never_returns")
STEPPING_TEST(recursion_deeper_than_any_copy, COMMAND("chains", "deep"),
              .passes = "recurse", .inferred = true, .skipped = 36)
STEPPING_TEST(libraries_at_one_address,
              COMMAND("chains", "dlopen", WORKLOADS "plugin_200.so", WORKLOADS "plugin_400.so"),
              .passes = "frame_of_400", .skipped = 4)
/* clang-format on */

static inline int run_stepping_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lazy_binding_prologues_and_epilogues),
        cmocka_unit_test(static_program),
        cmocka_unit_test(static_signal_handler),
        cmocka_unit_test(linked_by_lld),
        cmocka_unit_test(linked_by_gold),
        cmocka_unit_test(protected_branches),
        cmocka_unit_test(only_debug_frame),
        cmocka_unit_test(only_frame_pointers),
        cmocka_unit_test(neither_rules_nor_frame_pointers),
        cmocka_unit_test(generated_code),
        cmocka_unit_test(vdso),
        cmocka_unit_test(signal_handler),
        cmocka_unit_test(alternate_stack),
        cmocka_unit_test(call_that_never_returns),
        cmocka_unit_test(recursion_deeper_than_any_copy),
        cmocka_unit_test(libraries_at_one_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

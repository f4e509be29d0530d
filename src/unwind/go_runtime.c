#include "unwind/go_runtime.h"

#include "base/text.h"
#include "symbol/go_file.h"

static const struct {
    const char *name;
    enum rule_kind kind;
} SPECIAL[] = {
    {"runtime.goexit", RULE_OUTERMOST}, /* a goroutine's */
    {"runtime.rt0_go", RULE_OUTERMOST},
    {"runtime.mstart", RULE_OUTERMOST},
    {"runtime.clone", RULE_CLONE},
    /* The scheduler's. The goroutine that they have left may move, or run on another thread. */
    {"runtime.mcall", RULE_OUTERMOST},
    {"runtime.morestack", RULE_OUTERMOST},
    {"runtime.gogo", RULE_OUTERMOST},
    {"gogo", RULE_OUTERMOST},
    {"runtime.systemstack", RULE_STACK_SWITCH},
    {"runtime.asmcgocall", RULE_STACK_SWITCH},
    /* These three call the vDSO on the thread's stack. */
    {"runtime.nanotime1", RULE_STACK_SWITCH},
    {"runtime.walltime", RULE_STACK_SWITCH},
    {"time.now", RULE_STACK_SWITCH},
    /* These return to where the goroutine was stopped, which follows no call. */
    {"runtime.asyncPreempt", RULE_SIGNAL},
    {"runtime.sigpanic", RULE_SIGNAL},
    {"runtime.cgocallback", RULE_SIGNAL},
};

/* The symbols of functions in assembly have a suffix from Go 1.17 on. */
static bool is_called(const char *symbol, const char *name)
{
    if (!text_starts_with(symbol, name))
        return false;
    const char *suffix = symbol + strlen(name);
    return !*suffix || text_equal(suffix, ".abi0");
}

static enum rule_kind kind_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SPECIAL); i++)
        if (is_called(name, SPECIAL[i].name))
            return SPECIAL[i].kind;
    return RULE_CALL;
}

/* The four bytes at an offset, the first the lowest. */
static uint32_t code_at(const struct elf_file *file, uint64_t offset)
{
    struct cursor c = cursor_over(file->bytes, file->size);
    take_bytes(&c, offset);
    return take_u32(&c);
}

/* The length of an instruction with this opcode between rbp and the stack, or 0. */
static unsigned x86_64_rbp_and_stack(uint32_t code, uint32_t opcode)
{
    if ((code & 0xff3fffff) != (0x242c0048 | opcode << 8))
        return 0;
    static const uint8_t lengths[] = {4, 5, 8, 0};
    return lengths[code >> 22 & 3];
}

/* Whether the frame is there, but the frame pointer is the caller's: not yet set, or restored. */
static bool is_at_edge(enum arch arch, const struct elf_file *file, uint64_t offset)
{
    uint32_t next = code_at(file, offset);
    if (arch == ARCH_ARM64) {
        uint32_t last = code_at(file, offset - 4);
        return next == 0xf81f83fd || /* stur x29, [sp, #-8] */
               next == 0xd10023fd || /* sub x29, sp, #8 */
               last == 0xa97ffbfd || /* ldp x29, x30, [sp, #-8] */
               last == 0xf85f83fd;   /* ldur x29, [sp, #-8] */
    }
    enum { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, MOV_RSP_TO_RBP = 0xe58948 };
    for (unsigned length = 4; length <= 8; length++)
        if (x86_64_rbp_and_stack(code_at(file, offset - length), LOAD) == length)
            return true;
    return x86_64_rbp_and_stack(next, STORE) || x86_64_rbp_and_stack(next, LEA) ||
           (next & 0xffffff) == MOV_RSP_TO_RBP;
}

/* The link register is saved at the bottom of the frame, and the frame pointer just below. A call
 * that the runtime injects first pushes the link register that it is about to overwrite. */
static void describe_arm64_frame(struct rule *rule, int size, bool has_record, bool is_injected)
{
    const struct register_roles *roles = register_roles(ARCH_ARM64);
    rule->offset = size + (is_injected ? 16 : 0);
    if (is_injected)
        rule_save(rule, roles->return_address, -16);
    if (size)
        rule_save(rule, RETURN_ADDRESS, -rule->offset);
    else
        rule_return_in(rule, roles->return_address);
    if (has_record)
        rule_save(rule, roles->fp, -rule->offset - 8);
}

bool go_rule(struct rule *rule, enum arch arch, struct elf_file *file, uint64_t offset, bool exact)
{
    struct go_function function;
    uint64_t address;
    if (arch == ARCH_I386 || !elf_file_go_function(file, offset, &address, &function) ||
        function.frame_size > SAVED_OFFSET_MAX - 32)
        return false;
    int size = (int)function.frame_size;
    bool has_record = size && !(exact && is_at_edge(arch, file, offset));
    rule->kind = kind_by_name(function.name);
    if (rule->kind == RULE_CALL && function.writes_stack_pointer)
        rule->kind = RULE_STACK_SWITCH;
    if (rule->kind == RULE_STACK_SWITCH && function.ever_has_frame && !has_record)
        rule->kind = RULE_CALL; /* on its way in or out */

    const struct register_roles *roles = register_roles(arch);
    rule->base = roles->sp;
    rule->kept = has_record ? 0 : 1U << roles->fp; /* Go's calls preserve nothing else */
    if (arch == ARCH_ARM64) {
        bool is_injected =
            rule->kind == RULE_SIGNAL && !is_called(function.name, "runtime.cgocallback");
        describe_arm64_frame(rule, size, has_record, is_injected);
        return true;
    }
    rule->offset = size + 8;
    rule_save(rule, RETURN_ADDRESS, -8);
    if (has_record)
        rule_save(rule, roles->fp, -16);
    return true;
}

void mend_go_rule(struct rule *rule, struct binary *binary, uint64_t offset)
{
    struct function function;
    if (!binary_function(binary, offset, &function))
        return;
    enum rule_kind kind = kind_by_name(function.name);
    if (kind == RULE_OUTERMOST || kind == RULE_STACK_SWITCH)
        rule->kind = kind;
    else if (is_called(function.name, "runtime.cgocallback"))
        rule->kind = RULE_STACK_SWITCH;
}

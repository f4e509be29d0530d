/* A function's instructions, with the names of their targets and their places in the source. */
#include <elf.h>
#include <inttypes.h>

#include "annotate/steps.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/machine_code.h"
#include "symbol/symbolize.h"

enum { FUNCTION_SIZE_MAX = 16 << 20 };

static const char *keep_name(struct annotator *annotator, const char *symbol)
{
    char *name = demangle(symbol, annotator->request->style);
    name[unversioned_length(name)] = '\0';
    return annotator_take(annotator, name);
}

/* "solve", "solve+0x1a" or NULL. */
static const char *name_address(struct annotator *annotator, struct binary *binary,
                                uint64_t address)
{
    uint64_t offset;
    struct function function;
    if (!binary_linked_offset(binary, address, &offset) ||
        !binary_function(binary, offset, &function))
        return NULL;
    const char *name = keep_name(annotator, function.name);
    return offset == function.start
               ? name
               : annotator_take(annotator,
                                text_format("%s+0x%" PRIx64, name, offset - function.start));
}

static const char *name_target(struct annotator *annotator, struct binary *binary,
                               const struct decoded_instruction *decoded)
{
    if (decoded->target)
        return name_address(annotator, binary, decoded->target);
    const char *symbol = decoded->operand && decoded->flow != FLOW_NEXT
                             ? binary_slot_symbol(binary, decoded->operand)
                             : NULL;
    return symbol ? keep_name(annotator, symbol) : NULL;
}

/* The code after such a call is another path's, and to follow it would find loops that are none. */
static bool never_returns(const char *name)
{
    static const char *const names[] = {
        "abort",       "exit",          "_exit",          "__assert_fail", "__stack_chk_fail",
        "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "longjmp"};
    static const char *const starts[] = {
        "std::__throw_",   "core::panicking::", "runtime.panic",
        "runtime.gopanic", "runtime.throw",     "runtime.morestack"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && text_starts_with(name, names[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return false;
}

static void add_instruction(struct annotator *annotator, struct annotation *annotation,
                            struct binary *binary, const struct decoded_instruction *decoded,
                            uint64_t address, bool jumps_within)
{
    const char *name = jumps_within ? NULL : name_target(annotator, binary, decoded);
    char *text = text_copy(decoded->text);
    if (decoded->operand)
        text_append(&text, "  ", "# 0x%" PRIx64, decoded->operand);
    if (name)
        text_append(&text, " ", "<%s>", name);
    VEC_PUSH(&annotation->instructions,
             {.address = address,
              .text = annotator_take(annotator, text),
              .target_name = name,
              .flow = name && decoded->flow == FLOW_CALL && never_returns(name) ? FLOW_END
                                                                                : decoded->flow,
              .cost = decoded->cost,
              .is_indirect = decoded->flow == FLOW_JUMP && !decoded->target && !decoded->operand,
              .target = jumps_within ? (uint32_t)(decoded->target -
                                                  (annotation->instructions.len
                                                       ? annotation->instructions.at->address
                                                       : address))
                                     : PROFILE_NONE});
}

/* A sample within what was taken for an instruction shows that it is data, and where the code goes
 * on. Returns how many bytes come before that; or 0. */
static size_t find_data(const struct machine_code *code, size_t at,
                        const struct decoded_instruction *decoded, const struct map *sampled)
{
    /* Code may jump over a lock prefix, and a caller's place is given by the call's last byte. */
    if (code->machine == EM_AARCH64 || decoded->cost == COST_ATOMIC || decoded->flow == FLOW_CALL ||
        text_starts_with(decoded->text, "fwait"))
        return 0;
    if (!at && !code->bytes[0]) /* a signal's trampoline claims a byte of the padding before it */
        return 1;
    for (size_t size = 1; size < decoded->size; size++)
        if (map_find(sampled, code->address + at + size))
            return size;
    return 0;
}

const char *annotate_code(struct annotator *annotator, struct annotation *annotation,
                          struct binary *binary, struct function function,
                          const struct map *sampled)
{
    struct machine_code code;
    const char *cause = binary_code(binary, function.start, function.end, &code);
    if (cause)
        return cause;
    if (code.size > FUNCTION_SIZE_MAX)
        return "it is larger than 16 MB";
    struct disassembler *decoder =
        disassembler_open(code.machine, annotator->request->syntax, &cause);
    if (!decoder)
        return cause;
    struct decoded_instruction decoded;
    for (size_t at = 0; at < code.size; at += decoded.size) {
        decoder->decode(decoder, code.bytes + at, code.size - at, code.address + at, &decoded);
        size_t data = find_data(&code, at, &decoded, sampled);
        if (data)
            decoder->decode(decoder, code.bytes + at, data, code.address + at, &decoded);
        add_instruction(annotator, annotation, binary, &decoded, code.address + at,
                        decoded.target && decoded.flow != FLOW_CALL &&
                            decoded.target - code.address < code.size);
    }
    decoder->close(decoder);
    /* Until here, a target was a distance from the start. */
    VEC_EACH(instruction, &annotation->instructions)
        if (instruction->target != PROFILE_NONE)
            instruction->target = annotation_find(annotation, code.address + instruction->target);
    return NULL;
}

uint32_t annotation_find(const struct annotation *annotation, uint64_t address)
{
    size_t low = 0;
    for (size_t high = annotation->instructions.len; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(annotation->instructions.at[middle].address <= address ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

void annotate_origins(struct annotator *annotator, struct annotation *annotation,
                      struct binary *binary)
{
    struct symbolize_options options = {!annotator->request->hides_inlines, .lines = true};
    struct interner known = {0};
    struct symbolized code;
    VEC_EACH(instruction, &annotation->instructions) {
        uint64_t offset;
        if (!binary_linked_offset(binary, instruction->address, &offset))
            continue;
        symbolize(binary, offset, options, &code);
        for (size_t i = code.frames[0].file || code.depth > 1 ? code.depth : 0; i--;) {
            const struct source_frame *frame = &code.frames[i];
            uint32_t caller = instruction->origin;
            const char *file = frame->file ? annotator_keep(annotator, frame->file) : NULL;
            uint64_t identity[] = {(uintptr_t)frame->function, (uintptr_t)file, frame->line,
                                   caller};
            instruction->origin = intern_bytes(&known, identity, sizeof identity);
            if (instruction->origin == annotation->origins.len)
                VEC_PUSH(&annotation->origins,
                         {keep_name(annotator, frame->function ?: UNKNOWN_NAME), file, frame->line,
                          caller});
        }
    }
    interner_free(&known);
}

/* Machine code, with the loops and the causes in it. The first byte chooses the machine. */
#include <elf.h>

#include "annotate/steps.h"
#include "fuzz.h"
#include "support/memory.h"

enum { START = 0x1000 };

static void check_loops(const struct annotation *annotation)
{
    uint64_t within = 0;
    VEC_EACH(instruction, &annotation->instructions)
        within += instruction->loop == PROFILE_NONE ? 0 : instruction->weights->samples;
    VEC_EACH(loop, &annotation->loops) {
        if (loop->first > loop->last || loop->size > loop->last - loop->first + 1)
            abort();
        within -= loop->parent == PROFILE_NONE ? loop->weights->samples : 0;
    }
    if (within)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned machines[] = {EM_X86_64, EM_AARCH64, EM_386};
    if (size < 2)
        return 0;
    const char *cause;
    struct disassembler *decoder = must_have(
        disassembler_open(machines[*data % 3], (enum assembly_syntax)(*data / 3 % 2), &cause));
    struct annotations all = {0};
    VEC_PUSH(&all.list, {.weights = allocate(size, sizeof(struct weight))});
    struct annotation *annotation = all.list.at;
    struct annotator annotator = {.request = &(struct annotate_request){0}, .all = &all};
    struct decoded_instruction decoded;
    for (size_t at = 1; at < size; at += decoded.size) {
        decoder->decode(decoder, data + at, size - at, START + at, &decoded);
        if (!decoded.size || decoded.size > size - at || !*decoded.text)
            abort();
        annotation->weights[at].samples = data[at];
        weight_add(annotation->weights, annotation->weights[at]);
        VEC_PUSH(&annotation->instructions,
                 {START + at, annotator_keep(&annotator, decoded.text), .flow = decoded.flow,
                  .cost = decoded.cost, .is_indirect = decoded.flow == FLOW_JUMP && !decoded.target,
                  .weights = &annotation->weights[at], .origin = PROFILE_NONE,
                  .target = decoded.target ? (uint32_t)decoded.target : PROFILE_NONE});
    }
    decoder->close(decoder);
    VEC_EACH(instruction, &annotation->instructions)
        if (instruction->target != PROFILE_NONE)
            instruction->target = annotation_find(annotation, instruction->target);
    annotate_loops(annotation, 1);
    annotate_causes(annotation, 0);
    annotate_lines(&annotator, annotation);
    check_loops(annotation);
    annotations_free(&all);
    return 0;
}

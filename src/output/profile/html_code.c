#include "output/profile/html_code.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/profile/html_text.h"
#include "symbol/image.h"

/* web/code.js and the manual tell the reader these. */
#define HOT_PERCENT 1.0
enum { HOT_FUNCTIONS_MAX = 50 }; /* for each event */

static json_t *json_index(uint32_t index)
{
    return index == PROFILE_NONE ? NULL : json_integer(index);
}

/* Frees the text. */
static json_t *json_taken(char *text)
{
    json_t *string = json_printable(text);
    free(text);
    return string;
}

static json_t *json_instruction(const struct annotated_instruction *instruction)
{
    const char *cost = instruction_cost_name(instruction->cost);
    return json_pack(
        "{so sb so* so* ss*}", "address", json_taken(text_format("%" PRIx64, instruction->address)),
        "hot", instruction->is_hot, "loop", json_index(instruction->loop), "cause",
        json_index(instruction->cause), "cost", instruction->caused.samples ? cost : NULL);
}

static json_t *json_loop(const struct annotated_loop *loop)
{
    return json_pack("{so*}", "parent", json_index(loop->parent));
}

/* The name of an inlined function is shortened, as elsewhere on the page. */
static json_t *json_words(const struct annotation *annotation, const struct annotation_line *line)
{
    const char *name =
        line->kind == LINE_INLINED ? annotation->origins.at[line->index].function : NULL;
    if (!name || !text_starts_with(line->text, name))
        return json_printable(line->text);
    char *brief = name_shorten(name, SHORT_NAME_BYTES);
    json_t *words = json_taken(text_format("%s%s", brief, line->text + strlen(name)));
    free(brief);
    return words;
}

static json_t *json_line(const struct annotation *annotation, const struct annotation_line *line)
{
    static const char *const kinds[] = {[LINE_INSTRUCTION] = "instruction",
                                        [LINE_SOURCE] = "source",
                                        [LINE_INLINED] = "inlined",
                                        [LINE_LOOP] = "loop"};
    const struct code_origin *origin =
        line->kind == LINE_SOURCE ? &annotation->origins.at[line->index] : NULL;
    json_t *place =
        origin ? json_taken(text_format("%s:%u", path_last_part(origin->file), origin->line))
               : NULL;
    return json_pack("{ss sI sI so so so* so*}", "kind", kinds[line->kind], "instruction",
                     (json_int_t)line->instruction, "depth", (json_int_t)line->depth, "jumps",
                     json_printable(line->jumps), "text", json_words(annotation, line), "place",
                     place, "loop", line->kind == LINE_LOOP ? json_index(line->index) : NULL);
}

static json_t *json_listing(const struct annotation *annotation, uint32_t event, uint32_t first)
{
    json_t *lines = must_have(json_array());
    VEC_EACH(line, &annotation->lines)
        if (json_array_append_new(lines, json_line(annotation, line)) < 0)
            out_of_memory();
    /* clang-format off */
    return json_pack("{sI sI sI sb so* so so so}",
        "func", (json_int_t)annotation->function,
        "event", (json_int_t)event,
        "first", (json_int_t)first,
        "interpreted", annotation->is_interpreted,
        "absence", annotation->absence ? json_printable(annotation->absence) : NULL,
        "instructions", JSON_ARRAY(&annotation->instructions, json_instruction),
        "loops", JSON_ARRAY(&annotation->loops, json_loop),
        "lines", lines);
    /* clang-format on */
}

/* Returns false if an earlier listing, for another event, has its addresses. */
static bool number_addresses(struct page_code *code, const struct profile *profile,
                             const struct annotation *annotation, uint32_t first)
{
    bool is_new = false;
    for (size_t i = 0; i < profile->addresses.len; i++) {
        const struct profile_address *address = &profile->addresses.at[i];
        if (address->function != annotation->function || code->instructions[i])
            continue;
        uint32_t found = annotation_find(annotation, address->linked);
        uint64_t start = annotation->instructions.at[found].address;
        bool is_within = !annotation->absence && found + 1 < annotation->instructions.len;
        if (address->linked == start || (address->linked > start && is_within)) {
            code->instructions[i] = first + found;
            is_new = true;
        }
    }
    return is_new;
}

struct page_code page_code_make(struct profile *profile, struct annotate_request request)
{
    struct page_code code = {must_have(json_array()),
                             allocate(profile->addresses.len, sizeof *code.instructions)};
    request.percent_limit = HOT_PERCENT;
    request.limit = HOT_FUNCTIONS_MAX;
    uint32_t first = 1, events = (uint32_t)profile->events.len;
    for (uint32_t i = 0; i < events; i++, request.event = (request.event + 1) % events) {
        if (!profile->events.at[request.event].weight.samples)
            continue;
        struct annotations all;
        annotations_make(&all, profile, &request);
        VEC_EACH(annotation, &all.list) {
            if (!number_addresses(&code, profile, annotation, first))
                continue;
            if (json_array_append_new(code.listings,
                                      json_listing(annotation, request.event, first)) < 0)
                out_of_memory();
            first += (uint32_t)annotation->instructions.len;
        }
        notes_add_all(&profile->notes, &all.notes);
        annotations_free(&all);
    }
    return code;
}

void page_code_free(struct page_code *code)
{
    json_decref(code->listings);
    free(code->instructions);
}

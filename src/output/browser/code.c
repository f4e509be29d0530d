#include "output/browser/code.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/profile/report_text.h"
#include "profile/facts.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "symbol/image.h"

enum { SHARE_WIDTH = 7, INDENT_MAX = 4 };

#define SHARE_WORTH_A_STOP 0.01

struct code_writer {
    struct pager *pager;
    const struct annotation *annotation;
    uint32_t event;
    int address_width;
};

static double share_of(const struct code_writer *writer, struct weight part)
{
    return weight_share(part, writer->annotation->weights[writer->event]);
}

static void add_instruction(const struct code_writer *writer, const struct annotation_line *line)
{
    const struct annotated_instruction *instruction =
        &writer->annotation->instructions.at[line->instruction];
    struct weight self = instruction->weights[writer->event];
    double share = share_of(writer, self);
    char percent[16] = "", *text = text_copy(line->text);
    if (self.samples)
        snprintf(percent, sizeof percent, "%.2f%%", 100 * share);
    if (instruction->branches.taken)
        text_append(&text, "  ", "(taken %s)", format_count(instruction->branches.taken).text);
    if (instruction->caused.samples)
        text_append(&text, "  ", "← likely cause of %.0f%%: %s",
                    100 * share_of(writer, instruction->caused),
                    instruction_cost_name(instruction->cost));
    enum style style = instruction->caused.samples ? STYLE_YELLOW
                       : self.samples              ? share_style(share)
                                                   : STYLE_PLAIN;
    if (writer->annotation->is_interpreted)
        pager_add(writer->pager, style, "%*s  %s", SHARE_WIDTH, percent, text);
    else
        pager_add(writer->pager, style, "%*s %*" PRIx64 " %s   %s", SHARE_WIDTH, percent,
                  writer->address_width, instruction->address, line->jumps, text);
    struct pager_line *added = &writer->pager->lines.at[writer->pager->lines.len - 1];
    added->is_stop = share >= SHARE_WORTH_A_STOP || instruction->caused.samples;
    added->mark = instruction->address;
    free(text);
}

static void add_remark(const struct code_writer *writer, const struct annotation_line *line)
{
    const struct annotation *annotation = writer->annotation;
    char *text;
    enum style style;
    if (line->kind == LINE_LOOP) {
        style = line->index == annotation->hottest_loop ? STYLE_RED : STYLE_BOLD;
        text = text_format(
            "%s: %.2f%%", line->text,
            100 * share_of(writer, annotation_line_weight(annotation, line, writer->event)));
    } else if (line->kind == LINE_SOURCE) {
        const struct code_origin *origin = &annotation->origins.at[line->index];
        style = STYLE_BLUE;
        text = text_format("%s:%u  %s", path_last_part(origin->file), origin->line, line->text);
    } else {
        style = STYLE_GREEN;
        text = text_copy(line->text);
    }
    pager_add(writer->pager, style, "%*s %s %*s%s", SHARE_WIDTH + 1 + writer->address_width, "",
              line->jumps, (int)MIN(line->depth, INDENT_MAX), "", text);
    free(text);
}

static void add_annotation(struct pager *pager, const struct zoom *zoom,
                           const struct annotation *annotation, bool opens_here)
{
    const struct profile_function *function = &zoom->profile->functions.at[annotation->function];
    uint64_t last = annotation->instructions.at[annotation->instructions.len - 1].address;
    struct code_writer writer = {pager, annotation, zoom->event,
                                 snprintf(NULL, 0, "%" PRIx64, last)};
    pager_add(pager, STYLE_BOLD, "%.2f%% is in %s (%s); these are shares of that",
              100 * weight_share(annotation->weights[zoom->event], zoom->whole), function->name,
              zoom->profile->dsos.at[function->dso].name);
    VEC_EACH(line, &annotation->lines) {
        if (opens_here && line->kind == LINE_INSTRUCTION &&
            line->instruction == annotation->hottest)
            pager->scroll.chosen = pager->lines.len;
        (line->kind == LINE_INSTRUCTION ? add_instruction : add_remark)(&writer, line);
    }
    pager_add(pager, STYLE_PLAIN, "%s", "");
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool is_in_zoom(void *context, const struct profile_tally *tally)
{
    const struct zoom *zoom = context;
    uint32_t number = (uint32_t)(tally - zoom->profile->tallies.at);
    return tally->event == zoom->event &&
           (!zoom->levels.len ||
            bsearch(&number, zoom->tallies.at, zoom->tallies.len, sizeof number, by_number));
}

void code_write(struct pager *pager, const struct zoom *zoom, const char *function, const char *dso,
                struct annotate_request request, size_t columns)
{
    const struct profile *profile = zoom->profile;
    bool *chosen = allocate(profile->functions.len, sizeof *chosen);
    for (size_t i = 0; i < profile->functions.len; i++)
        chosen[i] = text_equal(profile->functions.at[i].name, function) &&
                    (!dso || text_equal(profile->dsos.at[profile->functions.at[i].dso].name, dso));
    request.functions = chosen;
    request.event = zoom->event;
    request.takes = is_in_zoom;
    request.context = (void *)zoom;

    struct annotations all;
    annotations_make(&all, profile, &request);
    VEC_EACH(note, &all.notes.list)
        pager_add_paragraph(pager, STYLE_YELLOW, note->text, columns);
    VEC_EACH(annotation, &all.list)
        add_annotation(pager, zoom, annotation, annotation == all.list.at);
    if (!all.list.len && !profile_knows(profile, FACT_ADDRESS))
        pager_add(pager, STYLE_PLAIN, "Only a perf.data tells of instructions.");
    else if (!all.list.len)
        pager_add(pager, STYLE_PLAIN, "No sample is in the own instructions of %s.", function);
    pager->has_cursor = all.list.len;
    pager->margin = SHARE_WIDTH + 1;
    annotations_free(&all);
    free(chosen);
}

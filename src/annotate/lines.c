/* Puts an annotation in the order to read it, and draws its jumps. */
#include "annotate/steps.h"
#include "support/memory.h"
#include "symbol/image.h"
#include "symbol/source.h"

enum { LANES_MAX = 6 };

/* What a character of the drawing is joined to. */
enum { JOINS_UP = 1, JOINS_DOWN = 2, JOINS_LEFT = 4, JOINS_RIGHT = 8 };

struct jump_row {
    uint8_t lanes[LANES_MAX]; /* the first is next to the instruction */
    bool is_target;
};

/* All the jumps to one instruction, which share a line. */
struct jump_bundle {
    uint32_t target, first, last;
    bool is_hot;
};

/* Lanes may run out, so those that matter go first; and the short ones, so that they nest. */
static int compare_bundles(const void *a, const void *b)
{
    const struct jump_bundle *x = a, *y = b;
    return COMPARE(y->is_hot, x->is_hot)
               ?: COMPARE(x->last - x->first, y->last - y->first) ?: COMPARE(x->target, y->target);
}

static bool is_free(const struct jump_row *rows, const struct jump_bundle *bundle, unsigned lane)
{
    for (uint32_t i = bundle->first; i <= bundle->last; i++)
        if (rows[i].lanes[lane] & (JOINS_UP | JOINS_DOWN))
            return false;
    return true;
}

/* Returns how many lanes that takes. */
static unsigned draw_bundle(struct jump_row *rows, const struct annotation *annotation,
                            const struct jump_bundle *bundle)
{
    unsigned lane = 0;
    while (lane < LANES_MAX && !is_free(rows, bundle, lane))
        lane++;
    rows[bundle->target].is_target = true;
    if (lane == LANES_MAX)
        return lane;
    for (uint32_t i = bundle->first; i <= bundle->last; i++) {
        rows[i].lanes[lane] |=
            (i > bundle->first ? JOINS_UP : 0) | (i < bundle->last ? JOINS_DOWN : 0);
        if (i != bundle->target && annotation->instructions.at[i].target != bundle->target)
            continue;
        rows[i].lanes[lane] |= JOINS_RIGHT;
        for (unsigned inner = 0; inner < lane; inner++)
            rows[i].lanes[inner] |= JOINS_LEFT | JOINS_RIGHT;
    }
    return lane + 1;
}

static struct jump_row *draw_jumps(struct annotation *annotation)
{
    const struct annotated_instruction *at = annotation->instructions.at;
    VEC(struct jump_bundle) bundles = {0};
    struct map of_target = {0};
    for (uint32_t i = 0; i < annotation->instructions.len; i++) {
        uint32_t target = at[i].target;
        if (target == PROFILE_NONE)
            continue;
        uint64_t *known = map_at(&of_target, target);
        *known = *known ?: bundles.len + 1;
        size_t number = *known - 1;
        if (number >= bundles.len)
            VEC_PUSH(&bundles, {target, MIN(i, target), target, false});
        struct jump_bundle *bundle = &bundles.at[number];
        bundle->last = MAX(i, target);
        bundle->is_hot |= at[i].is_hot && at[target].is_hot;
    }
    VEC_SORT(&bundles, compare_bundles);
    struct jump_row *rows = allocate(annotation->instructions.len, sizeof *rows);
    VEC_EACH(bundle, &bundles) {
        unsigned columns = 1 + draw_bundle(rows, annotation, bundle);
        annotation->jump_columns = MAX(annotation->jump_columns, columns);
    }
    map_free(&of_target);
    VEC_FREE(&bundles);
    return rows;
}

/* With `above`, only the lines that pass on their way down to it. */
static const char *row_text(struct annotator *annotator, const struct jump_row *row,
                            unsigned columns, bool above)
{
    static const char *const shapes[] = {" ", "│", "│", "│", "─", "┘", "┐", "┤",
                                         "─", "└", "┌", "├", "─", "┴", "┬", "┼"};
    if (!columns)
        return "";
    char text[(LANES_MAX + 1) * sizeof "─"], *end = text;
    for (unsigned lane = columns - 1; lane--;)
        end = stpcpy(end, shapes[row->lanes[lane] & (above ? JOINS_UP : 0xf)]);
    stpcpy(end, above ? " " : row->is_target ? ">" : shapes[row->lanes[0] & JOINS_RIGHT]);
    return annotator_keep(annotator, text);
}

/* The outermost first. Returns how many. */
static uint32_t list_origins(const struct annotation *annotation, uint32_t innermost,
                             uint32_t *list)
{
    uint32_t count = 0;
    for (uint32_t i = innermost; i != PROFILE_NONE; i = annotation->origins.at[i].caller)
        count++;
    for (uint32_t i = innermost, at = count; at; i = annotation->origins.at[i].caller)
        list[--at] = i;
    return count;
}

static const char *source_text(struct annotator *annotator, const struct code_origin *origin,
                               bool is_hot)
{
    const struct source_file *file = source_files_get(&annotator->sources, origin->file, NULL);
    if (!file->lines.len && is_hot)
        notes_add(&annotator->all->notes, NOTE_DETAIL, "no-source",
                  "Source files that cannot be read are shown as line numbers; --symfs names a "
                  "folder that holds them under their paths.");
    const char *text = source_file_line(file, origin->line) ?: "";
    return annotator_keep(annotator, text + strspn(text, " "));
}

/* Adds what differs from the origins that were shown last. */
static void add_source(struct annotator *annotator, struct annotation *annotation,
                       struct annotation_line line, uint32_t shown)
{
    const struct annotated_instruction *instruction =
        &annotation->instructions.at[line.instruction];
    const struct code_origin *origins = annotation->origins.at;
    uint32_t old[INLINE_DEPTH_MAX], new[INLINE_DEPTH_MAX];
    uint32_t old_count = list_origins(annotation, shown, old);
    uint32_t count = list_origins(annotation, instruction->origin, new), same = 0;
    while (same + 1 < count && same < old_count && old[same] == new[same])
        same++;
    for (line.depth = same; line.depth < count; line.depth++) {
        line.index = new[line.depth];
        const struct code_origin *origin = &origins[line.index];
        bool goes_on = line.depth == same && same < old_count &&
                       origins[old[same]].function == origin->function;
        if (line.depth && !goes_on) {
            const struct code_origin *call = &origins[origin->caller];
            line.kind = LINE_INLINED;
            line.text = annotator_take(annotator,
                                       text_format("%s, inlined at %s:%u", origin->function,
                                                   path_last_part(call->file ?: "??"), call->line));
            VEC_PUSH(&annotation->lines, line);
        }
        /* Of the calls on the way in, only the function's own is worth its text. */
        if (origin->file && origin->line && (!line.depth || line.depth + 1 == count)) {
            line.kind = LINE_SOURCE;
            line.text = source_text(annotator, origin, instruction->is_hot);
            VEC_PUSH(&annotation->lines, line);
        }
    }
}

/* "app.py:12  total += x" */
static const char *describe_line(struct annotator *annotator, const struct annotation *annotation,
                                 uint32_t number)
{
    const struct code_origin *origin =
        number == PROFILE_NONE ? NULL : &annotation->origins.at[number];
    if (!origin || !origin->file)
        return "no line is known";
    char *text = text_format("%s:%u", path_last_part(origin->file), origin->line);
    const char *source =
        annotator->request->hides_source ? "" : source_text(annotator, origin, true);
    if (*source)
        text_append(&text, "  ", "%s", source);
    return annotator_take(annotator, text);
}

/* Those around `loop` that start at the same instruction come first. */
static void add_loop_starts(struct annotator *annotator, struct annotation *annotation,
                            struct annotation_line line, uint32_t loop)
{
    const struct annotated_loop *loops = annotation->loops.at;
    size_t first = annotation->lines.len;
    for (; loop != PROFILE_NONE && loops[loop].first == line.instruction;
         loop = loops[loop].parent) {
        line.kind = LINE_LOOP;
        line.index = loop;
        line.text = annotator_take(
            annotator, text_format("%sloop of %u instruction%s", loops[loop].depth ? "inner " : "",
                                   loops[loop].size, loops[loop].size == 1 ? "" : "s"));
        VEC_PUSH(&annotation->lines, line);
        struct annotation_line *added = &annotation->lines.at[first];
        memmove(added + 1, added, (annotation->lines.len - 1 - first) * sizeof *added);
        *added = line;
    }
}

void annotate_lines(struct annotator *annotator, struct annotation *annotation)
{
    struct jump_row *rows = draw_jumps(annotation);
    uint32_t shown = PROFILE_NONE, cold = 0;
    const char *above = NULL, *beside = NULL;
    for (uint32_t i = 0; i < annotation->instructions.len; i++) {
        const struct annotated_instruction *instruction = &annotation->instructions.at[i];
        bool is_alike = i && memcmp(&rows[i], &rows[i - 1], sizeof *rows) == 0;
        if (!is_alike) {
            above = row_text(annotator, &rows[i], annotation->jump_columns, true);
            beside = row_text(annotator, &rows[i], annotation->jump_columns, false);
        }
        struct annotation_line line = {.instruction = i, .jumps = above};
        add_loop_starts(annotator, annotation, line, instruction->loop);
        /* What is hot must make sense without the rest. */
        if (instruction->is_hot && cold >= FOLDED_MIN)
            shown = PROFILE_NONE;
        cold = instruction->is_hot ? 0 : cold + 1;
        if (instruction->origin != shown && !annotator->request->hides_source &&
            !annotation->is_interpreted)
            add_source(annotator, annotation, line, shown);
        shown = instruction->origin;
        line.index = instruction->origin;
        line.jumps = beside;
        line.text = annotation->is_interpreted
                        ? describe_line(annotator, annotation, instruction->origin)
                        : instruction->text;
        VEC_PUSH(&annotation->lines, line);
    }
    free(rows);
}

struct weight annotation_line_weight(const struct annotation *annotation,
                                     const struct annotation_line *line, uint32_t event)
{
    if (line->kind == LINE_INSTRUCTION)
        return annotation->instructions.at[line->instruction].weights[event];
    return line->kind == LINE_LOOP ? annotation->loops.at[line->index].weights[event]
                                   : (struct weight){0};
}

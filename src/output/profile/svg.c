#include "output/profile/svg.h"

#include <string.h>

#include "base/text.h"
#include "output/profile/report_text.h"
#include "output/term/terminal.h"
#include "profile/tree.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/printable.h"
#include "symbol/demangle.h"

/* In pixels. */
enum { PICTURE_WIDTH = 1200, MARGIN = 12, ROW_HEIGHT = 18, HEADING_HEIGHT = 54, LABEL_INSET = 3 };
#define GRAPH_WIDTH (PICTURE_WIDTH - 2.0 * MARGIN)
#define CHARACTER_WIDTH 6.7 /* of common monospaced fonts at 11 */
#define NARROWEST_BOX 0.2

enum { SHORTEST_LABEL = 3 };
enum { HUE_PROGRAM = 33, HUE_LIBRARY = 150, HUE_KERNEL = 212 };

struct box {
    const struct tree_node *node;
    double x, width;
    uint32_t depth;
};

struct picture {
    FILE *stream;
    const struct profile *profile;
    const struct profile_event *event; /* NULL if there is none */
    struct tree tree;
    VEC(struct box) boxes;
};

/* Writes at most `size` bytes of printable text. */
static void write_escaped(FILE *stream, const char *text, size_t size)
{
    for (size_t i = 0; i < size && text[i]; i++) {
        if (text_starts_with(text + i, "\xef\xbf\xbe") ||
            text_starts_with(text + i, "\xef\xbf\xbf")) {
            fputs("\xef\xbf\xbd", stream); /* XML has no way to write U+FFFE and U+FFFF */
            i += 2;
        } else if (strchr("<>&", text[i])) {
            fprintf(stream, "&#%d;", text[i]);
        } else {
            fputc(text[i], stream);
        }
    }
}

static void write_fitted(FILE *stream, const char *text, size_t columns)
{
    char *safe = printable(text, "");
    bool fits = text_columns(safe) <= columns;
    write_escaped(stream, safe, fits ? SIZE_MAX : text_fit(safe, columns - 1));
    if (!fits)
        fputs("…", stream);
    free(safe);
}

static size_t columns_in(double width)
{
    return width > 0 ? (size_t)(width / CHARACTER_WIDTH) : 0;
}

/* Row by row, leaving out what would be too narrow to see. */
static void lay_out(struct picture *picture)
{
    const struct tree_node *nodes = picture->tree.nodes.at;
    if (!nodes[0].total.period)
        return;
    double scale = GRAPH_WIDTH / (double)nodes[0].total.period;
    VEC_PUSH(&picture->boxes, {nodes, MARGIN, GRAPH_WIDTH, 0});
    for (size_t i = 0; i < picture->boxes.len; i++) {
        struct box parent = picture->boxes.at[i];
        double x = parent.x;
        for (uint32_t child = parent.node->first_child; child; child = nodes[child].next_sibling) {
            double width = (double)nodes[child].total.period * scale;
            if (width >= NARROWEST_BOX)
                VEC_PUSH(&picture->boxes, {&nodes[child], x, width, parent.depth + 1});
            x += width;
        }
    }
}

static void write_fill(const struct picture *picture, const struct profile_function *function)
{
    if (!function || function->kind != FUNCTION_NAMED) {
        fputs("#e2e3e6", picture->stream);
        return;
    }
    const struct profile_dso *dso = &picture->profile->dsos.at[function->dso];
    int hue = dso->is_kernel ? HUE_KERNEL : strstr(dso->name, ".so") ? HUE_LIBRARY : HUE_PROGRAM;
    int varied = (int)(hash_bytes(function->name, strlen(function->name)) % 12);
    fprintf(picture->stream, "hsl(%d,%d%%,%d%%)", hue + 6 - varied, hue == HUE_LIBRARY ? 48 : 85,
            79 - varied);
}

static struct number_text amount_of(const struct picture *picture, struct weight weight)
{
    return picture->event->lacks_counts ? format_period(picture->event, weight.period)
                                        : format_counted(weight.samples, "sample", "samples");
}

static void write_tooltip(const struct picture *picture, const struct tree_node *node,
                          const struct profile_function *function)
{
    FILE *stream = picture->stream;
    fputs("<title>", stream);
    write_fitted(stream, function ? function->name : "all", SIZE_MAX);
    fprintf(stream, " (%s, %.2f%%)", amount_of(picture, node->total).text,
            100.0 * (double)node->total.period / (double)picture->tree.nodes.at[0].total.period);
    if (function) {
        fputs(node->inlined ? " inlined in " : " in ", stream);
        write_fitted(stream, picture->profile->dsos.at[function->dso].name, SIZE_MAX);
    }
    fprintf(stream, "%s</title>", node->inferred ? ", inferred from other samples" : "");
}

static void write_box(const struct picture *picture, const struct box *box)
{
    FILE *stream = picture->stream;
    const struct profile_function *function =
        box->depth ? &picture->profile->functions.at[box->node->function] : NULL;
    uint32_t y = HEADING_HEIGHT + box->depth * ROW_HEIGHT;
    fputs("<g>", stream);
    write_tooltip(picture, box->node, function);
    fprintf(stream, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
            box->x, y, box->width > 2.5 ? box->width - 1 : box->width, ROW_HEIGHT - 1);
    write_fill(picture, function);
    fputs("\"/>", stream);

    size_t columns = columns_in(box->width - 2 * LABEL_INSET);
    if (columns >= SHORTEST_LABEL) {
        char *label = name_shorten(function ? function->name : "all", (unsigned)columns);
        fprintf(stream, "<text x=\"%.2f\" y=\"%u\">", box->x + LABEL_INSET, y + 12);
        write_fitted(stream, label, columns);
        fputs("</text>", stream);
        free(label);
    }
    fputs("</g>\n", stream);
}

static void write_line(FILE *stream, size_t y, const char *attributes, const char *text)
{
    fprintf(stream, "<text x=\"%d\" y=\"%zu\" %s><title>", MARGIN, y, attributes);
    write_fitted(stream, text, SIZE_MAX);
    fputs("</title>", stream);
    write_fitted(stream, text, columns_in(GRAPH_WIDTH));
    fputs("</text>\n", stream);
}

static void write_heading(const struct picture *picture)
{
    const struct profile *profile = picture->profile;
    const struct profile_recording *recording = &profile->recordings.at[0];
    write_line(picture->stream, 24, "font-weight=\"bold\"",
               recording->command[0] ? recording->command : recording->path);
    struct weight whole = picture->tree.nodes.at[0].total;
    char *amount = text_copy(whole.samples ? amount_of(picture, whole).text : "No samples");
    if (whole.samples && !picture->event->is_unnamed)
        text_append(&amount, " ", "of %s", picture->event->name);
    if (profile->filter)
        text_append(&amount, ", ", "filtered with %s", profile->filter);
    write_line(picture->stream, 42, "fill=\"#626a78\"", amount);
    free(amount);
}

void svg_write(FILE *stream, const struct profile *profile, uint32_t event)
{
    struct picture picture = {.stream = stream,
                              .profile = profile,
                              .event =
                                  event < profile->events.len ? &profile->events.at[event] : NULL};
    tree_build(&picture.tree, profile, &(struct tree_options){.event = event});
    lay_out(&picture);
    size_t rows = picture.boxes.len ? picture.boxes.at[picture.boxes.len - 1].depth + 1 : 0;
    size_t y = HEADING_HEIGHT + rows * ROW_HEIGHT;
    struct notes shown = notes_by_weight(&profile->notes, NOTE_SCOPE);
    size_t height = y + shown.list.len * ROW_HEIGHT + MARGIN;

    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" font-family=\"Menlo,Consolas,DejaVu Sans Mono,monospace\" "
            "font-size=\"11\" fill=\"#1b1f27\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    write_heading(&picture);
    VEC_EACH(box, &picture.boxes)
        write_box(&picture, box);
    VEC_EACH(note, &shown.list)
        write_line(stream, y += ROW_HEIGHT, "fill=\"#8a5a00\"", note->text);
    notes_free(&shown);
    fputs("</svg>\n", stream);
    VEC_FREE(&picture.boxes);
    tree_free(&picture.tree);
}

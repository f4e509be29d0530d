#include "output/profile/perf_graph.h"

#include <inttypes.h>

#include "base/text.h"
#include "support/memory.h"
#include "support/printable.h"

#define USUAL_PERCENT_LIMIT 0.5
#define MARGIN "            "
#define RAIL "|          "
#define NO_RAIL "           "

static int take_word(struct graph_options *options, const char *word, struct tacho_error *error)
{
    static const char *const kinds[] = {"graph", "fractal", "flat", "folded", "none"};
    static const char *const values[] = {"percent", "period", "count"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (text_equal(word, kinds[i])) {
            options->kind = (enum graph_kind)i;
            return 0;
        }
        if (i < COUNT_OF(values) && text_equal(word, values[i])) {
            options->value = (enum graph_value)i;
            return 0;
        }
    }
    char *end;
    double limit = strtod(word, &end);
    if (end > word && !*end && limit >= 0 && limit <= 100 && !options->has_limit) {
        options->has_limit = true;
        options->percent_limit = limit;
    } else if (text_equal(word, "caller") || text_equal(word, "callee")) {
        options->order = text_equal(word, "caller") ? GRAPH_FROM_CALLER : GRAPH_FROM_CALLEE;
    } else if (!text_equal(word, "function")) {
        error_describe(error, -EINVAL, "tacho has no '%s' call graph", word);
        error_remedy(error,
                     "Give any of graph, fractal, flat, folded or none; a percentage; caller "
                     "or callee; and percent, period or count.");
        return -EINVAL;
    }
    return 0;
}

int graph_options_parse(struct graph_options *options, const char *text, struct tacho_error *error)
{
    char *copy = text_copy(text), *rest = copy;
    int status = 0;
    options->has_limit = false;
    for (char *word; !status && (word = strsep(&rest, ","));)
        status = take_word(options, word, error);
    free(copy);
    return status;
}

double graph_percent_limit(const struct graph_options *options)
{
    return options->has_limit ? options->percent_limit : USUAL_PERCENT_LIMIT;
}

struct graph_printer {
    FILE *stream;
    const struct profile *profile;
    const struct tree_node *nodes;
    const struct graph_options *options;
    struct weight whole;
    VEC(const char *) rails; /* one for each fork above the line being printed */
};

static void put_name(const struct graph_printer *printer, uint32_t node, const char *after)
{
    const struct tree_node *at = &printer->nodes[node];
    char *name = printable(printer->profile->functions.at[at->function].name,
                           printer->options->kind == GRAPH_FOLDED ? ";" : "");
    fprintf(printer->stream, "%s%s%s", name, at->inlined ? " (inlined)" : "", after);
    free(name);
}

static void put_value(const struct graph_printer *printer, struct weight part, struct weight whole)
{
    if (printer->options->value == GRAPH_PERCENT)
        fprintf(printer->stream, "%.2f%%", 100 * weight_share(part, whole));
    else
        fprintf(printer->stream, "%" PRIu64,
                printer->options->value == GRAPH_COUNT ? part.samples : part.period);
}

static bool is_shown(const struct graph_printer *printer, struct weight part, struct weight whole)
{
    return part.samples && 100 * weight_share(part, whole) >= graph_percent_limit(printer->options);
}

static void put_rails(const struct graph_printer *printer, const char *after)
{
    fputs(MARGIN, printer->stream);
    VEC_EACH(rail, &printer->rails)
        fputs(*rail, printer->stream);
    fputs(after, printer->stream);
}

/* The child that has all of a node's samples, or 0. */
static uint32_t heir_of(const struct graph_printer *printer, uint32_t node)
{
    uint32_t child = printer->nodes[node].first_child;
    return child && printer->nodes[child].total.samples == printer->nodes[node].total.samples
               ? child
               : 0;
}

/* Goes on from a node whose name has been printed. Siblings come from the heaviest down. */
static void put_branches(struct graph_printer *printer, uint32_t node)
{
    const struct tree_node *nodes = printer->nodes;
    for (uint32_t heir; (heir = heir_of(printer, node)); node = heir) {
        put_rails(printer, "");
        put_name(printer, heir, "\n");
    }
    struct weight whole =
        printer->options->kind == GRAPH_FRACTAL ? nodes[node].total : printer->whole;
    for (uint32_t child = nodes[node].first_child;
         child && is_shown(printer, nodes[child].total, whole); child = nodes[child].next_sibling) {
        uint32_t next = nodes[child].next_sibling;
        bool is_last = !next || !is_shown(printer, nodes[next].total, whole);
        put_rails(printer, RAIL "\n");
        put_rails(printer, is_last ? " --" : "|--");
        put_value(printer, nodes[child].total, whole);
        fputs("--", printer->stream);
        put_name(printer, child, "\n");
        VEC_PUSH(&printer->rails, is_last ? NO_RAIL : RAIL);
        put_branches(printer, child);
        printer->rails.len--;
    }
}

static void put_graph(struct graph_printer *printer)
{
    uint32_t trunk = heir_of(printer, 0);
    if (trunk) {
        fputs(MARGIN "|\n" MARGIN "---", printer->stream);
        put_name(printer, trunk, "\n");
        VEC_PUSH(&printer->rails, "   ");
    }
    if (trunk || printer->options->kind == GRAPH_FRACTAL ||
        is_shown(printer, printer->nodes[printer->nodes->first_child].total, printer->whole)) {
        put_branches(printer, trunk);
        fputc('\n', printer->stream);
    }
}

static void put_path(const struct graph_printer *printer, uint32_t node, bool is_flat)
{
    VEC(uint32_t) path = {0};
    for (; node; node = printer->nodes[node].parent)
        VEC_PUSH(&path, node);
    for (size_t i = path.len; i--;) {
        fputs(is_flat ? MARGIN "    " : "", printer->stream);
        put_name(printer, path.at[i], is_flat ? "\n" : i ? ";" : "");
    }
    fputc('\n', printer->stream);
    VEC_FREE(&path);
}

static int by_self(const void *a, const void *b, void *context)
{
    const struct tree_node *nodes = context;
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return weight_compare(nodes[x].self, nodes[y].self) ?: COMPARE(x, y);
}

static void put_paths(const struct graph_printer *printer, const struct tree *tree)
{
    bool is_flat = printer->options->kind == GRAPH_FLAT;
    VEC(uint32_t) ends = {0};
    for (uint32_t node = 1; node < tree->nodes.len; node++)
        if (is_shown(printer, printer->nodes[node].self, printer->whole))
            VEC_PUSH(&ends, node);
    if (ends.len)
        qsort_r(ends.at, ends.len, sizeof *ends.at, by_self, tree->nodes.at);
    VEC_EACH(end, &ends) {
        fputs(is_flat ? NO_RAIL : "", printer->stream);
        put_value(printer, printer->nodes[*end].self, printer->whole);
        fputc(is_flat ? '\n' : ' ', printer->stream);
        put_path(printer, *end, is_flat);
    }
    VEC_FREE(&ends);
}

void graph_print(FILE *stream, const struct profile *profile, const struct tree *tree,
                 struct weight whole, const struct graph_options *options)
{
    struct graph_printer printer = {stream, profile, tree->nodes.at, options, .whole = whole};
    if (options->kind == GRAPH_FLAT || options->kind == GRAPH_FOLDED)
        put_paths(&printer, tree);
    else
        put_graph(&printer);
    VEC_FREE(&printer.rails);
}

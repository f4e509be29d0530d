/* Finds loops in the graph of a function's instructions, since a jump backwards is often none. In a
 * depth-first search, a loop is an instruction with an edge from its descendants, and all those of
 * them that lead to such an edge. Inner loops are found first, and then count as one node. */
#include "annotate/steps.h"
#include "support/memory.h"

struct flow_edge {
    uint32_t from, to;
    uint32_t next_out, next_in; /* edges; the first is no edge, and ends these lists */
};

struct flow_node {
    uint32_t first_out, first_in;
    uint32_t entered, left; /* in the search's count of nodes; 0 if it never came here */
    uint32_t header;        /* of the innermost loop around it but its own, or PROFILE_NONE */
    uint32_t merged;        /* towards the outermost such header so far, or itself */
    uint32_t loop;
    bool heads;
};

struct flow_graph {
    struct flow_node *nodes;
    VEC(struct flow_edge) edges;
    VEC(uint32_t) order, waiting;
};

static void add_edge(struct flow_graph *graph, uint32_t from, uint32_t to)
{
    VEC_PUSH(&graph->edges, {from, to, graph->nodes[from].first_out, graph->nodes[to].first_in});
    graph->nodes[from].first_out = graph->nodes[to].first_in = (uint32_t)graph->edges.len - 1;
}

/* Indirect jumps go through one more node, the last, to all the code that nothing else leads to. */
static void add_edges(struct flow_graph *graph, const struct annotation *annotation)
{
    const struct annotated_instruction *at = annotation->instructions.at;
    uint32_t count = (uint32_t)annotation->instructions.len;
    VEC_PUSH(&graph->edges, {0});
    for (uint32_t i = 0; i < count; i++)
        if (at[i].target != PROFILE_NONE || at[i].is_indirect)
            add_edge(graph, i, at[i].is_indirect ? count : at[i].target);
    for (uint32_t i = 0; i < count; i++) {
        if (i && !graph->nodes[i].first_in) {
            if (at[i].cost == COST_NONE)
                continue; /* padding */
            add_edge(graph, count, i);
        }
        if (i + 1 < count && falls_through(&at[i]))
            add_edge(graph, i, i + 1);
    }
}

static void enter_node(struct flow_graph *graph, uint32_t node)
{
    VEC_PUSH(&graph->order, node);
    VEC_PUSH(&graph->waiting, node);
    graph->nodes[node].entered = (uint32_t)graph->order.len;
}

/* Uses up the lists of edges that lead out. */
static void search_from(struct flow_graph *graph, uint32_t root)
{
    if (!graph->nodes[root].entered)
        enter_node(graph, root);
    while (graph->waiting.len) {
        struct flow_node *node = &graph->nodes[graph->waiting.at[graph->waiting.len - 1]];
        const struct flow_edge *edge = &graph->edges.at[node->first_out];
        if (!node->first_out) {
            node->left = (uint32_t)graph->order.len;
            graph->waiting.len--;
        } else if (!graph->nodes[edge->to].entered) {
            enter_node(graph, edge->to);
        }
        node->first_out = edge->next_out;
    }
}

static uint32_t merged_node(struct flow_node *nodes, uint32_t node)
{
    while (nodes[node].merged != node)
        node = nodes[node].merged = nodes[nodes[node].merged].merged;
    return node;
}

static void gather_loop(struct flow_graph *graph, uint32_t header)
{
    struct flow_node *nodes = graph->nodes, *head = &nodes[header];
    VEC_PUSH(&graph->waiting, header);
    while (graph->waiting.len) {
        uint32_t member = graph->waiting.at[--graph->waiting.len];
        for (uint32_t in = nodes[member].first_in; in; in = graph->edges.at[in].next_in) {
            uint32_t from = merged_node(nodes, graph->edges.at[in].from);
            if (nodes[from].entered < head->entered || nodes[from].entered > head->left)
                continue;
            head->heads = true;
            if (from != header) {
                nodes[from].header = nodes[from].merged = header;
                VEC_PUSH(&graph->waiting, from);
            }
        }
    }
}

static void add_loops(struct annotation *annotation, struct flow_graph *graph, size_t event_count)
{
    VEC_EACH(number, &graph->order) {
        struct flow_node *node = &graph->nodes[*number];
        uint32_t around =
            node->header == PROFILE_NONE ? PROFILE_NONE : graph->nodes[node->header].loop;
        node->loop = node->heads ? (uint32_t)annotation->loops.len : around;
        if (node->heads)
            VEC_PUSH(&annotation->loops,
                     {.first = PROFILE_NONE,
                      .parent = around,
                      .depth = around == PROFILE_NONE ? 0 : annotation->loops.at[around].depth + 1,
                      .weights = allocate(event_count, sizeof(struct weight))});
    }
}

static void add_to_loop(struct annotated_loop *loop, const struct annotated_loop *part,
                        size_t event_count)
{
    loop->first = MIN(loop->first, part->first);
    loop->last = MAX(loop->last, part->last);
    loop->size += part->size;
    for (size_t event = 0; event < event_count; event++)
        weight_add(&loop->weights[event], part->weights[event]);
}

void annotate_loops(struct annotation *annotation, size_t event_count)
{
    uint32_t count = (uint32_t)annotation->instructions.len;
    struct flow_graph graph = {.nodes = allocate(count + 1, sizeof *graph.nodes)};
    for (uint32_t i = 0; i <= count; i++)
        graph.nodes[i] =
            (struct flow_node){.header = PROFILE_NONE, .merged = i, .loop = PROFILE_NONE};
    add_edges(&graph, annotation);
    search_from(&graph, 0);
    search_from(&graph, count);
    for (size_t i = graph.order.len; i--;)
        gather_loop(&graph, graph.order.at[i]);
    add_loops(annotation, &graph, event_count);

    struct annotated_loop *loops = annotation->loops.at;
    for (uint32_t i = 0; i < count; i++) {
        struct annotated_instruction *instruction = &annotation->instructions.at[i];
        instruction->loop = graph.nodes[i].loop;
        if (instruction->loop != PROFILE_NONE)
            add_to_loop(&loops[instruction->loop],
                        &(struct annotated_loop){i, i, 1, .weights = instruction->weights},
                        event_count);
    }
    for (size_t i = annotation->loops.len; i--;)
        if (loops[i].parent != PROFILE_NONE)
            add_to_loop(&loops[loops[i].parent], &loops[i], event_count);
    free(graph.nodes);
    VEC_FREE(&graph.edges);
    VEC_FREE(&graph.order);
    VEC_FREE(&graph.waiting);
}

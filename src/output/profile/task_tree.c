#include "output/profile/task_tree.h"

#include "support/printable.h"

enum { INDENT_MAX = 200 };

/* Links are numbers of nodes. Node 0 is above all tasks, so as a link downwards it means none. */
struct task_node {
    uint32_t pid, tid, parent_tid;
    const char *comm; /* its latest */
    size_t parent, first_child, next_sibling;
};

struct task_tree {
    struct replay *replay;
    VEC(struct task_node) nodes;
    struct map by_tid;
};

/* Notes a task, with the name that it has now. A tid that is used again gets a new node. */
static size_t meet(struct task_tree *tree, uint32_t pid, uint32_t tid, bool is_new)
{
    uint64_t *number = map_at(&tree->by_tid, tid);
    if (!*number || is_new) {
        *number = tree->nodes.len;
        VEC_PUSH(&tree->nodes, {pid, tid, .parent_tid = NO_ID});
    }
    tree->nodes.at[*number].comm =
        replay_thread(tree->replay, replay_thread_number(tree->replay, pid, tid))->comm;
    return *number;
}

static void take_record(void *context, const struct timed_record *record)
{
    struct task_tree *tree = context;
    uint32_t type = record_header(record->bytes).type;
    struct comm_record comm;
    struct task_record fork;
    if (type == PERF_RECORD_COMM && decode_comm(record->bytes, &comm))
        meet(tree, comm.pid, comm.tid, false);
    if (type != PERF_RECORD_FORK || !decode_task(record->bytes, &fork))
        return;
    size_t parent = meet(tree, fork.parent_pid, fork.parent_tid, false),
           child = meet(tree, fork.pid, fork.tid, !fork.was_running);
    tree->nodes.at[child].parent_tid = fork.parent_tid;
    tree->nodes.at[child].parent = parent < child ? parent : 0; /* so that there is no cycle */
}

static void print_tree(FILE *stream, struct task_node *nodes, size_t count)
{
    for (size_t i = count - 1; i; i--) {
        nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
        nodes[nodes[i].parent].first_child = i;
    }
    fprintf(stream, "# %8s %8s %8s  %s\n", "pid", "tid", "ppid", "comm");
    size_t depth = 0;
    for (size_t i = nodes->first_child; i;) {
        char *comm = printable(nodes[i].comm, "");
        fprintf(stream, "  %8d %8d %8d |%*s%s\n", (int)nodes[i].pid, (int)nodes[i].tid,
                (int)nodes[i].parent_tid, (int)MIN(depth, INDENT_MAX), "", comm);
        free(comm);
        if (nodes[i].first_child) {
            i = nodes[i].first_child;
            depth++;
            continue;
        }
        for (; i && !nodes[i].next_sibling; depth--)
            i = nodes[i].parent;
        i = nodes[i].next_sibling;
    }
}

int task_tree_write(FILE *stream, struct replay *replay, struct tacho_error *error)
{
    struct task_tree tree = {.replay = replay};
    VEC_PUSH(&tree.nodes, {0});
    meet(&tree, 0, 0, false); /* perf always lists the idle task */
    replay_watch_sideband(replay, take_record, &tree);
    int status;
    for (const struct replayed_sample *next; (status = replay_next(replay, &next, error)) > 0;)
        meet(&tree, next->sample->origin.pid, next->sample->origin.tid, false);
    replay_watch_sideband(replay, NULL, NULL);
    if (status == 0)
        print_tree(stream, tree.nodes.at, tree.nodes.len);
    VEC_FREE(&tree.nodes);
    map_free(&tree.by_tid);
    return status;
}

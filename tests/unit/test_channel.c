/* The tool's end of the channel, with the `regions` workload at the other. */
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/held_calls.h"
#include "region/channel.h"
#include "region/memory.h"
#include "region/request.h"
#include "support/memory.h"
#include "testing.h"

struct trace {
    struct channel *channel;
    VEC(struct region_edge) edges;
    int switches;
};

static void switch_gate(void *context, bool open)
{
    struct trace *trace = context;
    trace->switches++;
    channel_gate_moved(trace->channel, open);
}

static void take(void *context, const struct region_edge *edges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&((struct trace *)context)->edges, edges[i]);
}

static struct trace new_trace(void)
{
    struct trace trace = {0};
    assert_int_equal(channel_open(&trace.channel, NULL), 0);
    channel_trace(trace.channel);
    return trace;
}

static void free_trace(struct trace *trace)
{
    channel_close(trace->channel);
    VEC_FREE(&trace->edges);
}

static pid_t start(const char *environment, const char *scene, const char *number)
{
    const char *words[] = {BUILD_DIR "/tests/workloads/regions", scene, number, NULL};
    const char *entries[] = {environment, NULL};
    pid_t pid;
    assert_int_equal(posix_spawn(&pid, words[0], NULL, NULL, (char **)words, (char **)entries), 0);
    return pid;
}

static void serve_until_exit(struct trace *trace, pid_t pid, bool drain)
{
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (poll(&(struct pollfd){.fd = channel_fd(trace->channel), .events = POLLIN}, 1, 1) > 0)
            channel_serve(trace->channel, switch_gate, trace);
        if (drain)
            channel_drain(trace->channel, take, trace);
    }
    channel_drain(trace->channel, take, trace);
}

static struct trace trace_of(const char *scene, const char *number)
{
    struct trace trace = new_trace();
    serve_until_exit(&trace, start(channel_environment(trace.channel), scene, number), true);
    return trace;
}

/* One thread's edges as "(a(b))", with ~ for a gap. Checks the order and the nesting. */
static char *shape_of(const struct trace *trace, pid_t tid)
{
    char *shape = calloc(2, trace->edges.len + 1), *end = shape, name[REGION_NAME_MAX + 1];
    uint32_t stack[16] = {0}, depth = 0;
    uint64_t last_ns = 0;
    VEC_EACH(edge, &trace->edges) {
        if (edge->tid != tid)
            continue;
        assert_true(edge->time_ns >= last_ns);
        last_ns = edge->time_ns;
        *end++ = "()~"[edge->kind];
        if (edge->kind == EDGE_BEGIN) {
            channel_region_name(trace->channel, edge->region, name);
            *end++ = *name;
            stack[depth++ % 16] = edge->region;
        } else if (edge->kind == EDGE_END) {
            assert_int_equal(stack[--depth % 16], edge->region);
        } else {
            depth = 0;
        }
    }
    return shape;
}

static void assert_shape(const struct trace *trace, size_t of_edge, const char *wanted)
{
    assert_true(of_edge < trace->edges.len);
    char *shape = shape_of(trace, trace->edges.at[of_edge].tid);
    assert_string_equal(shape, wanted);
    free(shape);
}

TEST(each_thread_gives_its_edges_in_order)
{
    uint64_t before_ns = clock_now_ns();
    struct trace trace = trace_of("threads", NULL);
    assert_int_equal(trace.edges.len, 5 * 4 * 8);
    for (size_t i = 0; i < trace.edges.len; i++) {
        assert_in_range(trace.edges.at[i].time_ns, before_ns, clock_now_ns());
        assert_shape(&trace, i, "(o(i)(i)(i))(o(i)(i)(i))(o(i)(i)(i))(o(i)(i)(i))");
    }
    free_trace(&trace);
}

TEST(mistakes_leave_the_edges_well_nested)
{
    struct trace trace = trace_of("mistakes", NULL);
    assert_shape(&trace, 0, "(g(f))(n");
    struct region_snapshot snapshot;
    assert_int_equal(channel_snapshot(trace.channel, &snapshot), 0);
    assert_int_equal(snapshot.notes.len, 2);
    assert_contains(snapshot.notes.at[0].text, "\"never begun\"");
    region_snapshot_free(&snapshot);
    free_trace(&trace);
}

TEST(a_crash_loses_no_edge)
{
    struct trace trace = trace_of("crash", NULL);
    assert_shape(&trace, 0, "(w)(d");
    free_trace(&trace);
}

TEST(calls_behind_a_closed_gate_are_left_out)
{
    struct trace trace = trace_of("gate", "1"), kept = {.channel = trace.channel};
    assert_int_equal(trace.switches, 3);
    struct held_calls held = {take, .context = &kept};
    held_calls_take(&held, trace.edges.at, trace.edges.len);
    held_calls_settle(&held, UINT64_MAX, 0);
    held_calls_free(&held);
    assert_shape(&kept, 0, "(w(w))");
    VEC_FREE(&kept.edges);
    free_trace(&trace);
}

TEST(an_open_call_is_let_through_when_the_gate_opens)
{
    struct trace kept = {0};
    struct held_calls held = {take, .context = &kept};
    const struct region_edge edges[] = {
        {10, 1, 1, 5, EDGE_BEGIN, true}, {20, 1, 1, 6, EDGE_BEGIN, true},
        {30, 1, 1, 6, EDGE_END, true},   {50, 1, 1, 7, EDGE_BEGIN, true},
        {10, 1, 2, 8, EDGE_BEGIN, true},
    };
    held_calls_take(&held, edges, 4);
    held_calls_take(&held, edges + 4, 1);
    held_calls_settle(&held, 5, 5);
    assert_int_equal(kept.edges.len, 0);
    held_calls_end_thread(&held, 2, 15);
    held_calls_settle(&held, 60, 40);
    assert_int_equal(kept.edges.len, 1);
    assert_int_equal(kept.edges.at->region, 5);
    held_calls_free(&held);
    VEC_FREE(&kept.edges);
}

TEST(so_is_one_that_has_a_sample)
{
    struct trace kept = {0};
    struct held_calls held = {take, .context = &kept};
    const struct region_edge edges[] = {
        {10, 1, 1, 5, EDGE_BEGIN, true}, {20, 1, 1, 5, EDGE_END, true},
        {30, 1, 1, 6, EDGE_BEGIN, true}, {40, 1, 1, 6, EDGE_END, true},
        {50, 1, 1, 7, EDGE_BEGIN, true}, {60, 1, 1, 7, EDGE_END, true},
    };
    held_calls_take(&held, edges, COUNT_OF(edges));
    held_calls_see_thread(&held, 1, 35);
    held_calls_settle(&held, 70, 0);
    assert_int_equal(kept.edges.len, 2);
    assert_int_equal(kept.edges.at[0].time_ns, 30);
    assert_int_equal(kept.edges.at[1].time_ns, 40);
    assert_int_equal(held.threads.len, 0);
    held_calls_free(&held);
    VEC_FREE(&kept.edges);
}

TEST(a_name_has_one_number_across_fork_and_exec)
{
    struct trace trace = trace_of("family", "1");
    size_t calls = 0;
    VEC_EACH(edge, &trace.edges)
        calls += edge->kind == EDGE_END && edge->region == trace.edges.at->region;
    assert_int_equal(calls, 3);
    assert_shape(&trace, 0, "(w)(a)");
    free_trace(&trace);
}

/* The limit on file size makes the pool small. */
static struct trace trace_in_eight_chunks(const char *scene, const char *number, bool drain)
{
    struct trace trace = new_trace();
    pid_t pid = start(channel_environment(trace.channel), scene, number);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE,
              &(struct rlimit){sizeof(struct shared_header) + 8 * CHUNK_SIZE, before.rlim_max});
    poll(&(struct pollfd){.fd = channel_fd(trace.channel), .events = POLLIN}, 1, -1);
    channel_serve(trace.channel, switch_gate, &trace);
    setrlimit(RLIMIT_FSIZE, &before);
    serve_until_exit(&trace, pid, drain);
    return trace;
}

TEST(edges_that_find_no_room_are_counted)
{
    struct trace trace = trace_in_eight_chunks("empty_calls", "500000", false);
    assert_int_equal(trace.edges.len, 8 * CHUNK_EDGES);
    assert_in_range(trace.edges.len + channel_lost_edges(trace.channel), 1000002, 1000004);
    free_trace(&trace);
}

TEST(open_regions_begin_again_after_a_gap)
{
    struct trace trace = trace_in_eight_chunks("empty_calls", "500000", true);
    char *shape = shape_of(&trace, trace.edges.at->tid);
    for (const char *gap = shape; (gap = strchr(gap, '~')); gap++)
        assert_true(!gap[1] || gap[1] == '~' || text_starts_with(gap, "~(a"));
    assert_true(trace.edges.len + channel_lost_edges(trace.channel) >= 1000002);
    free(shape);
    free_trace(&trace);
}

TEST(the_chunks_of_dead_processes_are_used_again)
{
    struct trace trace = trace_in_eight_chunks("many_processes", "400", false);
    assert_in_range(trace.edges.len, 1, 2 * 8);
    /* The first run has filled every chunk, and only the drain after it can have freed them. */
    serve_until_exit(&trace, start(channel_environment(trace.channel), "many_processes", "400"),
                     false);
    assert_true(trace.edges.len > 2 * 8);
    assert_true(trace.edges.len + channel_lost_edges(trace.channel) >= 2 * 2 * 400);
    free_trace(&trace);
}

TEST(a_long_trace_is_whole)
{
    struct trace trace = trace_of("empty_calls", "300000");
    assert_int_equal(trace.edges.len, 600002);
    assert_int_equal(channel_lost_edges(trace.channel), 0);
    free(shape_of(&trace, trace.edges.at->tid));
    free_trace(&trace);
}

TEST(a_request_without_the_key_does_nothing)
{
    struct trace trace = new_trace();
    char *entry = text_copy(channel_environment(trace.channel));
    entry[strlen(entry) - 1] ^= 1;
    serve_until_exit(&trace, start(entry, "gate", NULL), true);
    assert_int_equal(trace.switches, 0);
    assert_int_equal(trace.edges.len, 0);
    free(entry);
    free_trace(&trace);
}

TEST(a_waiting_program_goes_on_when_the_tool_has_gone)
{
    struct trace trace = new_trace();
    pid_t pid = start(channel_environment(trace.channel), "discreet", NULL);
    poll(&(struct pollfd){.fd = channel_fd(trace.channel), .events = POLLIN}, 1, -1);
    free_trace(&trace);
    int status;
    waitpid(pid, &status, 0);
    assert_int_equal(status, 0);
}

TEST(another_version_of_the_library_is_named)
{
    struct trace trace = new_trace();
    struct channel_address channel;
    memcpy(&channel, strchr(channel_environment(trace.channel), '=') + 1, sizeof channel);
    struct channel_request request = {.version = CHANNEL_VERSION + 1, .kind = REQUEST_MEMORY};
    memcpy(request.key, channel.key, sizeof request.key);
    struct sockaddr_un address;
    socklen_t length = channel_socket_address(&channel, &address);
    int program = socket(AF_UNIX, SOCK_DGRAM, 0);
    sendto(program, &request, sizeof request, 0, (struct sockaddr *)&address, length);
    close(program);
    channel_serve(trace.channel, switch_gate, &trace);

    struct region_snapshot snapshot;
    assert_int_equal(channel_snapshot(trace.channel, &snapshot), 0);
    assert_int_equal(snapshot.notes.len, 1);
    assert_contains(snapshot.notes.at[0].text, "does not match");
    region_snapshot_free(&snapshot);
    free_trace(&trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_gives_its_edges_in_order),
        cmocka_unit_test(mistakes_leave_the_edges_well_nested),
        cmocka_unit_test(a_crash_loses_no_edge),
        cmocka_unit_test(calls_behind_a_closed_gate_are_left_out),
        cmocka_unit_test(an_open_call_is_let_through_when_the_gate_opens),
        cmocka_unit_test(so_is_one_that_has_a_sample),
        cmocka_unit_test(a_name_has_one_number_across_fork_and_exec),
        cmocka_unit_test(edges_that_find_no_room_are_counted),
        cmocka_unit_test(open_regions_begin_again_after_a_gap),
        cmocka_unit_test(the_chunks_of_dead_processes_are_used_again),
        cmocka_unit_test(a_long_trace_is_whole),
        cmocka_unit_test(a_request_without_the_key_does_nothing),
        cmocka_unit_test(a_waiting_program_goes_on_when_the_tool_has_gone),
        cmocka_unit_test(another_version_of_the_library_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

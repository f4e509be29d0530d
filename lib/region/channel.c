#include "region/channel.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "region/ancestors.h"
#include "region/leaders.h"
#include "region/memory.h"
#include "region/names.h"
#include "region/request.h"

struct channel {
    struct channel_address address;
    char environment[sizeof CHANNEL_VARIABLE "=" + sizeof(struct channel_address)];
    int socket, memory_fd;
    enum region_mode mode;
    const struct counter_set *set;
    bool set_may_yield;
    uint64_t closed_since_ns; /* the gate; 0 while it is open */

    bool shared; /* published once the two below are ready, for the thread that drains */
    struct region_memory memory;
    struct trace_reader *reader;

    int share_failure;
    bool other_version, unmapped;
};

static int invent_address(struct channel_address *address)
{
    uint8_t *bytes = (uint8_t *)address;
    if (getrandom(bytes, sizeof *address, 0) < 0)
        return -errno;
    for (size_t i = 0; i < sizeof *address; i++)
        bytes[i] = (uint8_t) "0123456789abcdef"[bytes[i] % 16];
    return 0;
}

static int bind_to(const struct channel *channel, const struct channel_address *name)
{
    struct sockaddr_un address;
    socklen_t length = channel_socket_address(name, &address);
    return bind(channel->socket, (struct sockaddr *)&address, length) < 0 ? -errno : 0;
}

/* The invented name serves if the known one is taken, as by a tacho in another PID namespace. */
static int listen_at(struct channel *channel)
{
    channel->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (channel->socket < 0)
        return -errno;
    struct channel_address known = channel->address;
    channel_name_for(&known, getpid());
    if (bind_to(channel, &known) < 0)
        return bind_to(channel, &channel->address);
    channel->address = known;
    return 0;
}

/* The tool keeps the signal blocked, so that it stays pending. */
static bool was_out_of_reach(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, OUT_OF_REACH_SIGNAL);
}

static void forget_earlier_runs(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, OUT_OF_REACH_SIGNAL);
    sigtimedwait(&signals, NULL, &(struct timespec){0});
}

int channel_open(struct channel **out, struct tacho_error *error)
{
    struct channel *channel = malloc(sizeof *channel);
    if (!channel)
        return fail_no_memory(error);
    *channel = (struct channel){.socket = -1, .memory_fd = -1};
    forget_earlier_runs();
    int result = invent_address(&channel->address);
    if (result == 0)
        result = listen_at(channel);
    if (result < 0) {
        channel_close(channel);
        return fail_system(error, result, "cannot make the socket by which libtacho reaches tacho");
    }
    snprintf(channel->environment, sizeof channel->environment, "%s=%.*s", CHANNEL_VARIABLE,
             (int)sizeof channel->address, (const char *)&channel->address);
    *out = channel;
    return 0;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    close_fd(&channel->socket);
    close_fd(&channel->memory_fd);
    memory_unmap(&channel->memory);
    free(channel->reader);
    free(channel);
}

const char *channel_environment(const struct channel *channel)
{
    return channel->environment;
}

void channel_count(struct channel *channel, const struct counter_set *set, bool may_yield)
{
    channel->mode = MODE_COUNT;
    channel->set_may_yield = may_yield;
    channel->set = set;
}

void channel_trace(struct channel *channel)
{
    channel->mode = MODE_TRACE;
}

int channel_fd(const struct channel *channel)
{
    return channel->socket;
}

/* `ulimit -f` binds a file in memory too. */
static size_t memory_size(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    return MIN(REGION_MEMORY_SIZE, limit.rlim_cur);
}

/* Sealed, or the program could shrink the file under the tool's mapping. */
static int share_memory(struct channel *channel)
{
    size_t size = memory_size();
    if (size < sizeof(struct shared_header) + CHUNK_SIZE)
        return -EFBIG;
    if (channel->mode == MODE_TRACE && !(channel->reader = calloc(1, sizeof *channel->reader)))
        return -ENOMEM;
    int fd = channel->memory_fd = memfd_create("tacho-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return -errno;
    int result = memory_map(&channel->memory, fd, size);
    if (result < 0)
        return result;
    memory_prepare(&channel->memory, channel->mode, channel->set, channel->set_may_yield);
    memory_move_gate(&channel->memory, !channel->closed_since_ns);
    PUBLISH(channel->shared, true);
    return 0;
}

static int memory_for(struct channel *channel, const struct channel_request *request)
{
    if (channel->mode == MODE_IDLE)
        return -1;
    if (request->version != CHANNEL_VERSION) {
        channel->other_version = true;
        return -1;
    }
    if (!channel->shared && !channel->share_failure)
        channel->share_failure = share_memory(channel);
    return channel->shared ? channel->memory_fd : -1;
}

static bool has_key(const struct channel *channel, const struct channel_request *request)
{
    unsigned differences = 0; /* in the same time, wherever they lie */
    for (size_t i = 0; i < sizeof request->key; i++)
        differences |= (unsigned)(request->key[i] ^ channel->address.key[i]);
    return !differences;
}

/* A descendant would have had the key anyway, had its environment not been cleared. */
static void give_key(const struct channel *channel, int reply_to)
{
    struct ancestor asker = {.parent = socket_maker(reply_to).pid};
    while (ancestor_next(&asker) && asker.parent != getpid())
        continue;
    int proof[2];
    if (!asker.pid || asker.parent != getpid() ||
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, proof) < 0)
        return;
    message_send(reply_to, channel->address.key, sizeof channel->address.key, proof[0],
                 MSG_DONTWAIT);
    close(proof[0]);
    close(proof[1]);
}

bool channel_serve(struct channel *channel, void (*switch_gate)(void *context, bool open),
                   void *context)
{
    struct channel_request request;
    int reply_to, carried = -1;
    bool wants_snapshot = false;
    int got = message_receive(channel->socket, &request, sizeof request, &reply_to, 0);
    if (got == sizeof request && request.kind == REQUEST_KEY) {
        give_key(channel, reply_to);
    } else if (got == sizeof request && has_key(channel, &request)) {
        if (request.kind == REQUEST_ENABLE || request.kind == REQUEST_DISABLE)
            switch_gate(context, request.kind == REQUEST_ENABLE);
        else if (request.kind == REQUEST_MEMORY)
            carried = memory_for(channel, &request);
        else if (request.kind == REQUEST_NO_MEMORY)
            channel->unmapped = true;
        wants_snapshot = request.kind == REQUEST_SNAPSHOT;
        message_send(reply_to, "", 1, carried, MSG_DONTWAIT);
    }
    close_fd(&reply_to);
    return wants_snapshot;
}

void channel_gate_moved(struct channel *channel, bool open)
{
    PUBLISH(channel->closed_since_ns, open ? 0 : channel->closed_since_ns ?: clock_now_ns());
    if (channel->shared)
        leaders_move_gate(&channel->memory, open, 0);
}

uint64_t channel_last_open_ns(const struct channel *channel)
{
    uint64_t now_ns = clock_now_ns();
    return ACQUIRE(channel->closed_since_ns) ?: now_ns;
}

bool channel_is_used(const struct channel *channel)
{
    return channel->shared;
}

int channel_snapshot(const struct channel *channel, struct region_snapshot *snapshot)
{
    *snapshot = (struct region_snapshot){0};
    if (channel->shared && region_snapshot_take(snapshot, &channel->memory, channel->set) < 0)
        return -ENOMEM;
    if (channel->share_failure)
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "regions-no-memory", "",
                             "Regions were not measured: tacho could not make their memory (%s). "
                             "Check ulimit -n, -v and -f.",
                             strerror(-channel->share_failure));
    if (channel->other_version)
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "regions-other-version", "",
                             "A program's regions were not measured: its libtacho does "
                             "not match this tacho. Link it with the same release.");
    if (channel->unmapped)
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "regions-no-room", "",
                             "A program's regions were not measured: it had no room for %zu MiB of "
                             "address space. Raise its ulimit -v.",
                             channel->memory.size >> 20);
    if (was_out_of_reach())
        region_snapshot_note(snapshot, NOTE_INCOMPLETE, "regions-out-of-reach", "",
                             "A program's regions and its calls of tacho_enable() were missed: it "
                             "ran as another user or in another network namespace. Put tacho after "
                             "sudo or unshare.");
    if (!snapshot->arena.exhausted)
        return 0;
    region_snapshot_free(snapshot);
    return -ENOMEM;
}

void channel_drain(struct channel *channel,
                   void (*take)(void *context, const struct region_edge *edges, size_t count),
                   void *context)
{
    if (ACQUIRE(channel->shared) && channel->mode == MODE_TRACE)
        trace_drain(channel->reader, &channel->memory, take, context);
}

uint64_t channel_lost_edges(const struct channel *channel)
{
    if (!ACQUIRE(channel->shared) || memory_is_overwritten(&channel->memory))
        return 0;
    return LOAD(channel->memory.header->losses[LOSS_EDGES]);
}

void channel_region_name(const struct channel *channel, uint32_t region,
                         char name[REGION_NAME_MAX + 1])
{
    name_copy(&channel->memory, region, name);
}

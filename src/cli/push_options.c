#include "cli/push_options.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/window_options.h"
#include "push/credentials.h"

#define DEFAULT_WAIT_NS (10 * NS_PER_S)

enum { DEFAULT_SPOOL_SIZE = 64 << 20 };

static int parse_label(const struct cli_option *option UNUSED, const char *text, void *field,
                       struct tacho_error *error)
{
    return labels_parse(field, text, error);
}

#define AT(member) offsetof(struct push_options, member)

const struct cli_option push_option_table[] = {
    {0, "push", "URL", parse_text, AT(server.url),
     "send each window of --switch-output to this Pyroscope server, as pprof"},
    {0, "push-label", "NAME=VALUE", parse_label, AT(labels),
     "add a label, or replace service_name, host, cgroup or container"},
    {0, "push-credentials", "FILE", parse_text, AT(credentials_file),
     "a file with a token or USER:PASSWORD, in place of $" CREDENTIALS_VARIABLE},
    {0, "push-tenant", "ID", parse_text, AT(server.tenant), "for a server with several tenants"},
    {0, "push-ca", "FILE", parse_text, AT(server.ca_file),
     "trust these certificates, in place of the system's"},
    {0, "push-spool", "SIZE", parse_size, AT(spool_size),
     "the most memory for windows that wait for the server (64M); the oldest are dropped"},
    {0, "push-wait", "TIME", parse_span, AT(wait_ns), "how long to keep trying at the end (10s)"},
    {0},
};

static void tell(const char *text)
{
    struct terminal terminal = terminal_of(stderr);
    terminal_paragraph(&terminal, STYLE_YELLOW, "tacho: ", text);
}

/* The program's name; or NULL, where whole CPUs or cgroups are sampled. */
static const char *service_of(const struct target_options *target)
{
    static char comm[64];
    if (target_is_cpu_wide(target))
        return NULL;
    if (!target_is_attached(target))
        return basename(target->command[0]);
    const struct id_list *tasks = target->pids.ids.len ? &target->pids : &target->tids;
    return file_read_value(comm, sizeof comm, "/proc/%d/comm", tasks->ids.at[0]) < 0 ? NULL : comm;
}

static bool has_details(const struct push_options *options)
{
    return options->labels.list.len || options->credentials_file || options->server.tenant ||
           options->server.ca_file || options->spool_size || options->wait_ns;
}

const char *push_options_finish(struct push_options *options, struct sample_options *sample,
                                const struct target_options *target)
{
    if (!options->server.url)
        return has_details(options) ? "the options that start with --push- need --push URL" : NULL;
    if (!sample->windows.rotates)
        return "--push sends the windows of --switch-output: add --switch-output=15s";
    options->spool_size = options->spool_size ?: DEFAULT_SPOOL_SIZE;
    options->wait_ns = options->wait_ns ?: DEFAULT_WAIT_NS;
    options->service = service_of(target);
    options->copies_stacks =
        sample->call_graph.mode == CALL_GRAPH_DWARF && target_is_cpu_wide(target);
    options->tell = tell;
    sample->cgroups = true;
    return NULL;
}

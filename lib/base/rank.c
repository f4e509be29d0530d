#include "base/rank.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/text.h"

/* An MPI launcher inside a Slurm job inherits Slurm's variables, so Slurm comes last. */
static const struct launcher {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"}, /* MPICH, Intel MPI */
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"PALS_RANKID", NULL},
    {"SLURM_PROCID", "SLURM_NTASKS"},
};

static int64_t number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    uint64_t number;
    return text && text_to_u64(text, &number) && number <= RANKS_MAX ? (int64_t)number : -1;
}

/* Slurm calls a batch script task 0, though nothing has been launched yet. */
static bool is_batch_script(const struct launcher *launcher, int64_t rank)
{
    return rank == 0 && text_equal(launcher->rank, "SLURM_PROCID") && getenv("SLURM_JOB_ID") &&
           !getenv("SLURM_STEP_ID");
}

struct rank rank_from_environment(void)
{
    struct rank rank = {.rank = -1, .size = -1};
    gethostname(rank.host, sizeof rank.host - 1);
    for (const struct launcher *l = launchers; l < launchers + COUNT_OF(launchers); l++) {
        int64_t number = number_in(l->rank), size = number_in(l->size);
        if (number >= 0 && !is_batch_script(l, number)) {
            rank.rank = number;
            rank.size = size > number ? size : -1;
            break;
        }
    }
    return rank;
}

/* The greatest of Slurm's list for the nodes, such as "4(x2),3". */
static uint64_t most_tasks_a_node(const char *list)
{
    uint64_t most = 1;
    for (; list; list = strchr(list, ',')) {
        list += *list == ',';
        most = MAX(most, strtoull(list, NULL, 10));
    }
    return MIN(most, RANKS_MAX);
}

uint64_t rank_count_on_host(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE",
                                            "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                            "PALS_LOCAL_SIZE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (number_in(variables[i]) > 0)
            return (uint64_t)number_in(variables[i]);
    int64_t tasks = number_in("FLUX_JOB_SIZE"), nodes = number_in("FLUX_JOB_NNODES");
    if (tasks > 0 && nodes > 0)
        return (uint64_t)((tasks + nodes - 1) / nodes);
    return most_tasks_a_node(getenv("SLURM_STEP_TASKS_PER_NODE"));
}

struct expansion {
    char *path;
    bool has_rank, has_host, has_pid;
};

static struct expansion expand(const struct rank *rank, const char *pattern)
{
    struct expansion expansion = {0};
    size_t size;
    FILE *out = open_memstream(&expansion.path, &size);
    if (!out)
        return expansion;
    for (const char *at = pattern; *at; at++) {
        switch (at[0] == '%' && at[1] && strchr("rhp%", at[1]) ? *++at : 0) {
        case 'r':
            fprintf(out, "%" PRId64, MAX(rank->rank, 0));
            expansion.has_rank = true;
            break;
        case 'h':
            fputs(rank->host, out);
            expansion.has_host = true;
            break;
        case 'p':
            fprintf(out, "%d", getpid());
            expansion.has_pid = true;
            break;
        default:
            fputc(*at, out);
        }
    }
    if (fclose(out) != 0) {
        free(expansion.path);
        expansion.path = NULL;
    }
    return expansion;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return text_equal(path, "-") || text_starts_with(path, "/dev/std") ||
           text_starts_with(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

char *rank_expand_path(const struct rank *rank, const char *pattern)
{
    struct expansion expansion = expand(rank, pattern);
    char *path = expansion.path;
    bool alone = rank->rank < 0 || rank->size == 1;
    if (!path || alone || expansion.has_rank || (expansion.has_host && expansion.has_pid) ||
        is_stream(path))
        return path;
    const char *name = basename(path), *dot = strrchr(name, '.');
    const char *extension = dot && dot != name ? dot : name + strlen(name);
    char *ranked;
    if (asprintf(&ranked, "%.*s.%" PRId64 "%s", (int)(extension - path), path, rank->rank,
                 extension) < 0)
        ranked = NULL;
    free(path);
    return ranked;
}

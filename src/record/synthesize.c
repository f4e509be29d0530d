#include "record/synthesize.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "perfdata/encode.h"
#include "run/target/mappings.h"
#include "run/target/threads.h"
#include "symbol/lines.h"
#include "symbol/moved_text.h"

/* _text is among the first functions, after the kernel's per-CPU variables. */
enum { KALLSYMS_LINES_MAX = 4096 };

struct finding {
    struct bytes *out;
    const struct perf_event_attr *attr;
    struct origin origin;
    size_t count;
    struct process_mapping kernel;
    VEC(struct process_mapping) mappings; /* of a process, with copies of their paths */
};

static struct finding finding_for(struct bytes *out, const struct sampler *sampler, uint32_t pid)
{
    struct finding finding = {
        .out = out, .attr = &sampler->request.tracking.attr, .origin = sampler_origin(sampler, 0)};
    finding.origin.pid = pid;
    return finding;
}

static void put_mapping(struct bytes *out, const struct finding *finding,
                        const struct process_mapping *mapping)
{
    struct mmap_record mmap = {
        .start = mapping->start,
        .size = mapping->end - mapping->start,
        .file_offset = mapping->file_offset,
        .inode = mapping->inode,
        .is_data = !(mapping->protection & PROT_EXEC),
        .path = mapping->path,
        .major = mapping->major,
        .minor = mapping->minor,
        .protection = (uint32_t)mapping->protection,
        .flags = mapping->shared ? MAP_SHARED : MAP_PRIVATE,
    };
    encode_mmap(out, finding->attr, &finding->origin, &mmap);
}

static void visit_file(const char *path, bool (*visit)(void *context, char *line), void *context)
{
    int fd = file_open_regular(path);
    if (fd < 0)
        return;
    lines_visit(fd, &(uint64_t){0}, visit, context);
    close(fd);
}

/* "ffffffff81000000 T _text". A reader finds how far the kernel has moved from this symbol. */
static bool seek_kernel(void *context, char *line)
{
    struct finding *finding = context;
    uint64_t address;
    bool text = text_ends_with(line, " _text");
    if ((text || text_ends_with(line, " _stext")) && line_take_hex(&line, &address)) {
        finding->kernel.start = finding->kernel.file_offset = address;
        finding->kernel.path = text ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
        return false;
    }
    return ++finding->count < KALLSYMS_LINES_MAX;
}

/* "ext4 983040 1 - Live 0xffffffffc0a01000" */
static bool add_module(void *context, char *line)
{
    struct finding *finding = context;
    char *words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&line, " ");
    uint64_t size, start;
    if (!words[5] || !text_to_u64(words[1], &size) || !text_to_u64(words[5], &start) || !start)
        return true;
    char *path = text_format("[%s]", words[0]);
    struct process_mapping module = {
        .start = start, .end = start + size, .protection = PROT_EXEC, .path = path};
    put_mapping(finding->out, finding, &module);
    free(path);
    if (start > finding->kernel.start)
        finding->kernel.end = MIN(finding->kernel.end, start);
    return true;
}

void synthesize_kernel(struct bytes *out, const struct sampler *sampler)
{
    struct bytes modules = {0};
    struct finding finding = finding_for(&modules, sampler, NO_ID);
    finding.kernel = (struct process_mapping){.end = UINT64_MAX, .protection = PROT_EXEC};
    visit_file("/proc/kallsyms", seek_kernel, &finding);
    if (!finding.kernel.start)
        return;
    visit_file("/proc/modules", add_module, &finding);
    put_mapping(out, &finding, &finding.kernel);
    put_bytes(out, modules.at, modules.len);
    VEC_FREE(&modules);
}

static bool add_mapping(void *context, const struct process_mapping *mapping)
{
    struct finding *finding = context;
    VEC_PUSH(&finding->mappings, *mapping);
    finding->mappings.at[finding->count++].path = text_copy(mapping->path);
    return true;
}

static struct new_mapping as_recorded(const struct finding *finding,
                                      const struct process_mapping *found)
{
    return (struct new_mapping){finding->origin.pid, found->start, found->end - found->start,
                                found->file_offset,  found->path,  .inode = found->inode};
}

/* Code that was moved to huge pages is given as its file's, so that perf finds its names too. */
static void restore_by_neighbour(const struct finding *finding, struct process_mapping *found,
                                 size_t index)
{
    if (index >= finding->count || !(found->protection & PROT_EXEC) ||
        !may_hold_moved_text(found->path) || finding->mappings.at[index].inode == found->inode)
        return;
    struct new_mapping code = as_recorded(finding, found);
    struct new_mapping neighbour = as_recorded(finding, &finding->mappings.at[index]);
    if (!restore_moved_text(&code, &neighbour))
        return;
    *found = finding->mappings.at[index];
    found->start = code.start;
    found->end = code.start + code.size;
    found->file_offset = code.file_offset;
    found->protection = PROT_READ | PROT_EXEC;
}

static void put_mappings(struct finding *finding)
{
    for (size_t i = 0; i < finding->count; i++) {
        struct process_mapping mapping = finding->mappings.at[i];
        restore_by_neighbour(finding, &mapping, i - 1);
        restore_by_neighbour(finding, &mapping, i + 1);
        if (mapping.protection & PROT_EXEC || finding->attr->mmap_data)
            put_mapping(finding->out, finding, &mapping);
    }
    VEC_EACH(mapping, &finding->mappings)
        free((char *)mapping->path);
    VEC_FREE(&finding->mappings);
}

void synthesize_process(struct bytes *out, const struct sampler *sampler, pid_t pid)
{
    struct finding finding = finding_for(out, sampler, (uint32_t)pid);
    struct id_list threads = {0};
    threads_of(pid, &threads);
    VEC_EACH(tid, &threads.ids) {
        char name[64];
        finding.origin.tid = (uint32_t)*tid;
        if (file_read_value(name, sizeof name, "/proc/%d/comm", *tid) == 0)
            encode_comm(out, finding.attr, &finding.origin, name);
    }
    finding.origin.tid = (uint32_t)pid;
    /* A thread that has ended shows no mappings, even if it was the first. */
    for (size_t i = 0; i < threads.ids.len && !finding.count; i++)
        mappings_visit(threads.ids.at[i], add_mapping, &finding);
    put_mappings(&finding);
    VEC_FREE(&threads.ids);
}

void synthesize_command(struct bytes *out, const struct sampler *sampler, pid_t pid,
                        const char *program)
{
    struct finding finding = finding_for(out, sampler, (uint32_t)pid);
    finding.origin.tid = (uint32_t)pid;
    char name[16]; /* the kernel cuts it to this */
    snprintf(name, sizeof name, "%s", basename(program));
    encode_comm(out, finding.attr, &finding.origin, name);
}

static void add_process_of(struct id_list *processes, const struct id_list *threads)
{
    VEC_EACH(tid, &threads->ids) {
        pid_t pid = thread_process(*tid);
        bool known = pid < 0;
        VEC_EACH(other, &processes->ids)
            known |= *other == pid;
        if (!known)
            VEC_PUSH(&processes->ids, pid);
    }
}

void processes_to_synthesize(const struct target_options *target, const struct run *run,
                             struct id_list *processes)
{
    if (target_is_cpu_wide(target))
        all_processes(processes);
    add_process_of(processes, run_processes(run));
    add_process_of(processes, &target->tids);
}

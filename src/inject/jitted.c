#include "inject/jitted.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/text.h"
#include "inject/jit_elf.h"
#include "perfdata/encode.h"
#include "symbol/jit_dump.h"
#include "symbol/space.h"

struct injected_dump {
    struct jit_dump dump;
    struct jit_code code;
    struct stat status;
    size_t done;          /* of its entries */
    struct origin origin; /* of its own mapping, but with the time of the last entry */
    uint32_t event;
};

static void note_left_out(struct jitted *jitted, const struct jit_dump *dump)
{
    int failure = dump->file.failure;
    notes_add_on(jitted->notes, NOTE_INCOMPLETE, "dump-left-out", dump->file.path,
                 "%s is left out: %s.", dump->file.path,
                 failure == -EPERM     ? "it is a link, or belongs to another user"
                 : failure             ? strerror(-failure)
                 : dump->has_own_clock ? "its times are not on the clock of the samples"
                                       : "it is not a jitdump file");
}

static int add_dump(struct jitted *jitted, const struct timed_record *record,
                    const struct mmap_record *mmap, struct tacho_error *error)
{
    const struct perf_event_attr *attr = &jitted->header->events.at[record->event].attr;
    if (!attr->use_clockid || attr->clockid != CLOCK_MONOTONIC || !attr->sample_id_all ||
        !(attr->sample_type & PERF_SAMPLE_TIME)) {
        error_describe(error, -EINVAL, "the samples are not on the clock of %s", mmap->path);
        error_remedy(error, "Record with tacho, or give perf record -k mono.");
        return -EINVAL;
    }
    size_t known = jitted->paths.items.len;
    if (intern(&jitted->paths, mmap->path) < known)
        return 0;
    struct injected_dump *new = NEW(struct injected_dump);
    VEC_PUSH(&jitted->dumps, new);
    new->event = record->event;
    decode_origin(attr, record->bytes, &new->origin);
    new->origin.pid = mmap->pid;
    new->origin.tid = mmap->tid;
    struct jit_writer writer = jit_writer_of(0);
    new->dump.file = jit_file_new(&writer, mmap->path, mmap->path);
    jit_file_reopen(&new->dump.file);
    jit_dump_follow(&new->dump, &new->code, 0);
    if (!new->dump.position || new->dump.has_own_clock ||
        (new->dump.has_ended && !new->code.entries.len) ||
        fstat(new->dump.file.fd, &new->status) < 0) {
        note_left_out(jitted, &new->dump);
        new->code.entries.len = 0;
    }
    jitted->next_due = 0;
    return 0;
}

/* Whoever may not read the dump may not read the code either. */
static int save(const char *path, const struct bytes *bytes, mode_t mode)
{
    struct file_draft draft;
    unlink(path); /* rather than write to what another has put there */
    int result = draft_open(&draft, path);
    if (result < 0)
        return result;
    result =
        fchmod(draft.fd, mode & 0644) < 0 ? -errno : write_fully(draft.fd, bytes->at, bytes->len);
    result = result ?: draft_publish(&draft);
    draft_close(&draft);
    return result;
}

static int put_next_entry(struct jitted *jitted, struct injected_dump *from, struct bytes *out,
                          struct tacho_error *error)
{
    const struct jit_entry *entry = &from->code.entries.at[from->done++];
    uint64_t size = entry->end - entry->start;
    if (!entry->code_at)
        return 0;
    const char *dump_path = from->dump.file.path;
    char *path = text_format("%.*s/jitted-%u-%zu.so", (int)(strrchr(dump_path, '/') - dump_path),
                             dump_path, from->origin.pid, from->done - 1);
    void *code = allocate(size, 1);
    int result = 0;
    if (pread(from->dump.file.fd, code, size, (off_t)entry->code_at) == (ssize_t)size) {
        struct bytes elf = {0};
        struct build_id id = jit_elf_make(
            &elf, entry, code, entry->line_count ? from->code.lines.at + entry->first_line : NULL,
            from->dump.machine);
        if ((result = save(path, &elf, from->status.st_mode)) < 0)
            error_describe_system(error, result, "cannot write %s", path);
        VEC_FREE(&elf);
        from->origin.time = MAX(from->origin.time, entry->time);
        encode_mmap(out, &jitted->header->events.at[from->event].attr, &from->origin,
                    &(struct mmap_record){.start = entry->start,
                                          .size = entry->frames_in_memory
                                                      ? roundup(size, 8) + entry->frames_in_memory
                                                      : size,
                                          .file_offset = JIT_ELF_CODE_OFFSET,
                                          .build_id = id.bytes,
                                          .build_id_size = id.size,
                                          .path = path,
                                          .protection = PROT_READ | PROT_EXEC,
                                          .flags = MAP_PRIVATE});
    }
    free(code);
    free(path);
    return result;
}

static int put_due_entries(struct jitted *jitted, uint64_t now, struct bytes *out,
                           struct tacho_error *error)
{
    jitted->next_due = UINT64_MAX;
    VEC_EACH(each, &jitted->dumps) {
        struct injected_dump *dump = *each;
        const struct jit_entry *entries = dump->code.entries.at;
        while (dump->done < dump->code.entries.len && entries[dump->done].time <= now) {
            int result = put_next_entry(jitted, dump, out, error);
            if (result < 0)
                return result;
        }
        if (dump->done < dump->code.entries.len)
            jitted->next_due = MIN(jitted->next_due, entries[dump->done].time);
        else
            close_fd(&dump->dump.file.fd);
    }
    return 0;
}

/* Each change of a page's protection is a new mapping of the runtime's whole area. */
static bool would_hide_code(const struct jitted *jitted, const struct mmap_record *mmap)
{
    VEC_EACH(dump, &jitted->dumps)
        for (size_t i = (*dump)->origin.pid == mmap->pid ? (*dump)->done : 0; i--;) {
            const struct jit_entry *entry = &(*dump)->code.entries.at[i];
            if (entry->start - mmap->start < mmap->size)
                return true;
        }
    return false;
}

int jitted_take(struct jitted *jitted, const struct timed_record *record, struct bytes *out,
                struct tacho_error *error)
{
    int result =
        record->time >= jitted->next_due ? put_due_entries(jitted, record->time, out, error) : 0;
    uint32_t type = record_header(record->bytes).type;
    struct mmap_record mmap;
    if (result < 0 || (type != PERF_RECORD_MMAP && type != PERF_RECORD_MMAP2) ||
        !decode_mmap(record->bytes, &mmap))
        return result ?: 1;
    if (is_jit_dump_path(mmap.path))
        return add_dump(jitted, record, &mmap, error) ?: 1;
    return !is_anonymous_path(mmap.path) || !would_hide_code(jitted, &mmap);
}

void jitted_free(struct jitted *jitted)
{
    VEC_EACH(dump, &jitted->dumps) {
        jit_dump_free(&(*dump)->dump);
        jit_code_free(&(*dump)->code);
        free(*dump);
    }
    VEC_FREE(&jitted->dumps);
    interner_free(&jitted->paths);
}

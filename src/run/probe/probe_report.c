#include "run/probe/probe_report.h"

#include <unistd.h>

#include "base/file.h"
#include "support/memory.h"

void probe_report_write(int fd, const struct tacho_error *failure, const struct notes *notes,
                        struct probe_observer *observer)
{
    struct bytes out = {0};
    put_bytes(&out, failure, sizeof *failure);
    put_u64(&out, notes->list.len);
    VEC_EACH(note, &notes->list) {
        put_u8(&out, (uint8_t)note->weight);
        put_string(&out, note->key);
        put_string(&out, note->subject);
        put_string(&out, note->text);
    }
    if (observer)
        observer->pack(observer, &out);
    put_u64(&out, out.len);
    write_fully(fd, out.at, out.len);
    VEC_FREE(&out);
}

bool probe_report_read(int fd, struct tacho_error *failure, struct notes *notes,
                       struct probe_observer *observer)
{
    off_t size = lseek(fd, 0, SEEK_END) - (off_t)sizeof(uint64_t), written = 0;
    if (size < 0 || pread(fd, &written, sizeof written, size) < 0 || written != size)
        return false;
    void *bytes = allocate((size_t)size, 1);
    struct cursor in = cursor_over(bytes, pread(fd, bytes, (size_t)size, 0) < 0 ? 0 : (size_t)size);
    take_into(&in, failure, sizeof *failure);
    for (uint64_t left = take_u64(&in); left; left--) {
        struct note note = {.weight = take_u8(&in)};
        note.key = take_string(&in);
        note.subject = take_string(&in);
        note.text = take_string(&in);
        notes_add_copy(notes, &note);
    }
    if (observer)
        observer->unpack(observer, &in);
    free(bytes);
    return true;
}

/* Where a replay's records come from: a file, or a recorder that is running. */
#pragma once

#include "perfdata/header.h"
#include "perfdata/order.h"
#include "support/notes.h"

typedef void record_visitor(void *context, const void *record);

/* Where one window of a run follows another. Snapshots may overlap, or lie apart. */
struct window_seam {
    uint64_t earlier_end, later_start;
};

/* What happened before this time has either been told already, or is no part of any window. */
static inline uint64_t seam_news_from(struct window_seam seam)
{
    return seam.later_start == seam.earlier_end ? 0 : MAX(seam.earlier_end + 1, seam.later_start);
}

struct record_source {
    /* Gives 1 and the next record, which holds until the next call; 0 at the end; and -EAGAIN if
     * there is none just now. The kernel's records come in order of time, each with its event.
     * Those of tools come as soon as they are met, with NO_EVENT. A cut or damaged recording ends
     * early, with a note. */
    int (*next)(struct record_source *source, struct timed_record *record,
                struct tacho_error *error);

    void (*close)(struct record_source *source);

    /* These three are NULL where the records can be had only once. */
    void (*rewind)(struct record_source *source);
    double (*progress)(const struct record_source *source); /* from 0 to 1 */
    /* Visits all the records, in any order, and leaves next() where it is. */
    void (*look_ahead)(struct record_source *source, record_visitor *visit, void *context);

    const char *name;     /* for messages */
    struct header header; /* which may grow as the records come */
    bool is_pipe;         /* its features are among the records, and so are tacho's names, last */
    struct window_seam seam; /* before the window whose records are coming; or all zero */

    /* Complete after the last record. */
    struct notes notes; /* on what could not be read */
    bool ended_early;
    uint64_t stray_records; /* damaged, or of no known event; its user adds those that it finds */
};

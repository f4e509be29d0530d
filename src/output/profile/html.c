/* Appends a profile to the page, in the form that web/profile.js reads. */
#include "output/profile/html.h"

#include "base/text.h"
#include "output/profile/html_code.h"
#include "output/profile/html_numbers.h"
#include "output/profile/html_text.h"
#include "profile/facts.h"
#include "replay/time_of_day.h"
#include "symbol/demangle.h"

/* All of web/ as one text, from cmake/embed_page.cmake. */
extern const unsigned char page_template[];

struct page {
    const struct profile *profile;
    uint32_t event;
    bool is_diff;
    struct page_code code; /* all zero for none */
};

static json_t *json_function(const struct profile_function *function)
{
    char *brief = name_shorten(function->name, SHORT_NAME_BYTES);
    json_t *object =
        json_pack("{so so* sI sb}", "name", json_printable(function->name), "short",
                  text_equal(brief, function->name) ? NULL : json_printable(brief), "binary",
                  (json_int_t)function->dso, "named", function->kind == FUNCTION_NAMED);
    if (function->kind == FUNCTION_UNSAMPLED)
        json_object_set_new(object, "unsampled", json_true());
    free(brief);
    return object;
}

static json_t *json_recording(const struct profile_recording *recording)
{
    return json_pack("{so so so so sf ss*}", "path", json_printable(recording->path), "command",
                     json_printable(recording->command), "host", json_printable(recording->host),
                     "cpu", json_printable(recording->cpu), "duration",
                     (double)(recording->end_ns - recording->start_ns), "date",
                     recording->date_ns ? format_date(recording->date_ns, 0).text : NULL);
}

static json_t *json_event(const struct profile_event *event)
{
    /* clang-format off */
    return json_pack("{so sb sb sb sb sb sb sI}",
        "name", json_printable(event->name),
        "inNs", event->in_ns,
        "inBytes", event->in_bytes,
        "hasWaits", event->has_waits,
        "lacksCounts", event->lacks_counts,
        "lacksPeriods", event->lacks_periods,
        "mixesUnits", event->lacks_periods && event->has_periods,
        "samples", (json_int_t)event->weight.samples);
    /* clang-format on */
}

static json_t *json_thread(const struct profile_thread *thread)
{
    return json_pack("{so si si sI}", "name", json_printable(thread->comm), "pid", (int)thread->pid,
                     "tid", (int)thread->tid, "recording", (json_int_t)thread->recording);
}

static json_t *json_binary(const struct profile_dso *dso)
{
    return json_pack("{so sb}", "name", json_printable(dso->name), "kernel", dso->is_kernel);
}

static json_t *json_region(const struct profile_region *region)
{
    return json_pack("{so si}", "name", json_printable(region->name), "parent",
                     (int)region->parent);
}

static json_t *json_note(const struct note *note)
{
    return json_printable(note->text);
}

static json_t *json_notes(const struct profile *profile)
{
    struct notes shown = notes_by_weight(&profile->notes, NOTE_SCOPE);
    json_t *array = JSON_ARRAY(&shown.list, json_note);
    notes_free(&shown);
    return array;
}

/* As in the table of `report`, a function is inlined if none of its code stands by itself. */
static json_t *json_functions(const struct profile *profile)
{
    json_t *array = JSON_ARRAY(&profile->functions, json_function);
    VEC_EACH(frame, &profile->frames)
        if (frame->inlined)
            json_object_set_new(json_array_get(array, frame->function), "inlined", json_true());
    VEC_EACH(frame, &profile->frames)
        if (!frame->inlined)
            json_object_del(json_array_get(array, frame->function), "inlined");
    return array;
}

static json_t *json_names(const struct page *page)
{
    const struct profile *profile = page->profile;
    /* clang-format off */
    return must_have(json_pack("{ss sb sb sb sI sf so* so so so so so so so}",
        "version", TACHO_VERSION_TEXT,
        "diff", page->is_diff,
        "hasCode", page->code.listings != NULL,
        "hasTimes", profile_knows(profile, FACT_TIME),
        "event", (json_int_t)page->event,
        "lost", (double)profile->lost,
        "filter", profile->filter ? json_printable(profile->filter) : NULL,
        "notes", json_notes(profile),
        "recordings", JSON_ARRAY(&profile->recordings, json_recording),
        "events", JSON_ARRAY(&profile->events, json_event),
        "threads", JSON_ARRAY(&profile->threads, json_thread),
        "binaries", JSON_ARRAY(&profile->dsos, json_binary),
        "functions", json_functions(profile),
        "regions", JSON_ARRAY(&profile->regions, json_region)));
    /* clang-format on */
}

/* With no '<' in it, nothing in a script element can end it. JSON has one only within strings. */
static int write_without_tags(const char *json, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(json[i], stream);
    }
    return 0;
}

static void write_json(FILE *stream, const char *id, const json_t *json)
{
    fprintf(stream, "<script id=\"%s\" type=\"application/json\">", id);
    json_dump_callback(json, write_without_tags, stream, JSON_COMPACT | JSON_ENSURE_ASCII);
    fputs("</script>\n", stream);
}

static void write_page(FILE *stream, const struct page *page)
{
    fputs((const char *)page_template, stream);
    json_t *names = json_names(page);
    write_json(stream, "names", names);
    json_decref(names);
    if (page->code.listings)
        write_json(stream, "listings", page->code.listings);
    html_write_numbers(stream, page->profile, page->is_diff, page->code.instructions);
    fputs("</body>\n</html>\n", stream);
}

void html_write(FILE *stream, const struct profile *profile, uint32_t event)
{
    write_page(stream, &(struct page){profile, event, .is_diff = false});
}

void html_write_with_code(FILE *stream, struct profile *profile,
                          const struct annotate_request *request)
{
    struct page page = {profile, request->event, .code = page_code_make(profile, *request)};
    write_page(stream, &page);
    page_code_free(&page.code);
}

void html_write_diff(FILE *stream, const struct diff *diff)
{
    write_page(stream, &(struct page){diff->profile, diff->event, .is_diff = true});
}

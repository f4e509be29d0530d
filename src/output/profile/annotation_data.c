#include "output/profile/annotation_data.h"

#include "output/profile/report_data.h"
#include "support/json_file.h"
#include "support/printable.h"

struct annotation_writer {
    const struct profile *profile;
    const struct annotation_view *view;
    const struct annotation *annotation;
    bool has_several_events;
};

static json_t *address_of_instruction(const struct annotation *annotation, uint32_t instruction)
{
    return json_address(annotation->instructions.at[instruction].address);
}

/* `wholes` are by event; without them, shares are of the profile. */
static void put_weights(json_t *object, const struct annotation_writer *writer,
                        const struct weight *weights, const struct weight *wholes)
{
    const struct profile_event *events = writer->profile->events.at;
    json_t *by_name = writer->has_several_events ? json_object() : NULL;
    for (uint32_t i = 0; i < writer->profile->events.len; i++) {
        struct weight whole = wholes ? wholes[i] : events[i].weight;
        if (i == writer->view->event)
            json_put_weight(object, "self", weights[i], whole);
        if (!by_name || !events[i].weight.samples)
            continue;
        json_t *event = json_object(), *name = json_text(events[i].name);
        json_put_weight(event, "self", weights[i], whole);
        json_put(by_name, json_string_value(name), event);
        json_decref(name);
    }
    if (by_name)
        json_put(object, "events", by_name);
}

static void put_place(json_t *object, const struct code_origin *origin)
{
    json_put(object, "file", origin && origin->file ? json_text(origin->file) : json_null());
    json_put(object, "line", origin && origin->line ? json_integer(origin->line) : json_null());
}

/* The innermost first, each with the place of its call. */
static json_t *inlined_json(const struct annotation *annotation, const struct code_origin *origin)
{
    json_t *calls = json_array();
    while (origin->caller != PROFILE_NONE) {
        json_t *call = json_object();
        json_put(call, "symbol", json_text(origin->function));
        origin = &annotation->origins.at[origin->caller];
        put_place(call, origin);
        json_push(calls, call);
    }
    return calls;
}

static void put_branch_counts(json_t *object, struct branch_counts counts, bool is_conditional)
{
    json_put(object, "taken", json_count(counts.taken));
    json_put(object, "mispredicted", json_count(counts.mispredicted));
    if (is_conditional && counts.passes)
        json_put(object, "taken_percent",
                 json_percent((double)counts.passes_taken / (double)counts.passes));
}

static json_t *instruction_json(const struct annotation_writer *writer,
                                const struct annotated_instruction *instruction)
{
    const struct annotation *annotation = writer->annotation;
    const struct code_origin *origin =
        instruction->origin == PROFILE_NONE ? NULL : &annotation->origins.at[instruction->origin];
    json_t *object = json_object();
    json_put(object, "address",
             annotation->is_interpreted ? json_null() : json_address(instruction->address));
    json_put(object, "text", annotation->absence ? json_null() : json_text(instruction->text));
    put_place(object, origin);
    put_weights(object, writer, instruction->weights, annotation->weights);
    if (origin && origin->caller != PROFILE_NONE)
        json_put(object, "inlined", inlined_json(annotation, origin));
    if (instruction->target != PROFILE_NONE)
        json_put(object, "target", address_of_instruction(annotation, instruction->target));
    if (instruction->target_name)
        json_put(object, "target_symbol", json_text(instruction->target_name));
    if (instruction->loop != PROFILE_NONE)
        json_put(object, "loop", json_integer(instruction->loop));
    if (instruction->cause != PROFILE_NONE)
        json_put(object, "likely_cause", address_of_instruction(annotation, instruction->cause));
    if (instruction->caused.samples)
        json_put_weight(object, "caused", instruction->caused,
                        annotation->weights[writer->view->event]);
    if (instruction->branches.taken ||
        (instruction->flow == FLOW_BRANCH && instruction->branches.passes))
        put_branch_counts(object, instruction->branches, instruction->flow == FLOW_BRANCH);
    return object;
}

/* Without its instructions. */
static json_t *function_json(const struct annotation_writer *writer)
{
    const struct annotation *annotation = writer->annotation;
    const struct profile_function *function = &writer->profile->functions.at[annotation->function];
    json_t *object = json_object(), *loops = json_array();
    json_put(object, "symbol", json_text(function->name));
    json_put(object, "dso", json_text(writer->profile->dsos.at[function->dso].name));
    put_weights(object, writer, annotation->weights, NULL);
    VEC_EACH(loop, &annotation->loops) {
        json_t *entry = json_object();
        json_put(entry, "first", address_of_instruction(annotation, loop->first));
        json_put(entry, "last", address_of_instruction(annotation, loop->last));
        json_put(entry, "parent",
                 loop->parent == PROFILE_NONE ? json_null() : json_integer(loop->parent));
        put_weights(entry, writer, loop->weights, annotation->weights);
        json_push(loops, entry);
    }
    json_put(object, "loops", loops);
    return object;
}

void annotations_write_json(FILE *stream, const struct profile *profile,
                            const struct annotations *all, const struct annotation_view *view)
{
    struct annotation_writer writer = {profile, .view = view};
    for (uint32_t i = 0; !view->alone && i < profile->events.len; i++)
        writer.has_several_events |= i != view->event && profile->events.at[i].weight.samples;
    json_t *document = profile_stats_json(profile);
    json_put(document, "event",
             profile->events.len ? json_text(profile->events.at[view->event].name) : json_null());
    struct data_rows functions = json_rows_start(stream, document, "functions");
    VEC_EACH(annotation, &all->list) {
        writer.annotation = annotation;
        fputs(functions.count++ ? ",\n" : "\n", stream);
        struct data_rows rows = json_rows_start(stream, function_json(&writer), "instructions");
        VEC_EACH(instruction, &annotation->instructions)
            data_rows_add(&rows, instruction_json(&writer, instruction));
        json_rows_end(&rows);
    }
    json_rows_end(&functions);
}

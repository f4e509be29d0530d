#include "perfdata/extras.h"
#include "testing.h"

enum { MANY = 30000, VERSION_AT = 13, KIND_AT = 14 };

static size_t next_record(const struct bytes *records, size_t at, struct extra *extra)
{
    assert_int_equal(extra_decode(records->at + at, extra, NULL), 0);
    return at + record_header(records->at + at).size;
}

static struct recorded_edge nth_edge(size_t n)
{
    return (struct recorded_edge){.time_ns = n * n,
                                  .pid = 7,
                                  .tid = n < 10 ? 7 : 8,
                                  .region = n % RECORDED_REGIONS_MAX,
                                  .kind = (enum recorded_edge_kind)(n % 3)};
}

TEST(edges_go_on_over_records_and_threads)
{
    VEC(struct recorded_edge) edges = {0};
    for (size_t n = 0; n < MANY; n++)
        VEC_PUSH(&edges, nth_edge(n));
    struct bytes records = {0};
    extra_put_edges(&records, edges.at, edges.len);

    size_t count = 0;
    for (size_t at = 0; at < records.len;) {
        struct extra extra;
        at = next_record(&records, at, &extra);
        for (struct recorded_edge edge; extra_next_edge(&extra.edges, &edge); count++)
            assert_memory_equal(&edge, &edges.at[count], sizeof edge);
    }
    assert_int_equal(count, MANY);
    VEC_FREE(&edges);
    VEC_FREE(&records);
}

static void check_functions(void *context, struct extra *extra)
{
    size_t *count = context;
    assert_int_equal(extra->kind, EXTRA_FUNCTIONS);
    assert_int_equal(strlen(extra->functions.path), EXTRA_TEXT_MAX);
    for (struct carried_function f; extra_next_function(&extra->functions, &f); ++*count) {
        assert_int_equal(f.start, UINT64_MAX - 100 + *count);
        assert_int_equal(f.end, UINT64_MAX);
        assert_int_equal(strlen(f.name), EXTRA_TEXT_MAX);
    }
}

TEST(the_longest_names_fit_and_longer_are_cut)
{
    static char text[4 * EXTRA_TEXT_MAX];
    memset(text, 'x', sizeof text - 1);
    struct carried_function functions[9];
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        functions[i] = (struct carried_function){UINT64_MAX - 100 + i, UINT64_MAX, text};
    struct bytes records = {0}, section = {0};
    extra_put_functions(&records, &(struct extra_functions){.path = text}, functions,
                        COUNT_OF(functions));
    extras_section_put(&section, &records);

    size_t count = 0;
    assert_int_equal(
        extras_section_visit(cursor_over(section.at, section.len), check_functions, &count, NULL),
        0);
    assert_int_equal(count, COUNT_OF(functions));
    for (size_t size = 0; size < section.len; size++)
        assert_int_equal(
            extras_section_visit(cursor_over(section.at, size), check_functions, &count, NULL),
            -EBADMSG);
    VEC_FREE(&records);
    VEC_FREE(&section);
}

TEST(a_later_kind_is_skipped_and_a_later_version_refused)
{
    struct bytes record = {0};
    struct extra extra;
    struct tacho_error error;
    extra_put_end(&record);
    record.at[KIND_AT] = 99;
    assert_int_equal(extra_decode(record.at, &extra, &error), 0);
    assert_int_equal(extra.kind, EXTRA_NONE);

    record.at[KIND_AT] = EXTRA_START;
    ((struct perf_event_header *)record.at)->size = KIND_AT + 2; /* its fields are cut off */
    assert_int_equal(extra_decode(record.at, &extra, &error), -EBADMSG);

    record.at[VERSION_AT]++;
    assert_int_equal(extra_decode(record.at, &extra, &error), -ENOTSUP);
    assert_contains(error.message, "version 2");
    VEC_FREE(&record);
}

#define MARKS_OF(...)                                                   \
    chain_marks((struct words){(const void *)(uint64_t[]){__VA_ARGS__}, \
                               COUNT_OF(((uint64_t[]){__VA_ARGS__}))})

TEST(further_user_words_mark_a_chain)
{
    const uint64_t user = PERF_CONTEXT_USER, kernel = PERF_CONTEXT_KERNEL;
    assert_false(MARKS_OF(kernel, 1, user, 2).truncated);
    assert_int_equal(MARKS_OF(kernel, 1, user, 2).inferred_from, 4);
    assert_true(MARKS_OF(kernel, 1, user).truncated);
    assert_int_equal(MARKS_OF(user, 1, user).inferred_from, 3);
    assert_false(MARKS_OF(user, 1, user, 2, 3).truncated);
    assert_int_equal(MARKS_OF(user, 1, user, 2, 3).inferred_from, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_go_on_over_records_and_threads),
        cmocka_unit_test(the_longest_names_fit_and_longer_are_cut),
        cmocka_unit_test(a_later_kind_is_skipped_and_a_later_version_refused),
        cmocka_unit_test(further_user_words_mark_a_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

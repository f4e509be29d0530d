/* Saved results of stat, through all that reads them: merge, compare and budgets. */
#include <stdio.h>

#include "../tests/budgets.h"
#include "fuzz.h"
#include "output/stat/comparison.h"
#include "output/stat/merged.h"
#include "stat/result/json.h"

static void merge(const struct result *result, FILE *out)
{
    struct merged merged = {0};
    merged_add(&merged, result, "a", NULL);
    merged_add(&merged, result, "b", NULL);
    merged_finish(&merged);
    merged_write(&merged, SECTIONS_TABLE, out);
    merged_write(&merged, SECTIONS_JSON, out);
    merged_write(&merged, SECTIONS_CSV, out);
    merged_free(&merged);
}

static void compare(const struct result *result, FILE *out)
{
    struct comparison comparison = {0};
    for (size_t i = 0; i < 2; i++) {
        comparison_add_contender(&comparison, "a", true);
        comparison_add_result(&comparison, i, result);
    }
    comparison_judge(&comparison, 0.01);
    comparison_write(&comparison, SECTIONS_MARKDOWN, out);
    comparison_write(&comparison, SECTIONS_JSON, out);

    struct budgets budgets = {0};
    struct budget_findings findings = {0};
    budgets_add(&budgets, "page-faults<=-2%", NULL);
    VEC_EACH(word, &result->command)
        budgets_add(&budgets, *word, NULL);
    comparison_check_budgets(&comparison, &budgets, &findings);
    budget_findings_free(&findings);
    budgets_free(&budgets);
    comparison_free(&comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *out;
    out = out ? out : fopen("/dev/null", "we");
    struct result result;
    struct tacho_error error;
    if (result_load(&result, fuzz_file(data, size), &error) == 0) {
        result_write_json(&result, out);
        merge(&result, out);
        compare(&result, out);
        result_free(&result);
    }
    return 0;
}

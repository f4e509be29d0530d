#include "cli/budget_options.h"

#include "output/term/terminal.h"

static int parse_budget(const struct cli_option *option UNUSED, const char *text, void *field,
                        struct tacho_error *error)
{
    return budgets_add(field, text, error);
}

const struct cli_option budget_option_table[] = {
    {0, "budget", "BUDGET", parse_budget, 0,
     "exit with 3 unless this holds, as in 'page-faults<=1200' or 'solve:instructions<=+2%'; may "
     "be repeated"},
    {0, "baseline", "FILE", parse_text, offsetof(struct budgets, baseline_path),
     "the saved result of stat that budgets with a sign count from"},
    {0},
};

int tell_of_budgets(const struct budget_findings *findings)
{
    struct terminal terminal = terminal_of(stderr);
    VEC_EACH(note, &findings->doubts.list)
        terminal_paragraph(&terminal, STYLE_YELLOW, "budget: ", note->text);
    VEC_EACH(note, &findings->broken.list)
        terminal_paragraph(&terminal, STYLE_RED, "budget: ", note->text);
    return findings->broken.list.len ? EXIT_BUDGET_BROKEN : 0;
}

#include <locale.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/complain.h"
#include "cli/help.h"
#include "cli/persona.h"
#include "run/target/process_state.h"
#include "support/memory.h"

static int dispatch(const char *name, int argc, char **argv)
{
    struct tacho_error error;
    const struct command *command = command_named(name, &error);
    if (command)
        return command_main(command, argc, argv);
    complain(&error, EXIT_USAGE);
    return persona()->no_command_status;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return persona()->no_command_status;
    }
    const char *word = argv[1];
    if (text_equal(word, "--version") || text_equal(word, "-v") || text_equal(word, "-vv") ||
        text_equal(word, "version")) {
        persona()->print_version(argv + 1);
        return 0;
    }
    if (!text_equal(word, "--help") && !text_equal(word, "-h") && !text_equal(word, "help"))
        return dispatch(word, argc - 1, argv + 1);
    if (argc > 2)
        return dispatch(argv[2], 2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    help_print_overview(stdout);
    return 0;
}

int main(int argc, char **argv)
{
    cli_argv = argv;
    process_state_hold_snapshot_signal();
    memory_expect_shortage();
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the width of characters; numbers stay as in C */
    int skipped = argc > 1 && text_equal(argv[1], "--no-pager"); /* there is never one */
    int status = run(argc - skipped, argv + skipped);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        struct tacho_error error;
        error_describe_system(&error, -errno, "cannot write to standard output");
        return complain_of_output(&error, EXIT_BAD_INPUT);
    }
    if (persona()->end)
        persona()->end(status);
    return status;
}

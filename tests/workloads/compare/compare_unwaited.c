/* compare_unwaited HOW PAGES: a child touches so many pages, and nobody waits for it. It is
 * "ignored" with SIGCHLD, "orphaned" once it has ended, or left "running" until its input ends. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../gate/pages.h"

int main(int argc, char **argv)
{
    int touched[2];
    char byte = 0;
    if (argc != 3 || pipe(touched) < 0)
        return 2;
    bool stays = strcmp(argv[1], "running") == 0;
    if (strcmp(argv[1], "ignored") == 0)
        signal(SIGCHLD, SIG_IGN);
    if (fork() == 0) {
        size_t count = strtoul(argv[2], NULL, 10);
        touch_pages(map_pages(count), count);
        close(touched[1]);
        return stays && read(STDIN_FILENO, &byte, 1) < 0;
    }
    close(touched[1]);
    if (stays)
        return read(touched[0], &byte, 1) < 0;
    waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT);
    return 0;
}

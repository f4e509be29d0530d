/* many_mappings N: maps its own file as code so many times, each below the last. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char **words)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 0; left > 0; left--)
        if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
            return 1;
    return 0;
}

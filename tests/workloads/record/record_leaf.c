/* Takes N page faults in touch(), a leaf that makes no frame, under visit(). Usage: record_leaf N
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) static void touch(volatile char *page)
{
    *page = 1;
}

__attribute__((noinline)) static void visit(char *pages, size_t count, size_t page_size)
{
    for (size_t i = 0; i < count; i++)
        touch(pages + i * page_size);
}

int main(int argc, char **argv)
{
    size_t page_size = (size_t)getpagesize(), count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    char *pages =
        mmap(NULL, count * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 2;
    madvise(pages, count * page_size, MADV_NOHUGEPAGE);
    visit(pages, count, page_size);
    return 0;
}

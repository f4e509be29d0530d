/* A program with a shared libpython. The test that runs it builds it. */
#if __has_include(<Python.h>)
#include <Python.h>

__attribute__((noinline)) static int host_python(int count, char **words)
{
    return Py_BytesMain(count, words);
}

int main(int count, char **words)
{
    return host_python(count, words);
}
#endif

/* Starts one short thread after another, until it is killed. */
#include <pthread.h>

static void *do_nothing(void *nothing)
{
    return nothing;
}

int main(void)
{
    pthread_t thread;
    while (pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
    return 1;
}

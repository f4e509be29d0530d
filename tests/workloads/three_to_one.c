/* Calls one function three times as often as another. */

__attribute__((noinline)) static void often(void)
{
    __asm__ volatile("");
}

__attribute__((noinline)) static void seldom(void)
{
    __asm__ volatile("nop");
}

int main(void)
{
    for (volatile long i = 0; i < 3000000; i++)
        if (i % 4)
            often();
        else
            seldom();
    return 0;
}

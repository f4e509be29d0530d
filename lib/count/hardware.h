/* The instructions that read a counter and the cycle clock in user mode, or ask the kernel.
 *
 * read() is a point of cancellation and pays for being one, and after a system call each return is
 * mispredicted. So hardware_read_call() is inline. It gives a size or a negative errno. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#if defined(__x86_64__)

static inline uint64_t hardware_counter(uint32_t number)
{
    uint32_t low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(number));
    return (uint64_t)high << 32 | low;
}

static inline uint64_t hardware_clock(void)
{
    return __builtin_ia32_rdtsc();
}

static inline long hardware_read_call(long fd, void *bytes, size_t size)
{
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(fd), "S"(bytes), "d"(size)
                     : "rcx", "r11", "memory");
    return result;
}

#elif defined(__aarch64__)

#define READ_REGISTER(name)                               \
    ({                                                    \
        uint64_t value_;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(value_)); \
        value_;                                           \
    })

#define COUNTER(n) \
    case n:        \
        return READ_REGISTER("pmevcntr" #n "_el0");

/* A register's name is part of the instruction, so each counter needs its own. */
static inline __attribute__((always_inline)) uint64_t hardware_counter(uint32_t number)
{
    switch (number) {
        /* clang-format off */
    COUNTER(0)  COUNTER(1)  COUNTER(2)  COUNTER(3)  COUNTER(4)  COUNTER(5)  COUNTER(6)  COUNTER(7)
    COUNTER(8)  COUNTER(9)  COUNTER(10) COUNTER(11) COUNTER(12) COUNTER(13) COUNTER(14) COUNTER(15)
    COUNTER(16) COUNTER(17) COUNTER(18) COUNTER(19) COUNTER(20) COUNTER(21) COUNTER(22) COUNTER(23)
    COUNTER(24) COUNTER(25) COUNTER(26) COUNTER(27) COUNTER(28) COUNTER(29) COUNTER(30)
            /* clang-format on */
            case 31 : return READ_REGISTER("pmccntr_el0");
    default:
        return READ_REGISTER("s3_3_c9_c4_0"); /* PMICNTR_EL0, which older assemblers cannot name */
    }
}

static inline uint64_t hardware_clock(void)
{
    return READ_REGISTER("cntvct_el0");
}

static inline long hardware_read_call(long fd, void *bytes, size_t size)
{
    register long result __asm__("x0") = fd, number __asm__("x8") = SYS_read;
    register void *to __asm__("x1") = bytes;
    register size_t room __asm__("x2") = size;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(to), "r"(room) : "memory");
    return result;
}

#undef COUNTER
#undef READ_REGISTER

#else
#error "tacho runs on x86-64 and arm64"
#endif

/* System calls and strings without glibc, which has not started when an image is restored, and may be in the
 * middle of anything when one is written. Failures are returned as -errno. */
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#if !defined(__x86_64__) || !defined(__GLIBC__) || __GLIBC__ * 100 + __GLIBC_MINOR__ < 234
#error "checkpoints need x86-64 Linux with glibc 2.34 or later"
#endif

#define PAGE 4096ul
#define BILLION 1000000000l
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SIGNAL_BIT(number) (1ul << ((number) - 1))

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SIX_ARGUMENTS(a, b, c, d, e, f, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define sys(name, ...) system_call(SYS_##name, SIX_ARGUMENTS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))

/* As a function of the C library returns it. */
static inline long with_errno(long result) {
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}

/* Two ways to take the place of a function of glibc's. A program may have its own `link` or `times`, so plain names
 * get a weak definition. Reserved names are wrapped: condor_compile gives the linker --wrap for each. */
#define REPLACE(name, function) __asm__(".weak " #name "\n.set " #name ", " #function)
#define WRAP(name, function) __asm__(".globl __wrap_" #name "\n.set __wrap_" #name ", " #function)
#define STAND_IN static __attribute__((used))

static inline uint64_t change_signal_mask(int how, uint64_t mask) {
    uint64_t before = 0;
    sys(rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

static inline void copy_bytes(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static inline size_t length_of(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

/* The rest of `text` if it starts with `prefix`. */
static inline const char *after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

static inline bool same_text(const char *one, const char *other) {
    const char *rest = after(one, other);
    return rest && !*rest;
}

/* False if the parts had to be cut short. The first may be `to` itself. */
static inline bool join_parts(char *to, size_t room, const char *const *parts) {
    for (; *parts; parts++)
        for (const char *next = *parts; *next; *to++ = *next++)
            if (!--room) {
                *to = 0;
                return false;
            }
    *to = 0;
    return true;
}

#define PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define join(array, ...) join_parts(array, sizeof(array), PARTS(__VA_ARGS__))

static inline const char *in_decimal(unsigned long number, char digits[static 24]) {
    char *first = digits + 23;
    *first = 0;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    return first;
}

static inline unsigned long take_number(const char **text, unsigned base) {
    unsigned long number = 0;
    for (;; ++*text) {
        char letter = **text;
        unsigned digit = letter >= 'a' ? letter - 'a' + 10u : letter <= '9' ? (unsigned)(letter - '0') : base;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}

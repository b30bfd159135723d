/* Leans on the stack, the heap, signals, timers and clocks. It has names of its own that glibc has too. */
#define _GNU_SOURCE
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int times = 7, program, life;
static __thread long steps_taken;
static volatile sig_atomic_t rang, poked;
static char untouched[1 << 30];

static void ring(int number) {
    *(number == SIGALRM ? &rang : &poked) += 1;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static long descend(int depth) {
    volatile char frame[1000];
    frame[999] = depth;
    return (depth ? descend(depth - 1) : usleep(2000)) + frame[999];
}

static void *nothing(void *unused) {
    return unused;
}

/* A checkpoint would be refused meanwhile, so the kernel is told to hold that signal back. */
static void have_had_a_thread(void) {
    pthread_t thread;
    struct stat tasks;
    unsigned long stop = 1ul << (SIGTSTP - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &stop, NULL, sizeof stop);
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);
    while (syscall(SYS_stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3)
        continue;
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &stop, NULL, sizeof stop);
}

int main(int count, char **words) {
    int steps = atoi(words[count - 1]), pid = getpid();
    sigset_t held;
    setlocale(LC_ALL, "C.UTF-8");
    have_had_a_thread();
    signal(SIGALRM, ring), signal(SIGUSR1, ring), signal(SIGUSR2, ring);
    sigfillset(&held);
    sigprocmask(SIG_BLOCK, &held, NULL);
    raise(SIGUSR1);
    alarm(1);
    fesetround(FE_UPWARD);
    char *hidden = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), *blocks[8] = {0};
    strcpy(hidden, "hidden");
    mprotect(hidden, 8192, PROT_NONE);
    double x = 0.5;
    for (int step = 0; step < steps; step++) {
        double began = seconds();
        clock_t used = clock();
        for (int turn = 0; turn < 50000; turn++)
            x = sin(x * 97) + 1e-3 / 3;
        blocks[step % 8] = realloc(blocks[step % 8], 1 + rand() % 400000);
        blocks[step % 8][0] = untouched[step << 20] = step;
        int waits = poll(NULL, 0, 5) | nanosleep(&(struct timespec){0, 5000000}, NULL);
        printf("%ld %a %ld %d", ++steps_taken, x, descend(6000 * step / steps), waits);
        printf(" %d %d %d\n", seconds() - began >= 0.01, clock() >= used, getpid() == pid);
    }
    sigemptyset(&held);
    while (!rang)
        sigsuspend(&held);
    sigprocmask(SIG_SETMASK, &held, NULL);
    kill(pid, SIGUSR2);
    mprotect(hidden, 8192, PROT_READ);
    printf("%d %d %d %s %d %zu\n", rang, poked, times, hidden, untouched[1 << 20], mbstowcs(NULL, "h\303\251", 0));
    return 0;
}

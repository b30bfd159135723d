/* What the kernel keeps for a process besides its memory and files: signals, timers and its id. */
#include "checkpoint.h"
#include <asm/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#define SIGNALS 64
#define SA_RESTORER 0x04000000
#define RSEQ_SIGNATURE 0x53053053
#define RSEQ_BYTES 32

struct kernel_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct {
    struct kernel_action actions[SIGNALS + 1];
    struct itimerval timers[3];
    uint64_t pending;
    uintptr_t thread_pointer;
    long umask;
} saved;

static struct sigaction wanted_by_program[2]; /* for SIGUSR2 and SIGTSTP */

extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

void return_from_handler(void);
__asm__(".text\nnop\nreturn_from_handler: movq $15, %rax\nsyscall"); /* rt_sigreturn, as unwinders know it */

void catch_checkpoint_signals(void) {
    unsigned long flags = SA_SIGINFO | SA_RESTART | SA_RESTORER;
    struct kernel_action action = {on_checkpoint_signal, flags, return_from_handler, ~0ul};
    sys(rt_sigaction, SIGTSTP, &action, NULL, 8);
    sys(rt_sigaction, SIGUSR2, &action, NULL, 8);
}

/* Dying of SIGUSR2 is how a process says that it has not finished. */
void leave(void) {
    struct kernel_action action = {SIG_DFL, 0, NULL, 0};
    sys(rt_sigaction, SIGUSR2, &action, NULL, 8);
    sys(kill, life->pid, SIGUSR2);
    change_signal_mask(SIG_UNBLOCK, SIGNAL_BIT(SIGUSR2));
    for (;;)
        sys(exit_group, 128 + SIGUSR2);
}

void check_is_alone(void) {
    siginfo_t child;
    char first;
    if (sys(waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD)
        give_up("it has a child process");
    int timers = sys(open, "/proc/self/timers", O_RDONLY);
    bool has_timer = sys(read, timers, &first, 1) > 0;
    sys(close, timers);
    if (has_timer)
        give_up("it has a timer made by timer_create");
    if (saved.pending >> (__SIGRTMIN - 1))
        give_up("it has real-time signals waiting");
}

void pause_process(void) {
    static const struct itimerval stopped;
    for (unsigned timer = 0; timer < COUNT(saved.timers); timer++)
        sys(setitimer, timer, &stopped, &saved.timers[timer]);
    sys(rt_sigpending, &saved.pending, 8);
    for (int number = 1; number <= SIGNALS; number++)
        sys(rt_sigaction, number, NULL, &saved.actions[number], 8);
    sys(arch_prctl, ARCH_GET_FS, &saved.thread_pointer);
    sys(umask, saved.umask = sys(umask, 0));
    save_clocks();
}

void restore_process(void) {
    life->restoring = false;
    life->error_fd = 2;
    program.moves++;
    sys(arch_prctl, ARCH_SET_FS, saved.thread_pointer);
    if (&__rseq_size && __rseq_size)
        sys(rseq, saved.thread_pointer + __rseq_offset, RSEQ_BYTES, 0, RSEQ_SIGNATURE);
    sys(umask, saved.umask);
    for (int number = 1; number <= SIGNALS; number++) {
        sys(rt_sigaction, number, &saved.actions[number], NULL, 8);
        if (saved.pending & ~CHECKPOINT_SIGNALS & SIGNAL_BIT(number))
            sys(kill, life->pid, number);
    }
    restore_clocks();
}

void continue_process(void) {
    for (unsigned timer = 0; timer < COUNT(saved.timers); timer++)
        sys(setitimer, timer, &saved.timers[timer], NULL);
}

/* A program's own handler for one of our two signals gets only those that the program sends itself. */
bool pass_to_program(int number, siginfo_t *details, void *context) {
    const struct sigaction *action = &wanted_by_program[number == SIGTSTP];
    if (action->sa_handler == SIG_DFL || details->si_code > 0 || details->si_pid != sys(getpid, 0))
        return false;
    if (action->sa_handler != SIG_IGN)
        action->sa_sigaction(number, details, context);
    return true;
}

int __real___sigaction(int number, const struct sigaction *action, struct sigaction *before);

STAND_IN int set_action(int number, const struct sigaction *action, struct sigaction *before) {
    if (number != SIGTSTP && number != SIGUSR2)
        return __real___sigaction(number, action, before);
    struct sigaction *kept = &wanted_by_program[number == SIGTSTP], earlier;
    copy_bytes(&earlier, kept, sizeof earlier);
    if (action)
        copy_bytes(kept, action, sizeof *kept);
    if (before)
        copy_bytes(before, &earlier, sizeof earlier);
    return 0;
}

WRAP(sigaction, set_action);
WRAP(__sigaction, set_action);

int __real_pthread_sigmask(int how, const sigset_t *mask, sigset_t *before);

/* A program that blocks every signal does not mean to rule out checkpoints. */
STAND_IN int set_thread_mask(int how, const sigset_t *mask, sigset_t *before) {
    sigset_t allowed;
    if (mask) {
        copy_bytes(&allowed, mask, sizeof allowed);
        allowed.__val[0] &= ~CHECKPOINT_SIGNALS;
    }
    return __real_pthread_sigmask(how, mask ? &allowed : NULL, before);
}

STAND_IN int set_mask(int how, const sigset_t *mask, sigset_t *before) {
    return with_errno(-set_thread_mask(how, mask, before));
}

WRAP(pthread_sigmask, set_thread_mask);
WRAP(sigprocmask, set_mask);

/* Programs build file names and seeds from their id, so it stays what it was. */
STAND_IN pid_t shown_pid(void) {
    uint64_t mask = change_signal_mask(SIG_BLOCK, CHECKPOINT_SIGNALS);
    long pid = sys(getpid, 0), shown = pid == life->pid ? program.first_pid : pid;
    change_signal_mask(SIG_SETMASK, mask);
    return shown;
}

STAND_IN int send_signal(pid_t pid, int number) {
    uint64_t mask = change_signal_mask(SIG_BLOCK, CHECKPOINT_SIGNALS);
    long result = sys(kill, pid == program.first_pid ? life->pid : pid, number);
    change_signal_mask(SIG_SETMASK, mask);
    return with_errno(result);
}

/* glibc's own looks up the id and then uses it, and a move in between would lose the signal. */
STAND_IN int raise_signal(int number) {
    uint64_t mask = change_signal_mask(SIG_SETMASK, ~0ul);
    long result = sys(tgkill, sys(getpid, 0), sys(gettid, 0), number);
    change_signal_mask(SIG_SETMASK, mask);
    return with_errno(result);
}

WRAP(getpid, shown_pid);
REPLACE(kill, send_signal);
WRAP(raise, raise_signal);

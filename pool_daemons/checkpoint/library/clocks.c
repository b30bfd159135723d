/* Clocks that carry on across a move, and waits that a checkpoint does not cut short. */
#include "checkpoint.h"
#include <poll.h>
#include <pthread.h>
#include <sys/select.h>
#include <sys/times.h>
#include <time.h>

#define TICK_NANOSECONDS (BILLION / 100) /* the unit of times() */

/* Each is the nanoseconds to add to what this process's kernel says. The time of day needs none. */
static struct readings {
    int64_t clocks[CLOCK_BOOTTIME + 1];
    int64_t user[2], system[2]; /* its own, and its children's */
} offsets, at_checkpoint;

static int64_t nanoseconds(struct timespec time) {
    return time.tv_sec * BILLION + time.tv_nsec;
}

static struct timespec shifted(struct timespec time, int64_t change) {
    int64_t fraction = time.tv_nsec + change % BILLION + BILLION;
    return (struct timespec){time.tv_sec + change / BILLION + fraction / BILLION - 1, fraction % BILLION};
}

static int64_t from_timeval(struct timeval time) {
    return time.tv_sec * BILLION + time.tv_usec * 1000;
}

static struct timeval to_timeval(int64_t time) {
    return (struct timeval){time / BILLION, time % BILLION / 1000};
}

static int64_t offset_of(clockid_t clock) {
    bool is_kept = clock >= 0 && clock <= CLOCK_BOOTTIME && clock != CLOCK_REALTIME && clock != CLOCK_REALTIME_COARSE;
    return is_kept ? offsets.clocks[clock] : 0;
}

/* Sets `to` to `from`, plus or minus the kernel's figures. */
static void combine(struct readings *to, const struct readings *from, int sign) {
    struct timespec now = {0, 0};
    struct rusage usage;
    for (unsigned clock = 0; clock < COUNT(to->clocks); clock++) {
        sys(clock_gettime, clock, &now);
        to->clocks[clock] = from->clocks[clock] + sign * nanoseconds(now);
    }
    for (int children = 0; children < 2; children++) {
        sys(getrusage, children ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        to->user[children] = from->user[children] + sign * from_timeval(usage.ru_utime);
        to->system[children] = from->system[children] + sign * from_timeval(usage.ru_stime);
    }
}

void save_clocks(void) {
    combine(&at_checkpoint, &offsets, 1);
}

void restore_clocks(void) {
    combine(&offsets, &at_checkpoint, -1);
}

/* One process's reading must not be given another's offset. */
#define WITHOUT_A_MOVE for (unsigned long moves = -1; moves != program.moves && (moves = program.moves, true);)

STAND_IN int read_clock(clockid_t clock, struct timespec *time) {
    WITHOUT_A_MOVE {
        long result = sys(clock_gettime, clock, time);
        if (result < 0)
            return with_errno(result);
        *time = shifted(*time, offset_of(clock));
    }
    return 0;
}

STAND_IN int read_usage(int whose, struct rusage *usage) {
    WITHOUT_A_MOVE {
        long result = sys(getrusage, whose, usage);
        if (result < 0)
            return with_errno(result);
        usage->ru_utime = to_timeval(from_timeval(usage->ru_utime) + offsets.user[whose == RUSAGE_CHILDREN]);
        usage->ru_stime = to_timeval(from_timeval(usage->ru_stime) + offsets.system[whose == RUSAGE_CHILDREN]);
    }
    return 0;
}

static int64_t steady_now(void) {
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    return nanoseconds(now);
}

STAND_IN clock_t read_times(struct tms *times) {
    struct rusage own, children;
    read_usage(RUSAGE_SELF, &own);
    read_usage(RUSAGE_CHILDREN, &children);
    if (times) {
        times->tms_utime = from_timeval(own.ru_utime) / TICK_NANOSECONDS;
        times->tms_stime = from_timeval(own.ru_stime) / TICK_NANOSECONDS;
        times->tms_cutime = from_timeval(children.ru_utime) / TICK_NANOSECONDS;
        times->tms_cstime = from_timeval(children.ru_stime) / TICK_NANOSECONDS;
    }
    return steady_now() / TICK_NANOSECONDS;
}

WRAP(clock_gettime, read_clock);
WRAP(__clock_gettime, read_clock);
WRAP(getrusage, read_usage);
REPLACE(times, read_times);

/* The waits end in glibc's own, so that a thread can still be cancelled in them. */
int __real_clock_nanosleep(clockid_t, int flags, const struct timespec *time, struct timespec *left);
int __real_ppoll(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);
int __real_pselect(int, fd_set *, fd_set *, fd_set *, const struct timespec *, const sigset_t *);
int __real_pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);

static bool must_wait_again(bool was_interrupted) {
    bool by_checkpoint = program.wait_was_cut_short;
    program.wait_was_cut_short = false;
    return was_interrupted && by_checkpoint;
}

STAND_IN int sleep_on(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    struct timespec rest = *time;
    int error;
    program.wait_was_cut_short = false;
    do {
        if (flags & TIMER_ABSTIME && offset_of(clock))
            rest = shifted(*time, -offset_of(clock));
        error = rest.tv_sec < 0 && time->tv_sec >= 0 ? 0 : __real_clock_nanosleep(clock, flags, &rest, &rest);
    } while (must_wait_again(error == EINTR));
    if (left && error == EINTR && !(flags & TIMER_ABSTIME))
        *left = rest;
    return error;
}

static struct timespec left_of(struct timespec span, int64_t began) {
    span = shifted(span, began - steady_now());
    return span.tv_sec < 0 ? (struct timespec){0, 0} : span;
}

/* Repeats `call`, which waits for `left` of the time `span`, or for ever if that is NULL. */
#define RETURN_AFTER_WAITING(call)                                                                                     \
    struct timespec rest = span ? *span : (struct timespec){0, 0}, *left = span ? &rest : NULL;                        \
    int64_t began = steady_now();                                                                                      \
    int result, error = errno;                                                                                         \
    program.wait_was_cut_short = false;                                                                                \
    while (result = call, must_wait_again(result < 0 && errno == EINTR)) {                                             \
        errno = error;                                                                                                 \
        rest = span ? left_of(*span, began) : rest;                                                                    \
    }                                                                                                                  \
    return result

STAND_IN int poll_masked(struct pollfd *fds, nfds_t count, const struct timespec *span, const sigset_t *mask) {
    RETURN_AFTER_WAITING(__real_ppoll(fds, count, left, mask));
}

STAND_IN int select_masked(int count, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *span,
                           const sigset_t *mask) {
    RETURN_AFTER_WAITING(__real_pselect(count, in, out, odd, left, mask));
}

STAND_IN int poll_plainly(struct pollfd *fds, nfds_t count, int milliseconds) {
    struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000l};
    return poll_masked(fds, count, milliseconds < 0 ? NULL : &span, NULL);
}

STAND_IN int select_plainly(int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *time) {
    if (!time)
        return select_masked(count, in, out, odd, NULL, NULL);
    struct timespec span = shifted((struct timespec){time->tv_sec, 0}, time->tv_usec * 1000);
    int64_t began = steady_now();
    int result = select_masked(count, in, out, odd, &span, NULL);
    span = left_of(span, began);
    *time = (struct timeval){span.tv_sec, span.tv_nsec / 1000};
    return result;
}

STAND_IN int await_signal_masked(const sigset_t *mask) {
    return poll_masked(NULL, 0, NULL, mask);
}

STAND_IN int await_signal(void) {
    return await_signal_masked(NULL);
}

STAND_IN int await_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                             const struct timespec *time) {
    struct timespec deadline = shifted(*time, -offset_of(clock));
    return __real_pthread_cond_clockwait(condition, mutex, clock, &deadline);
}

WRAP(clock_nanosleep, sleep_on);
WRAP(__clock_nanosleep, sleep_on);
WRAP(ppoll, poll_masked);
WRAP(pselect, select_masked);
WRAP(sigsuspend, await_signal_masked);
WRAP(pthread_cond_clockwait, await_condition);
REPLACE(poll, poll_plainly);
WRAP(__poll, poll_plainly);
REPLACE(select, select_plainly);
REPLACE(pause, await_signal);

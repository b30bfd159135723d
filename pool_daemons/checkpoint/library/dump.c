/* The signal handler that writes an image, and what happens when that or a restore cannot be done. */
#include "checkpoint.h"
#include <string.h>
#include <ucontext.h>

const char *error_text(long error) {
    const char *text = strerrordesc_np(-error); /* only looks in a constant table */
    return text ? text : "unknown error";
}

/* These descriptors are left out of the image, and closed however it ends. */
int open_own(const char *path, int flags) {
    int fd = sys(open, path, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        give_up("cannot open ", path, ": ", error_text(fd));
    return life->own_fds[life->own_count++] = fd;
}

bool is_own(int fd) {
    for (unsigned index = 0; index < life->own_count; index++)
        if (life->own_fds[index] == fd)
            return true;
    return false;
}

static void report(enum request kind, const char *reason) {
    if (life->in_pool) {
        ask_starter(kind, reason);
        return;
    }
    const char *const *parts = PARTS(kind == REFUSED ? "No checkpoint was taken: " : "Cannot resume: ", reason, "\n");
    for (; *parts; parts++)
        sys(write, life->error_fd, *parts, length_of(*parts));
}

void give_up_because(const char *const *parts) {
    join_parts(life->reason, sizeof life->reason, parts);
    report(life->restoring ? NOT_RESUMED : REFUSED, life->reason);
    if (!life->restoring)
        __builtin_longjmp(life->way_out, 1);
    if (!life->in_pool)
        sys(exit_group, 1);
    leave();
}

static __attribute__((noinline)) void write_image(bool then_leave) {
    if (__builtin_setjmp(life->way_out)) {
        sys(unlink, life->draft_path);
    } else {
        check_is_alone();
        begin_image();
        save_header();
        save_written();
        save_descriptors();
        save_memory();
        finish_image();
        if (then_leave)
            leave();
    }
    while (life->own_count)
        sys(close, life->own_fds[--life->own_count]);
}

static bool has_threads(void) {
    struct stat tasks;
    return sys(stat, "/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;
}

void on_checkpoint_signal(int number, siginfo_t *details, void *context) {
    const ucontext_t *interrupted = context;
    if (pass_to_program(number, details, context))
        return;
    if (has_threads()) { /* they are still running, so nothing that is shared may be touched */
        report(REFUSED, "it has more than one thread");
    } else if (sys(getpid, 0) == life->pid) {
        pause_process();
        if (__builtin_setjmp(program.resume_point))
            restore_process();
        else /* in a pool the files are saved too, and must not change meanwhile */
            write_image(number == SIGTSTP || life->in_pool);
        continue_process();
    }
    uint64_t pending = 0;
    sys(rt_sigpending, &pending, sizeof pending);
    pending &= ~(interrupted->uc_sigmask.__val[0] | CHECKPOINT_SIGNALS);
    if (interrupted->uc_mcontext.gregs[REG_RAX] == -EINTR && !pending)
        program.wait_was_cut_short = true;
}

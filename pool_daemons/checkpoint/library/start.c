/* What happens before glibc starts: the program either begins, or is replaced by its image. */
#include "checkpoint.h"
#include <elf.h>

struct program program;

/* The linker puts notes in a program's first page, where condor_submit looks for this one. */
__asm__(".pushsection .note.condor, \"a\", @note\n"
        ".balign 4\n.long 2f - 1f, 0, 1\n"
        "1: .asciz \"relinked by condor_compile\"\n"
        "2: .balign 4\n.popsection");

static const char *variable(char **environment, const char *name_and_equals) {
    for (; *environment; environment++)
        if (after(*environment, name_and_equals))
            return after(*environment, name_and_equals);
    return NULL;
}

/* The vDSO lies elsewhere in each process, so glibc must not learn of it. */
static void hide_vdso(char **environment) {
    while (*environment)
        environment++;
    for (Elf64_auxv_t *entry = (Elf64_auxv_t *)(environment + 1); entry->a_type != AT_NULL; entry++)
        if (entry->a_type == AT_SYSINFO_EHDR)
            entry->a_type = AT_IGNORE;
}

static void begin_life(const char *scratch) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (sys(mmap, life, sizeof *life, PROT_READ | PROT_WRITE, flags, -1) < 0) {
        static const char complaint[] = "There is no memory for the checkpoint library\n";
        sys(write, 2, complaint, sizeof complaint - 1);
        sys(exit_group, 127);
    }
    life->pid = sys(getpid, 0);
    life->in_pool = scratch;
    life->error_fd = 2;
    for (int fd = 0; fd < 3; fd++) {
        struct stat status;
        if (sys(fstat, fd, &status) == 0)
            life->streams[fd] = identity_of(&status);
    }
    if (scratch) {
        int fd = sys(open, scratch, O_PATH);
        path_of_descriptor(fd, life->root);
        sys(close, fd);
    } else {
        sys(getcwd, life->root, PATH_MAX);
    }
}

static void name_image(const char *command, const char *restart) {
    for (const char *next = command; *next; next++)
        if (*next == '/')
            command = next + 1;
    if (life->in_pool)
        join(life->image_path, life->root, ".image");
    else if (!restart)
        join(life->image_path, life->root, "/", command, ".ckpt");
    else
        join(life->image_path, *restart == '/' ? "" : life->root, *restart == '/' ? "" : "/", restart);
    join(life->draft_path, life->image_path, ".tmp");
}

static _Noreturn void restore(void) {
    life->restoring = true;
    life->image.fd = sys(open, life->image_path, O_RDONLY);
    if (life->image.fd < 0)
        give_up("cannot open ", life->image_path, ": ", error_text(life->image.fd));
    if (life->in_pool) /* so that an image there is always a new one */
        sys(unlink, life->image_path);
    check_header();
    restore_written();
    restore_descriptors();
    restore_memory();
    __builtin_longjmp(program.resume_point, 1);
}

int __real___libc_start_main(void *main, int count, char **words, void *init, void *fini, void *finish, void *stack);

STAND_IN int start(void *main, int count, char **words, void *init, void *fini, void *finish, void *stack) {
    uint64_t mask = change_signal_mask(SIG_SETMASK, ~0ul);
    char **environment = words + count + 1;
    const char *home = variable(environment, "_CONDOR_SUBMIT_IWD=");
    bool restarts = count > 1 && same_text(words[1], "-_condor_restart");
    begin_life(home ? variable(environment, "_CONDOR_SCRATCH_DIR=") : NULL);
    name_image(count ? words[0] : "", restarts && count > 2 ? words[2] : NULL);
    if (restarts) {
        __asm__ volatile("mov %0, %%rsp\ncall *%1" : : "r"(life->stack + sizeof life->stack), "r"(restore) : "memory");
        __builtin_unreachable();
    }
    join(program.first_root, life->root);
    join(program.home, life->in_pool ? home : life->root);
    program.first_pid = life->pid;
    program.stack = words;
    hide_vdso(environment);
    catch_checkpoint_signals();
    change_signal_mask(SIG_SETMASK, mask & ~CHECKPOINT_SIGNALS);
    return __real___libc_start_main(main, count, words, init, fini, finish, stack);
}

WRAP(__libc_start_main, start);

/* The library that lets a statically linked program be written to a file and carry on from it elsewhere.
 *
 * An image holds, in order: a header, the files written (written.c), the descriptors (descriptors.c), the memory
 * (memory.c) and a checksum. It is written inside a signal handler, where the kernel has put every register on the
 * stack. It is restored before glibc starts, and the new process then returns from that same handler. */
#pragma once

#include "system.h"
#include <sys/resource.h>

#define IMAGE_FORMAT 1
#define CHECKPOINT_SIGNALS (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGUSR2))
#define MOST_DESCRIPTORS 4096

/* Far from anything that the kernel chooses. */
#define LIFE_ADDRESS 0x100000000000ul
#define HEAP_ADDRESS 0x200000000000ul

struct identity {
    uint64_t device, inode;
};

struct open_file {
    int fd;
    struct identity real, shown; /* the program goes on seeing the identity that the file had before a move */
};

/* What belongs to one process of the many that a program may live in. It is in no image. */
struct life {
    long pid;
    bool in_pool, restoring;
    char root[PATH_MAX]; /* where the initial directory's files are now */
    char image_path[PATH_MAX], draft_path[PATH_MAX + 8];
    char reason[PATH_MAX];
    void *way_out[5]; /* for give_up */
    int error_fd;
    struct identity streams[3];
    int own_fds[8];
    unsigned own_count;
    struct open_file reopened[MOST_DESCRIPTORS], seen[MOST_DESCRIPTORS];
    unsigned reopened_count;
    char path[PATH_MAX], other_path[PATH_MAX];
    struct {
        int fd;
        long error;
        size_t used;
        uint64_t sum, buffer[1 << 15];
    } image;
    uint64_t block[1 << 13];
    char maps[16 << 20];
    _Alignas(PAGE) char stack[64 << 10]; /* while the program's own is being replaced */
};

#define life ((struct life *)LIFE_ADDRESS)

/* What stays with the program. */
struct program {
    char first_root[PATH_MAX];
    char home[PATH_MAX]; /* the initial directory as its owner knows it */
    long first_pid;
    void *stack;
    void *resume_point[5];
    volatile unsigned long moves;
    volatile bool wait_was_cut_short;
};

extern struct program program;

/* dump.c */
void on_checkpoint_signal(int number, siginfo_t *details, void *context);
_Noreturn void give_up_because(const char *const *parts);
#define give_up(...) give_up_because(PARTS(__VA_ARGS__))
const char *error_text(long error);
int open_own(const char *path, int flags);
bool is_own(int fd);

/* header.c */
void save_header(void);
void check_header(void);

/* image.c */
uint64_t add_to_sum(uint64_t sum, const void *bytes, size_t size);
uint64_t sum_of_file(int fd, uint64_t size);
void begin_image(void);
void put(const void *bytes, size_t size);
void put_text(const char *text);
void finish_image(void);
void verify_image(void);
void get(void *bytes, size_t size);
void get_text(char text[static PATH_MAX]);

/* written.c, descriptors.c, memory.c */
void note_written(const char *path);
void save_written(void);
void restore_written(void);
void save_descriptors(void);
void restore_descriptors(void);
void disguise(struct stat *status);
void save_memory(void);
void restore_memory(void);

/* process.c, clocks.c */
void check_is_alone(void);
void pause_process(void);
void restore_process(void);
void continue_process(void);
void catch_checkpoint_signals(void);
bool pass_to_program(int number, siginfo_t *details, void *context);
_Noreturn void leave(void);
void save_clocks(void);
void restore_clocks(void);

/* paths.c */
enum request { /* to the starter: for a name, and then for the job's log */
    CONTENTS = 'F', APPENDING = 'A', NAME_ONLY = 'N', LISTING = 'L', WHOLE_TREE = 'T',
    REFUSED = 'R', NOT_RESUMED = 'X', STRAY = 'S',
};

struct place {
    const char *path; /* for the kernel */
    bool is_inside;
    char full[PATH_MAX];
};

long ask_starter(enum request request, const char *text);
long locate(struct place *place, int directory, const char *path, enum request need);
const char *below(const char *path, const char *directory);
const char *portable(const char *path);
bool path_of_descriptor(int fd, char path[static PATH_MAX]);
long shown_directory(int fd, char path[static PATH_MAX]);

static inline struct identity identity_of(const struct stat *status) {
    return (struct identity){status->st_dev, status->st_ino};
}

static inline bool same_identity(struct identity one, struct identity other) {
    return one.device == other.device && one.inode == other.inode;
}

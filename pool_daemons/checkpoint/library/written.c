/* Files that the program has written and that no pool keeps with its image.
 *
 * In a pool these lie outside the initial directory, and tie the job to its host for as long as they exist. Run by
 * hand, they are all that it wrote: a restore cuts off what was added since, and stops if anything else changed. */
#include "checkpoint.h"

#define MOST_NAMES 100000
#define SLOTS (1 << 18)

static struct names {
    uint32_t slots[SLOTS]; /* a hash table of where in `text` each name starts */
    char text[32 << 20];
} *names;
static uint32_t used = 1, count;
static bool overflowed, locked;

struct written {
    uint64_t size, sum;
};

static void insert(const char *path) {
    if (!names) {
        long address = sys(mmap, 0, sizeof *names, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if ((overflowed = address < 0))
            return;
        names = (struct names *)address;
    }
    size_t size = length_of(path) + 1;
    uint32_t slot = add_to_sum(0, path, size) % SLOTS;
    for (; names->slots[slot]; slot = (slot + 1) % SLOTS)
        if (same_text(names->text + names->slots[slot], path))
            return;
    if ((overflowed = count == MOST_NAMES || used + size > sizeof names->text))
        return;
    copy_bytes(names->text + used, path, size);
    names->slots[slot] = used;
    used += size;
    count++;
}

void note_written(const char *path) {
    if (overflowed || below(path, "/proc") || below(path, "/sys") || sys(getpid, 0) != life->pid)
        return;
    uint64_t mask = change_signal_mask(SIG_SETMASK, ~0ul);
    while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE))
        sys(sched_yield, 0);
    insert(portable(path));
    __atomic_clear(&locked, __ATOMIC_RELEASE);
    change_signal_mask(SIG_SETMASK, mask);
}

static const char *full_path(const char *name) {
    join(life->other_path, *name == '/' ? "" : life->root, *name == '/' ? "" : "/", name);
    return life->other_path;
}

static uint64_t sum_of(const char *path, uint64_t size) {
    int fd = sys(open, path, O_RDONLY | O_NONBLOCK);
    uint64_t sum = sum_of_file(fd, size);
    sys(close, fd);
    return sum;
}

void save_written(void) {
    if (overflowed)
        give_up("it has written more than 100,000 files that are not kept with its checkpoints");
    for (uint32_t at = 1; at < used; at += length_of(names->text + at) + 1) {
        const char *name = names->text + at, *path = full_path(name);
        struct stat status;
        if (sys(stat, path, &status) < 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
            continue;
        if (life->in_pool)
            give_up("it has written ", path, ", which is outside its initial directory and cannot move with it");
        if (S_ISREG(status.st_mode)) {
            struct written file = {status.st_size, sum_of(path, status.st_size)};
            put_text(name);
            put(&file, sizeof file);
        }
    }
    put_text("");
}

/* Its owner would look for such a file on the submit host. */
static __attribute__((destructor)) void report_strays(void) {
    struct stat status;
    for (uint32_t at = 1; life->in_pool && at < used; at += length_of(names->text + at) + 1)
        if (names->text[at] == '/' && sys(stat, names->text + at, &status) == 0) {
            ask_starter(STRAY, names->text + at);
            return;
        }
}

static const char *next_written(struct written *file) {
    get_text(life->path);
    if (!*life->path)
        return NULL;
    get(file, sizeof *file);
    return full_path(life->path);
}

void restore_written(void) {
    struct written file;
    struct stat status;
    long first = sys(lseek, life->image.fd, 0, SEEK_CUR);
    for (const char *path; (path = next_written(&file));)
        if (sys(stat, path, &status) < 0 || sum_of(path, file.size) != file.sum)
            give_up(path, " has been rewritten or removed since the checkpoint");
    sys(lseek, life->image.fd, first, SEEK_SET);
    for (const char *path; (path = next_written(&file));)
        if (sys(stat, path, &status) == 0 && (uint64_t)status.st_size > file.size && sys(truncate, path, file.size) < 0)
            give_up("cannot cut ", path, " back to its size at the checkpoint");
}

/* Open files and the working directory. */
#include "checkpoint.h"
#include <dirent.h>
#include <sys/ioctl.h>

#define MEMORY_DEVICES 1 /* the major number of /dev/null, /dev/zero and /dev/urandom */
#define REOPENING_FLAGS (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_DIRECT | O_DIRECTORY | O_PATH)

enum kind {
    END,
    NAMED,     /* followed by its name */
    LISTED,    /* the same, for a directory that has been read to its end */
    DELETED,   /* followed by its contents */
    DUPLICATE, /* shares its offset with descriptor `other` */
    TWIN,      /* the deleted file of descriptor `other`, opened again */
    STREAM,    /* the standard stream `other`, which the next process is given anew */
};

struct descriptor {
    int kind, fd, other, flags, close_on_exec;
    unsigned mode;
    int64_t offset, size, modified;
    struct identity real, shown;
};

void disguise(struct stat *status) {
    for (const struct open_file *file = life->reopened; file < life->reopened + life->reopened_count; file++)
        if (same_identity(file->real, identity_of(status))) {
            status->st_dev = file->shown.device;
            status->st_ino = file->shown.inode;
            return;
        }
    /* Fortran tells open files apart by identity, so no other may seem to have one from before a move. */
    status->st_ino ^= program.moves << 44;
}

static const char *proc_path(int fd) {
    char digits[24];
    join(life->other_path, "/proc/self/fd/", in_decimal(fd, digits));
    return life->other_path;
}

static bool are_duplicates(int fd, int other) {
    long flags = sys(fcntl, fd, F_GETFL), before = sys(fcntl, other, F_GETFL);
    sys(fcntl, fd, F_SETFL, flags ^ O_NONBLOCK);
    bool followed = sys(fcntl, other, F_GETFL) != before;
    sys(fcntl, fd, F_SETFL, flags);
    return followed;
}

static enum kind kind_of_directory(const struct descriptor *saved) {
    if (saved->offset <= 0)
        return NAMED;
    if (sys(getdents64, saved->fd, life->other_path, PATH_MAX) == 0)
        return LISTED;
    sys(lseek, saved->fd, saved->offset, SEEK_SET);
    give_up("it is in the middle of listing the directory ", life->path);
}

/* Leaves the file's path in life->path. */
static enum kind classify(struct descriptor *saved, const struct stat *status, unsigned seen) {
    bool is_regular = S_ISREG(status->st_mode), is_deleted = is_regular && !status->st_nlink;
    bool only_reads = (saved->flags & O_ACCMODE) == O_RDONLY;
    int twin = -1;
    for (const struct open_file *file = life->seen; file < life->seen + seen; file++)
        if (same_identity(file->real, saved->real)) {
            twin = saved->other = file->fd;
            if (is_regular && are_duplicates(saved->fd, file->fd))
                return DUPLICATE;
        }
    if (!path_of_descriptor(saved->fd, life->path))
        give_up("it has a file open whose path is too long");
    if (S_ISCHR(status->st_mode) && status->st_rdev >> 8 == MEMORY_DEVICES)
        return NAMED;
    for (int step = 0; step < 3 && !(is_regular && only_reads); step++) { /* its own number first */
        saved->other = (saved->fd + step) % 3;
        if (!same_identity(life->streams[saved->other], saved->real))
            continue;
        int unread = 0;
        if (only_reads && S_ISFIFO(status->st_mode) && sys(ioctl, saved->fd, FIONREAD, &unread) == 0 && unread)
            give_up("its standard input is a pipe with data in it; redirect it from a file");
        return STREAM;
    }
    if (is_deleted)
        return (saved->other = twin) < 0 ? DELETED : TWIN;
    if (S_ISSOCK(status->st_mode) || S_ISFIFO(status->st_mode))
        give_up("it has a ", S_ISSOCK(status->st_mode) ? "socket" : "pipe", " open");
    struct stat named;
    bool is_of_host = below(life->path, "/proc") || below(life->path, "/sys");
    bool is_reachable = sys(stat, life->path, &named) == 0 && same_identity(identity_of(&named), saved->real);
    if (is_of_host || !is_reachable || !(is_regular || S_ISDIR(status->st_mode)))
        give_up("it has ", life->path, " open, which cannot be opened again elsewhere");
    return is_regular ? NAMED : kind_of_directory(saved);
}

static void save_contents(const struct descriptor *saved) {
    int fd = sys(open, proc_path(saved->fd), O_RDONLY);
    long count = 0;
    for (int64_t left = saved->size; left > 0; left -= count) {
        if ((count = sys(read, fd, life->block, sizeof life->block)) <= 0)
            break;
        put(life->block, count);
    }
    sys(close, fd);
    if (saved->size && count <= 0)
        give_up("cannot read the deleted file ", life->path);
}

static void save_descriptor(int fd, unsigned seen) {
    struct stat status;
    struct descriptor saved;
    if (seen == MOST_DESCRIPTORS)
        give_up("it has more than 4096 files open");
    sys(fstat, fd, &status);
    saved.fd = fd;
    saved.flags = sys(fcntl, fd, F_GETFL);
    saved.close_on_exec = sys(fcntl, fd, F_GETFD);
    saved.mode = status.st_mode;
    saved.offset = sys(lseek, fd, 0, SEEK_CUR);
    saved.size = status.st_size;
    saved.modified = status.st_mtim.tv_sec;
    saved.real = identity_of(&status);
    saved.kind = classify(&saved, &status, seen);
    disguise(&status);
    saved.shown = identity_of(&status);
    life->seen[seen] = (struct open_file){fd, saved.real, saved.shown};
    put(&saved, sizeof saved);
    if (saved.kind == NAMED || saved.kind == LISTED)
        put_text(portable(life->path));
    if (saved.kind == DELETED)
        save_contents(&saved);
}

/* Returns the highest. */
static int each_descriptor(int listing, void (*visit)(int fd, unsigned seen)) {
    _Alignas(struct dirent64) char entries[512];
    unsigned seen = 0;
    int highest = 2;
    sys(lseek, listing, 0, SEEK_SET);
    for (long size; (size = sys(getdents64, listing, entries, sizeof entries)) > 0;)
        for (char *entry = entries; entry < entries + size; entry += ((struct dirent64 *)entry)->d_reclen) {
            const char *name = entry + offsetof(struct dirent64, d_name);
            int fd = take_number(&name, 10);
            if (*name || is_own(fd))
                continue;
            highest = fd > highest ? fd : highest;
            if (visit)
                visit(fd, seen++);
        }
    return highest;
}

void save_descriptors(void) {
    int listing = open_own("/proc/self/fd", O_RDONLY | O_DIRECTORY), highest = each_descriptor(listing, NULL);
    put(&highest, sizeof highest);
    each_descriptor(listing, save_descriptor);
    static const struct descriptor end = {.kind = END};
    put(&end, sizeof end);
    if (sys(getcwd, life->path, PATH_MAX) < 0)
        give_up("its working directory has been removed");
    put_text(portable(life->path));
}

static int reopen_named(const struct descriptor *saved) {
    struct stat status;
    get_text(life->path);
    int fd = sys(open, life->path, saved->flags & REOPENING_FLAGS);
    if (fd < 0)
        give_up("cannot open ", life->path, ": ", error_text(fd));
    sys(fstat, fd, &status);
    bool is_of_host = life->in_pool && *life->path == '/';
    bool differs = status.st_size != saved->size || (is_of_host && status.st_mtim.tv_sec != saved->modified);
    if (S_ISREG(saved->mode) && differs)
        give_up(life->path, " is not as it was at the checkpoint");
    while (saved->kind == LISTED && sys(getdents64, fd, life->block, sizeof life->block) > 0)
        continue;
    return fd;
}

static int recreate_deleted(const struct descriptor *saved) {
    char digits[24];
    join(life->path, ".condor-deleted-", in_decimal(life->pid, digits));
    int draft = sys(open, life->path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (draft < 0)
        give_up("cannot create a file in ", life->root, ": ", error_text(draft));
    int fd = sys(open, life->path, saved->flags & REOPENING_FLAGS & ~O_DIRECTORY); /* a part of O_TMPFILE */
    sys(unlink, life->path);
    for (long left = saved->size, count; left > 0; left -= count) {
        count = left < (long)sizeof life->block ? left : (long)sizeof life->block;
        get(life->block, count);
        if (sys(write, draft, life->block, count) != count)
            give_up("there is no room in ", life->root, " for its temporary files");
    }
    sys(close, draft);
    return fd;
}

/* Output carries on from the checkpoint if it goes to the file that it went to, and otherwise where it is sent. */
static int reopen_stream(struct descriptor *saved, const int streams[static 3]) {
    struct stat status;
    int fd = sys(dup, streams[saved->other]);
    bool is_file = sys(fstat, fd, &status) == 0 && S_ISREG(status.st_mode) && S_ISREG(saved->mode);
    if (is_file && life->in_pool && status.st_size < saved->size)
        give_up("the output that it wrote before the checkpoint is missing");
    bool is_same = is_file && (life->in_pool || same_identity(identity_of(&status), saved->real));
    if (is_same && status.st_size >= saved->size) {
        sys(ftruncate, fd, saved->size);
        sys(fcntl, fd, F_SETFL, saved->flags);
    } else {
        saved->offset = -1;
    }
    return fd;
}

static void restore_descriptor(struct descriptor *saved, const int streams[static 3]) {
    struct stat status;
    int fd = saved->kind == DELETED     ? recreate_deleted(saved)
             : saved->kind == DUPLICATE ? sys(dup, saved->other)
             : saved->kind == TWIN      ? sys(open, proc_path(saved->other), saved->flags & REOPENING_FLAGS)
             : saved->kind == STREAM    ? reopen_stream(saved, streams)
                                        : reopen_named(saved);
    if (fd < 0 || sys(dup2, fd, saved->fd) < 0)
        give_up("cannot open one of its files again: ", error_text(fd < 0 ? fd : -EMFILE));
    if (fd != saved->fd)
        sys(close, fd);
    sys(fcntl, saved->fd, F_SETFD, saved->close_on_exec);
    if (S_ISREG(saved->mode) && saved->offset >= 0 && saved->kind != DUPLICATE)
        sys(lseek, saved->fd, saved->offset, SEEK_SET);
    sys(fstat, saved->fd, &status);
    life->reopened[life->reopened_count++] = (struct open_file){saved->fd, identity_of(&status), saved->shown};
}

void restore_descriptors(void) {
    int highest, streams[3], first_image_fd = life->image.fd;
    get(&highest, sizeof highest);
    /* Ours go above all that the program had. */
    if ((life->image.fd = sys(fcntl, first_image_fd, F_DUPFD, highest + 1)) < 0)
        give_up("it had more files open than it may have here");
    sys(close, first_image_fd);
    for (int fd = 0; fd < 3; fd++)
        streams[fd] = sys(fcntl, fd, F_DUPFD, highest + 1);
    life->error_fd = streams[2];
    for (int fd = 0; fd <= highest; fd++)
        sys(close, fd);
    sys(chdir, life->root);
    for (struct descriptor saved; get(&saved, sizeof saved), saved.kind != END;)
        restore_descriptor(&saved, streams);
    sys(close, streams[0]);
    sys(close, streams[1]);
    get_text(life->path);
    if (sys(chdir, life->path) < 0)
        give_up("cannot enter its working directory ", life->path);
}

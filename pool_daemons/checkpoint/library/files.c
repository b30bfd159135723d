/* The C library's functions that take a file's name. The names with underscores are those that glibc itself calls,
 * from fopen, opendir, mkstemp, remove, realpath and the like. */
#include "checkpoint.h"
#include <stdlib.h>
#include <time.h>

#define RETRY_NANOSECONDS 200000000

/* Runs `attempt` with no checkpoint in the middle, and again for as long as its files cannot be had. */
#define RETURN_WHEN_DONE(attempt)                                                                                      \
    for (;;) {                                                                                                         \
        uint64_t mask = change_signal_mask(SIG_BLOCK, CHECKPOINT_SIGNALS);                                             \
        long problem = 0, result = attempt;                                                                            \
        change_signal_mask(SIG_SETMASK, mask);                                                                         \
        if (problem != -EAGAIN)                                                                                        \
            return with_errno(result);                                                                                 \
        sys(nanosleep, (&(struct timespec){0, RETRY_NANOSECONDS}));                                                    \
    }

/* `call` finds the name's true path in place.path. */
#define RETURN_AT(directory, path, need, call)                                                                         \
    struct place place;                                                                                                \
    RETURN_WHEN_DONE((problem = locate(&place, directory, path, need)) ? problem : (call))

/* The same for two names; the second's is in target.path. */
#define RETURN_BETWEEN(from_directory, from, to_directory, to, call)                                                   \
    struct place target;                                                                                               \
    RETURN_AT(from_directory, from, WHOLE_TREE,                                                                        \
              (problem = locate(&target, to_directory, to, LISTING)) ? problem : changed(&target, call))

static long changed(const struct place *place, long result) {
    if (result >= 0 && !place->is_inside && *place->full)
        note_written(place->full);
    return result;
}

static long opened(struct place *place, int flags, long fd) {
    struct stat status;
    if (fd < 0 || place->is_inside || ((flags & O_ACCMODE) == O_RDONLY && !(flags & O_CREAT)))
        return fd;
    sys(fstat, fd, &status);
    for (int stream = 0; stream < 3; stream++) /* such as /dev/stdout */
        if (same_identity(identity_of(&status), life->streams[stream]))
            return fd;
    if (S_ISREG(status.st_mode) && status.st_nlink && path_of_descriptor(fd, place->full))
        note_written(place->full);
    return fd;
}

STAND_IN int open_at(int directory, const char *path, int flags, mode_t mode) {
    bool replaces = flags & O_TRUNC && (flags & O_ACCMODE) != O_RDONLY && !(flags & (O_EXCL | O_DIRECTORY));
    bool may_list = (flags & (O_ACCMODE | O_PATH)) == O_RDONLY;
    enum request need = replaces ? NAME_ONLY : may_list ? LISTING : flags & O_APPEND ? APPENDING : CONTENTS;
    RETURN_AT(directory, path, need, opened(&place, flags, sys(openat, directory, place.path, flags, mode)));
}

STAND_IN int open_here(const char *path, int flags, mode_t mode) {
    return open_at(AT_FDCWD, path, flags, mode);
}

STAND_IN int create_here(const char *path, mode_t mode) {
    return open_here(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

static long disguised(struct stat *status, long result) {
    if (result == 0)
        disguise(status);
    return result;
}

STAND_IN int stat_at(int directory, const char *path, struct stat *status, int flags) {
    RETURN_AT(directory, path, CONTENTS, disguised(status, sys(newfstatat, directory, place.path, status, flags)));
}

STAND_IN int stat_here(const char *path, struct stat *status) {
    return stat_at(AT_FDCWD, path, status, 0);
}

STAND_IN int stat_link(const char *path, struct stat *status) {
    return stat_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

STAND_IN int stat_descriptor(int fd, struct stat *status) {
    RETURN_WHEN_DONE(disguised(status, sys(fstat, fd, status)));
}

STAND_IN int stat_extended(int directory, const char *path, int flags, unsigned wanted, void *status) {
    RETURN_AT(directory, path, CONTENTS, sys(statx, directory, place.path, flags, wanted, status));
}

STAND_IN int access_at(int directory, const char *path, int mode, int flags) {
    RETURN_AT(directory, path, CONTENTS,
              flags & ~AT_EACCESS ? sys(faccessat2, directory, place.path, mode, flags)
                                  : sys(faccessat, directory, place.path, mode));
}

STAND_IN int access_here(const char *path, int mode) {
    return access_at(AT_FDCWD, path, mode, 0);
}

STAND_IN int remove_at(int directory, const char *path, int flags) {
    RETURN_AT(directory, path, flags & AT_REMOVEDIR ? LISTING : NAME_ONLY, sys(unlinkat, directory, place.path, flags));
}

STAND_IN int remove_file(const char *path) {
    return remove_at(AT_FDCWD, path, 0);
}

STAND_IN int remove_directory(const char *path) {
    return remove_at(AT_FDCWD, path, AT_REMOVEDIR);
}

STAND_IN int make_directory_at(int directory, const char *path, mode_t mode) {
    RETURN_AT(directory, path, CONTENTS, changed(&place, sys(mkdirat, directory, place.path, mode)));
}

STAND_IN int make_directory(const char *path, mode_t mode) {
    return make_directory_at(AT_FDCWD, path, mode);
}

STAND_IN int rename_with(int from_directory, const char *from, int to_directory, const char *to, unsigned flags) {
    RETURN_BETWEEN(from_directory, from, to_directory, to,
                   sys(renameat2, from_directory, place.path, to_directory, target.path, flags));
}

STAND_IN int rename_at(int from_directory, const char *from, int to_directory, const char *to) {
    return rename_with(from_directory, from, to_directory, to, 0);
}

STAND_IN int rename_here(const char *from, const char *to) {
    return rename_at(AT_FDCWD, from, AT_FDCWD, to);
}

STAND_IN int link_here(const char *from, const char *to) {
    RETURN_BETWEEN(AT_FDCWD, from, AT_FDCWD, to, sys(link, place.path, target.path));
}

STAND_IN int make_symbolic_link(const char *contents, const char *path) {
    access_here(contents, F_OK); /* the kernel will follow the link without us */
    RETURN_AT(AT_FDCWD, path, CONTENTS, changed(&place, sys(symlink, contents, place.path)));
}

STAND_IN ssize_t read_link(const char *path, char *contents, size_t room) {
    RETURN_AT(AT_FDCWD, path, CONTENTS, sys(readlink, place.path, contents, room));
}

STAND_IN int cut_file(const char *path, off_t size) {
    RETURN_AT(AT_FDCWD, path, CONTENTS, changed(&place, sys(truncate, place.path, size)));
}

STAND_IN int change_mode(const char *path, mode_t mode) {
    RETURN_AT(AT_FDCWD, path, CONTENTS, sys(chmod, place.path, mode));
}

int __real_fchmodat(int directory, const char *path, mode_t mode, int flags);

STAND_IN int change_mode_at(int directory, const char *path, mode_t mode, int flags) {
    RETURN_AT(directory, path, CONTENTS, __real_fchmodat(directory, place.path, mode, flags) ? -errno : 0);
}

STAND_IN int change_times_at(int directory, const char *path, const struct timespec *times, int flags) {
    RETURN_AT(directory, path, CONTENTS, sys(utimensat, directory, place.path, times, flags));
}

STAND_IN int change_directory(const char *path) {
    RETURN_AT(AT_FDCWD, path, CONTENTS, sys(chdir, place.path));
}

static long bring_tree(const char *path) {
    RETURN_AT(AT_FDCWD, path, WHOLE_TREE, 0);
}

static bool ends_word(char letter) {
    for (const char *mark = " \t\n;&|<>()'\"`="; *mark; mark++)
        if (letter == *mark)
            return true;
    return !letter;
}

/* Another program cannot ask for files, so it is given those that its command line names. */
static void bring_named(const char *text) {
    char word[1024];
    for (size_t size; *text; text += size + (text[size] != 0)) {
        for (size = 0; !ends_word(text[size]);)
            size++;
        if (size >= sizeof word)
            continue;
        copy_bytes(word, text, size);
        word[size] = 0;
        if (size && *word != '/' && !same_text(word, ".") && !same_text(word, "./") && !after(word, ".."))
            bring_tree(word);
    }
}

STAND_IN int run_program(const char *path, char *const *words, char *const *environment) {
    for (char *const *word = words; life->in_pool && word && *word; word++)
        bring_named(*word);
    struct place place; /* no signal may be blocked here, since the program would inherit that */
    long result = locate(&place, AT_FDCWD, path, CONTENTS);
    return with_errno(result ? result : sys(execve, place.path, words, environment));
}

static long find_working_directory(char path[static PATH_MAX]) {
    RETURN_WHEN_DONE(shown_directory(AT_FDCWD, path));
}

STAND_IN char *working_directory(char *to, size_t room) {
    char path[PATH_MAX];
    if (find_working_directory(path) < 0)
        return NULL;
    size_t size = length_of(path) + 1;
    if ((to || room) && room < size)
        return errno = room ? ERANGE : EINVAL, NULL;
    if (to || (to = malloc(room ? room : size)))
        copy_bytes(to, path, size);
    return to;
}

/* Most functions have a second name for glibc's own use, and some have both again for 64-bit offsets. */
#define REPLACE_BOTH(name, function)                                                                                   \
    REPLACE(name, function);                                                                                           \
    WRAP(__##name, function)
#define REPLACE_ALL(name, function)                                                                                    \
    REPLACE_BOTH(name, function);                                                                                      \
    WRAP(name##64, function);                                                                                          \
    WRAP(__##name##64, function)

REPLACE_ALL(open, open_here);
WRAP(__open_nocancel, open_here);
WRAP(__open64_nocancel, open_here);
REPLACE_ALL(openat, open_at);
WRAP(__openat_nocancel, open_at);
WRAP(__openat64_nocancel, open_at);
REPLACE_ALL(creat, create_here);
REPLACE_ALL(stat, stat_here);
REPLACE_ALL(lstat, stat_link);
REPLACE_ALL(fstat, stat_descriptor);
REPLACE_ALL(fstatat, stat_at);
REPLACE_ALL(truncate, cut_file);
REPLACE_BOTH(access, access_here);
REPLACE_BOTH(faccessat, access_at);
REPLACE_BOTH(unlink, remove_file);
REPLACE_BOTH(rmdir, remove_directory);
REPLACE_BOTH(mkdir, make_directory);
REPLACE_BOTH(renameat, rename_at);
REPLACE_BOTH(link, link_here);
REPLACE_BOTH(symlink, make_symbolic_link);
REPLACE_BOTH(readlink, read_link);
REPLACE_BOTH(chmod, change_mode);
REPLACE_BOTH(chdir, change_directory);
REPLACE_BOTH(getcwd, working_directory);
WRAP(execve, run_program);
WRAP(__execve, run_program);
WRAP(statx, stat_extended);
WRAP(unlinkat, remove_at);
WRAP(mkdirat, make_directory_at);
WRAP(rename, rename_here);
WRAP(renameat2, rename_with);
WRAP(fchmodat, change_mode_at);
WRAP(utimensat, change_times_at);
WRAP(__utimensat64_helper, change_times_at);

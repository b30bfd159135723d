/* Where a name leads. The program sees its initial directory under one path, wherever its files really are; and in
 * a pool the starter brings each of them when it is first needed. */
#include "checkpoint.h"
#include <sys/socket.h>
#include <sys/un.h>

/* The path relative to `directory`, if it lies there. */
const char *below(const char *path, const char *directory) {
    const char *rest = directory[0] && directory[1] ? after(path, directory) : NULL;
    return !rest || !*rest ? rest : *rest == '/' ? rest + 1 : NULL;
}

const char *portable(const char *path) {
    const char *rest = below(path, life->root);
    return !rest ? path : *rest ? rest : ".";
}

bool path_of_descriptor(int fd, char path[static PATH_MAX]) {
    char link[40], digits[24];
    join(link, "/proc/self/fd/", in_decimal(fd, digits));
    long length = sys(readlink, link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
    return length > 0;
}

long shown_directory(int fd, char path[static PATH_MAX]) {
    char real[PATH_MAX];
    long result = fd == AT_FDCWD ? sys(getcwd, real, PATH_MAX) : path_of_descriptor(fd, real) ? 0 : -EBADF;
    if (result < 0)
        return result;
    const char *rest = below(real, life->root);
    const char *const *parts = rest ? PARTS(program.home, *rest ? "/" : "", rest) : PARTS(real);
    return join_parts(path, PATH_MAX, parts) ? 0 : -ENAMETOOLONG;
}

/* 0, the error for the program, or -EAGAIN if the starter or the submit host is away. */
long ask_starter(enum request request, const char *text) {
    char parent[PATH_MAX], digits[24], kind = request;
    unsigned char answer;
    const char *name = life->root + length_of(life->root);
    while (name > life->root && name[-1] != '/')
        name--;
    join(parent, life->root, "/..");
    int directory = sys(open, parent, O_PATH | O_CLOEXEC), line = sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    long result = directory < 0 ? directory : line < 0 ? line : -EAGAIN;
    struct sockaddr_un address; /* by way of the descriptor, since the whole path may not fit */
    address.sun_family = AF_UNIX;
    join(address.sun_path, "/proc/self/fd/", in_decimal(directory, digits), "/", name, ".socket");
    struct iovec parts[] = {{&kind, 1}, {(void *)text, length_of(text)}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (sys(connect, line, &address, sizeof address) == 0 && sys(sendmsg, line, &message, MSG_NOSIGNAL) > 0) {
        long count;
        while ((count = sys(read, line, &answer, 1)) == -EINTR)
            continue;
        result = count == 1 ? -answer : -EAGAIN;
    }
    sys(close, line);
    sys(close, directory);
    return result;
}

/* Adds `path` to the absolute `full`, working out each . and .. and returns whether there was a .. among them. */
static long extend(char full[static PATH_MAX], const char *path) {
    size_t length = same_text(full, "/") ? 0 : length_of(full);
    bool climbed = false;
    for (size_t size; *path; path += size + (path[size] == '/')) {
        for (size = 0; path[size] && path[size] != '/';)
            size++;
        if (size == 2 && after(path, "..")) {
            climbed = true;
            while (length && full[--length] != '/')
                continue;
        } else if (size > 1 || (size && *path != '.')) {
            if (length + size + 2 >= PATH_MAX)
                return -ENAMETOOLONG;
            full[length++] = '/';
            copy_bytes(full + length, path, size);
            length += size;
        }
    }
    if (!length)
        full[length++] = '/';
    full[length] = 0;
    return climbed;
}

static long bring(const char *path, const char *name, enum request need) {
    struct stat status;
    long result = sys(lstat, path, &status);
    bool may_lack_entries = result == 0 && S_ISDIR(status.st_mode) && (need == LISTING || need == WHOLE_TREE);
    return result == -ENOENT || may_lack_entries ? ask_starter(need, name) : 0;
}

/* Checkpoints must be held off from here until the place has been used. */
long locate(struct place *place, int directory, const char *path, enum request need) {
    char shown[PATH_MAX];
    place->path = path;
    place->is_inside = false;
    *place->full = *shown = 0;
    if (!path || !*path || (*path != '/' && shown_directory(directory, shown) < 0))
        return 0;
    bool began_inside = below(shown, program.home);
    long climbed = extend(shown, path);
    if (climbed < 0)
        return climbed;
    const char *name = below(shown, program.first_root);
    name = name ? name : below(shown, program.home);
    const char *slash = path[length_of(path) - 1] == '/' ? "/" : "";
    if (!(name ? join(place->full, life->root, *name ? "/" : "", name, slash) : join(place->full, shown, slash)))
        return -ENAMETOOLONG;
    bool is_away = !same_text(life->root, program.home);
    if (is_away && (name ? climbed || !began_inside : began_inside))
        place->path = place->full;
    place->is_inside = name && life->in_pool;
    return place->is_inside ? bring(place->full, name, need) : 0;
}

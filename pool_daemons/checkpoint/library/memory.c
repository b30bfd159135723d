/* The address space. Each region is followed by its runs of pages that are not all zeros. */
#include "checkpoint.h"
#include <elf.h>

#define PAGE_IN_MEMORY (1ul << 63) /* in /proc/self/pagemap */
#define PAGE_IN_SWAP (1ul << 62)   /* or a guard page */
#define LOWEST_KERNEL_ADDRESS (1ul << 63)

struct region {
    uintptr_t start, end;
    uint64_t offset;
    int protection, flags; /* without MAP_ANONYMOUS, a file's name follows in place of pages */
};

struct run {
    uintptr_t start, end;
};

extern const Elf64_Ehdr __ehdr_start;

static const char *read_maps(void) {
    int fd = open_own("/proc/self/maps", O_RDONLY);
    size_t size = 0;
    for (long count; (count = sys(read, fd, life->maps + size, sizeof life->maps - 1 - size)) > 0;)
        size += count;
    sys(close, life->own_fds[--life->own_count]);
    if (size == 0 || size == sizeof life->maps - 1)
        give_up("cannot read the whole of /proc/self/maps");
    life->maps[size] = 0;
    return life->maps;
}

/* Leaves the region's name in life->path. */
static bool next_region(const char **line, struct region *region, bool *has_file) {
    const char *at = *line;
    if (!*at)
        return false;
    region->start = take_number(&at, 16), at++;
    region->end = take_number(&at, 16), at++;
    region->protection = (at[0] == 'r') * PROT_READ | (at[1] == 'w') * PROT_WRITE | (at[2] == 'x') * PROT_EXEC;
    region->flags = at[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    at += 5;
    region->offset = take_number(&at, 16), at++;
    while (*at++ != ' ') /* the device */
        continue;
    *has_file = take_number(&at, 10);
    while (*at == ' ')
        at++;
    size_t length = 0;
    for (; *at != '\n'; at++)
        if (length < PATH_MAX - 1)
            life->path[length++] = *at;
    life->path[length] = 0;
    *line = at + 1;
    return true;
}

/* The code and constants, which the next process has already, and this library's working space. */
static bool stays(const struct region *region) {
    const Elf64_Phdr *segment = (const void *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    for (unsigned left = __ehdr_start.e_phnum; left--; segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && region->end > segment->p_vaddr &&
            region->start < segment->p_vaddr + segment->p_memsz)
            return true;
    return (region->start >= LIFE_ADDRESS && region->end <= LIFE_ADDRESS + sizeof *life) ||
           region->start >= LOWEST_KERNEL_ADDRESS;
}

static bool is_blank(uintptr_t page) {
    typedef uint64_t __attribute__((may_alias)) any_word;
    for (const any_word *word = (const any_word *)page; (uintptr_t)word < page + PAGE; word += 4)
        if (word[0] | word[1] | word[2] | word[3])
            return false;
    return true;
}

static void save_run(struct run run) {
    put(&run, sizeof run);
    put((const void *)run.start, run.end - run.start);
}

/* A mapping may reach past the end of its file, where reading it would raise SIGBUS. */
static bool is_readable(uintptr_t page) {
    return sys(rt_sigprocmask, SIG_BLOCK, page, NULL, 8) != -EFAULT; /* every signal is blocked already */
}

static void save_pages(const struct region *region, bool has_file, int pagemap) {
    struct run run = {region->start, region->start};
    bool is_known = false;
    for (uintptr_t page = region->start; page < region->end; page += PAGE) {
        size_t index = (page - region->start) / PAGE % COUNT(life->block);
        if (!index && !has_file) /* so that memory that was never used is not touched */
            is_known = sys(pread64, pagemap, life->block, sizeof life->block, page / PAGE * 8) == sizeof life->block;
        uint64_t state = is_known ? life->block[index] : PAGE_IN_SWAP;
        bool exists = state & PAGE_IN_MEMORY || (state & PAGE_IN_SWAP && is_readable(page));
        if (exists && !is_blank(page)) {
            run.end = page + PAGE;
            continue;
        }
        if (run.end > run.start)
            save_run(run);
        run.start = run.end = page + PAGE;
    }
    if (run.end > run.start)
        save_run(run);
    save_run((struct run){0, 0});
}

/* Whether a shared mapping is to be made again from its file. */
static bool is_mapped_by_name(const struct region *region) {
    struct stat status;
    if (region->flags != MAP_SHARED || same_text(life->path, "/dev/zero (deleted)"))
        return false;
    if (sys(stat, life->path, &status) < 0 || !S_ISREG(status.st_mode))
        give_up("it has shared memory mapped: ", life->path);
    return region->protection & PROT_WRITE || below(life->path, life->root);
}

void save_memory(void) {
    int pagemap = open_own("/proc/self/pagemap", O_RDONLY);
    struct region region;
    bool has_file;
    for (const char *line = read_maps(); next_region(&line, &region, &has_file);) {
        if (stays(&region) || after(life->path, "[vdso") || after(life->path, "[vvar"))
            continue;
        if (is_mapped_by_name(&region)) {
            put(&region, sizeof region);
            put_text(portable(life->path));
            continue;
        }
        bool is_stack = region.start <= (uintptr_t)program.stack && (uintptr_t)program.stack < region.end;
        region.flags |= MAP_ANONYMOUS | MAP_NORESERVE | (is_stack ? MAP_GROWSDOWN : 0);
        if (!(region.protection & PROT_READ) && sys(mprotect, region.start, region.end - region.start, PROT_READ) < 0)
            give_up("some of its memory cannot be read");
        put(&region, sizeof region);
        save_pages(&region, has_file, pagemap);
        if (!(region.protection & PROT_READ))
            sys(mprotect, region.start, region.end - region.start, region.protection);
    }
    region.start = region.end = 0;
    put(&region, sizeof region);
}

static void map(const struct region *region, int protection, int fd, uint64_t offset) {
    size_t size = region->end - region->start;
    long result = sys(mmap, region->start, size, protection, region->flags | MAP_FIXED, fd, offset);
    if (result < 0)
        give_up("cannot map its memory: ", error_text(result));
}

static void restore_mapped_file(const struct region *region) {
    get_text(life->path);
    join(life->other_path, *life->path == '/' ? "" : life->root, "/", life->path);
    int fd = sys(open, life->other_path, O_RDWR); /* in case it makes the mapping writable later */
    if (fd < 0 && (fd = sys(open, life->other_path, O_RDONLY)) < 0)
        give_up("cannot open ", life->path, ": ", error_text(fd));
    map(region, region->protection, fd, region->offset);
    sys(close, fd);
}

/* From here on no variable outside `life` means anything until the last region is back. */
void restore_memory(void) {
    struct region region;
    bool has_file;
    for (const char *line = read_maps(); next_region(&line, &region, &has_file);)
        if (*life->path == '[' && !after(life->path, "[heap")) /* or the old stack might not be able to grow */
            sys(munmap, region.start, region.end - region.start);
    while (get(&region, sizeof region), region.end) {
        if (!(region.flags & MAP_ANONYMOUS)) {
            restore_mapped_file(&region);
            continue;
        }
        map(&region, PROT_READ | PROT_WRITE, -1, 0);
        for (struct run run; get(&run, sizeof run), run.end;)
            get((void *)run.start, run.end - run.start);
        sys(mprotect, region.start, region.end - region.start, region.protection);
    }
    sys(close, life->image.fd);
    sys(close, life->error_fd);
}

/* The kernel's program break cannot be put back, so malloc gets a heap at a fixed address instead. */
STAND_IN void *move_break(intptr_t change) {
    static uintptr_t current = HEAP_ADDRESS;
    uintptr_t before = current, wanted = before + change;
    uintptr_t mapped = (before + PAGE - 1) & -PAGE, needed = (wanted + PAGE - 1) & -PAGE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (wanted < HEAP_ADDRESS || needed < wanted ||
        (needed > mapped && sys(mmap, mapped, needed - mapped, PROT_READ | PROT_WRITE, flags, -1) < 0))
        return (void *)with_errno(-ENOMEM);
    if (needed < mapped)
        sys(munmap, needed, mapped - needed);
    current = wanted;
    return (void *)before;
}

REPLACE(sbrk, move_break);
WRAP(__sbrk, move_break);

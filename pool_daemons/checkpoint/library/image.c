/* Writing and reading an image file, which ends with the checksum of all before it. */
#include "checkpoint.h"

#define image (life->image)

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

/* Each step can be undone, so a change to any one word always shows. */
static inline uint64_t mix(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * 0x9e3779b97f4a7c15ul + 1;
    return sum << 29 | sum >> 35;
}

/* Every part but the last must be a whole number of words. */
uint64_t add_to_sum(uint64_t sum, const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    for (; size >= 8; next += 8, size -= 8)
        sum = mix(sum, *(const any_word *)next);
    while (size--)
        sum = mix(sum, *next++);
    return sum;
}

uint64_t sum_of_file(int fd, uint64_t size) {
    uint64_t sum = 0;
    for (uint64_t offset = 0; offset < size; offset += sizeof life->block) {
        long wanted = size - offset < sizeof life->block ? size - offset : sizeof life->block;
        if (sys(pread64, fd, life->block, wanted, offset) != wanted)
            return ~sum;
        sum = add_to_sum(sum, life->block, wanted);
    }
    return sum;
}

void begin_image(void) {
    sys(unlink, life->draft_path);
    image.fd = open_own(life->draft_path, O_WRONLY | O_CREAT | O_EXCL);
    image.error = image.used = image.sum = 0;
}

static void write_all(const char *next, size_t size) {
    while (size && !image.error) {
        long count = sys(write, image.fd, next, size);
        if (count < 0)
            image.error = count;
        else
            next += count, size -= count;
    }
}

static void flush(void) {
    image.sum = add_to_sum(image.sum, image.buffer, image.used);
    write_all((const char *)image.buffer, image.used);
    image.used = 0;
}

/* Always through the buffer: our own stack is among what is saved, and changes between summing and writing. */
void put(const void *bytes, size_t size) {
    while (size && !image.error) {
        size_t room = sizeof image.buffer - image.used, count = size < room ? size : room;
        copy_bytes((char *)image.buffer + image.used, bytes, count);
        bytes = (const char *)bytes + count;
        size -= count;
        if ((image.used += count) == sizeof image.buffer)
            flush();
    }
}

void put_text(const char *text) {
    uint16_t length = length_of(text);
    put(&length, sizeof length);
    put(text, length);
}

void finish_image(void) {
    flush();
    write_all((const char *)&image.sum, sizeof image.sum);
    if (!image.error && !life->in_pool) /* a pool syncs it where it is kept */
        image.error = sys(fsync, image.fd);
    if (!image.error)
        image.error = sys(rename, life->draft_path, life->image_path);
    if (image.error)
        give_up("cannot write ", life->image_path, ": ", error_text(image.error));
}

void verify_image(void) {
    struct stat status;
    uint64_t stated = 0;
    sys(fstat, image.fd, &status);
    sys(pread64, image.fd, &stated, sizeof stated, status.st_size - sizeof stated);
    if (sum_of_file(image.fd, status.st_size - sizeof stated) != stated)
        give_up(life->image_path, " is damaged: its checksum is wrong");
}

void get(void *bytes, size_t size) {
    while (size) {
        long count = sys(read, image.fd, bytes, size);
        if (count <= 0)
            give_up("cannot read ", life->image_path, ": ", error_text(count ? count : -EIO));
        bytes = (char *)bytes + count;
        size -= count;
    }
}

void get_text(char text[static PATH_MAX]) {
    uint16_t length;
    get(&length, sizeof length);
    get(text, length % PATH_MAX);
    text[length % PATH_MAX] = 0;
}

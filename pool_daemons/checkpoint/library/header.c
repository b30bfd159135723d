/* The start of an image: which program it is of, and what it needs of a host. */
#include "checkpoint.h"
#include <cpuid.h>
#include <elf.h>

#define MAGIC 0x74706b632d6c6f70ul

struct processor {
    uint32_t vendor;
    uint32_t features[5];
};

struct header {
    uint64_t magic, format, code_sum;
    struct processor processor;
    struct rlimit limits[2];
};

static const int LIMITS[] = {RLIMIT_STACK, RLIMIT_NOFILE};

extern const Elf64_Ehdr __ehdr_start;

static uint64_t sum_of_code(void) {
    const Elf64_Phdr *segments = (const void *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    uint64_t sum = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + __ehdr_start.e_phnum; segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            sum = add_to_sum(sum, (const void *)segment->p_vaddr, segment->p_filesz);
    return sum;
}

/* Libraries choose their routines once, by these. The registers in an image are laid out by the vendor and XCR0.
 * host.py names the same features for matchmaking. */
static void describe(struct processor *processor) {
    uint32_t a = 0, b = 0, c = 0, d = 0, *features = processor->features;
    __cpuid(0, a, processor->vendor, c, d);
    __cpuid(1, a, b, c, d);
    features[0] = c & (bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_MOVBE | bit_AES | bit_PCLMUL |
                       bit_AVX | bit_FMA | bit_F16C | bit_RDRND);
    features[1] = 0;
    if (c & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(features[1]), "=d"(d) : "c"(0));
    a = b = c = d = 0;
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    features[2] = b & (bit_BMI | bit_BMI2 | bit_AVX2 | bit_RTM | bit_ADX | bit_SHA | bit_RDSEED | bit_AVX512F |
                       bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL | bit_AVX512IFMA);
    features[3] = c & (bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_GFNI | bit_VAES | bit_VPCLMULQDQ);
    __cpuid(0x80000001, a, b, c, d);
    features[4] = c & (bit_LZCNT | bit_SSE4a | bit_FMA4 | bit_XOP);
}

void save_header(void) {
    struct header header;
    header.magic = MAGIC;
    header.format = IMAGE_FORMAT;
    header.code_sum = sum_of_code();
    describe(&header.processor);
    for (unsigned index = 0; index < COUNT(LIMITS); index++)
        sys(getrlimit, LIMITS[index], &header.limits[index]);
    put(&header, sizeof header);
}

static void check_processor(const struct processor *before) {
    struct processor now;
    describe(&now);
    if (now.vendor != before->vendor)
        give_up("the checkpoint was taken on another maker's processor");
    for (unsigned index = 0; index < COUNT(now.features); index++)
        if (before->features[index] & ~now.features[index])
            give_up("this processor lacks features of the one that the checkpoint was taken on");
}

static void raise_limit(int resource, rlim_t wanted) {
    struct rlimit limit;
    if (sys(getrlimit, resource, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        sys(setrlimit, resource, &limit);
    }
}

void check_header(void) {
    struct header header;
    if (sys(read, life->image.fd, &header, sizeof header) != sizeof header || header.magic != MAGIC)
        give_up(life->image_path, " is not a checkpoint");
    if (header.format != IMAGE_FORMAT)
        give_up(life->image_path, " has another version's format");
    verify_image();
    if (header.code_sum != sum_of_code())
        give_up(life->image_path, " is a checkpoint of another program, or of another build of this one");
    check_processor(&header.processor);
    for (unsigned index = 0; index < COUNT(LIMITS); index++)
        raise_limit(LIMITS[index], header.limits[index].rlim_cur);
}

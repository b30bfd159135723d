/* Uses files in every way that a move could spoil, for as many steps as its standard input has lines. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(3)))

int main(void) {
    char line[100], here[4096], path[4200], name[] = "temporary.XXXXXX";
    FILE *table, *counter, *scratch, *file;
    MUST(getcwd(here, sizeof here));
    MUST(table = fopen("data/table", "r"));
    MUST(counter = fopen("counter", "r+"));
    MUST(scratch = tmpfile());
    int mapped = open("mapped", O_RDWR | O_CREAT, 0644), first = open("shared", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    int second = dup2(first, 40), unlinked = mkstemp(name);
    MUST(ftruncate(mapped, 4096) == 0 && unlink(name) == 0);
    long *cells = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_SHARED, mapped, 0), sum = 0;
    char *private = mmap(NULL, 5 * 4096, PROT_READ, MAP_PRIVATE, fileno(table), 0);
    close(mapped);
    MUST(remove("obsolete") == 0 && rename("old", "new") == 0 && mkdir("made", 0755) == 0);
    umask(077);
    for (int step = 0; fgets(line, sizeof line, stdin); step++) {
        long count, number;
        MUST(fscanf(table, "%ld", &number) == 1);
        rewind(counter);
        MUST(fscanf(counter, "%ld", &count) == 1);
        rewind(counter);
        fprintf(counter, "%12ld\n", count + number);
        fflush(counter);
        fprintf(scratch, "%d\n", rand());
        MUST(write(step % 2 ? first : second, line, strlen(line)) > 0 && write(unlinked, &step, 4) == 4);
        cells[step % 512] += count + private[step % 10];
        sprintf(path, "%s/journal", here);
        MUST(file = fopen(path, "a"));
        fprintf(file, "%d %d\n", step, access("obsolete", F_OK));
        fclose(file);
        MUST(chdir("made") == 0 && (file = fopen("draft", "w")));
        fprintf(file, "%d\n", step);
        usleep(10000);
        for (int turn = 0; turn < 400000; turn++)
            sum += rand() % 3;
        MUST(fclose(file) == 0 && rename("draft", "../made/latest") == 0 && chdir("..") == 0);
        printf("%d %ld %s", step, count, line);
        if (step % 3 == 0)
            fflush(stdout), fprintf(stderr, "step %d\n", step);
    }
    rewind(scratch);
    for (long number; fscanf(scratch, "%ld", &number) == 1;)
        sum += number;
    for (int step, at = 0; pread(unlinked, &step, 4, at) == 4; at += 4)
        sum += step;
    struct dirent **names;
    for (int count = scandir("data", &names, NULL, alphasort); count--;)
        puts(names[count]->d_name);
    MUST((file = fopen("new/deep/leaf", "r")) && fgets(line, sizeof line, file));
    printf("%ld %o %d %s", sum, umask(0), access("old/deep/leaf", F_OK), line);
    return 0;
}

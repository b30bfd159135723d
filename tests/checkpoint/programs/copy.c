/* copy MODE TO FROM GO: opens both files, says so, and once GO exists copies one to the other.
 * With the mode "system", FROM is instead a file that holds a command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **words) {
    char command[200];
    if (!strcmp(words[1], "system"))
        return system(fgets(command, sizeof command, fopen(words[3], "r"))) != 0;
    FILE *to = fopen(words[2], words[1]), *from = to ? fopen(words[3], "r") : NULL;
    printf("ready: %s\n", from ? "open" : strerror(errno));
    fflush(stdout);
    while (access(words[count - 1], F_OK))
        usleep(10000);
    for (int letter; from && (letter = getc(from)) != EOF;)
        putc(letter, to);
    return 0;
}

/* Does one thing that rules out a checkpoint, says so, and waits for the file named last. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static void *rest(void *unused) {
    pause();
    return unused;
}

int main(int count, char **words) {
    const char *what = words[1];
    pthread_t thread;
    timer_t timer;
    int ends[2];
    if (!strcmp(what, "thread"))
        pthread_create(&thread, NULL, rest, NULL);
    else if (!strcmp(what, "socket"))
        socket(AF_UNIX, SOCK_STREAM, 0);
    else if (!strcmp(what, "pipe"))
        pipe(ends);
    else if (!strcmp(what, "child"))
        popen("cat", "w");
    else if (!strcmp(what, "timer"))
        timer_create(CLOCK_MONOTONIC, NULL, &timer);
    else if (!strcmp(what, "link"))
        symlink("elsewhere", "link");
    else if (!strncmp(what, "/proc", 5))
        fopen(what, "r");
    else if (strcmp(what, "nothing"))
        printf("%d\n", fopen(what, count > 3 ? words[2] : "w") != NULL);
    puts("ready");
    fflush(stdout);
    while (access(words[count - 1], F_OK))
        usleep(10000);
    puts("done");
    return 0;
}

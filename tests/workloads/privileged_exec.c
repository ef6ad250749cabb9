/* privileged_exec PROGRAM COUNT: runs a set-user-ID copy of itself that many times, each time from
 * a child that has been busy and with arguments that make the exec slow. Prints how many of the
 * runs lacked their privileges or their arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 20000 };

int main(int argc, char **argv)
{
    static char *words[WORDS + 1];
    if (argc != 3)
        return geteuid() == getuid() || argc != WORDS || !getenv("HOME");
    for (int i = 0; i < WORDS; i++)
        words[i] = "word";
    int failures = 0, status;
    for (long run = strtol(argv[2], NULL, 10); run > 0; run--) {
        if (fork() == 0) {
            while (clock() < CLOCKS_PER_SEC / 500)
                continue;
            execv(argv[1], words);
            _exit(1);
        }
        wait(&status);
        failures += status != 0;
    }
    printf("%d\n", failures);
    return 0;
}

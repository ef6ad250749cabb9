/* lock_waits: for a second, threads block in functions that make no call and so need no frame.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int word;

SEPARATE void takes_mutex(void)
{
    pthread_mutex_lock(&mutex);
    STAY();
}

SEPARATE void calls_futex(void)
{
    syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
    STAY();
}

SEPARATE void *waiter(void *on_mutex)
{
    if (on_mutex)
        takes_mutex();
    else
        calls_futex();
    STAY();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, waiter, &mutex);
    pthread_create(&thread, NULL, waiter, NULL);
    return (int)sleep(1);
}

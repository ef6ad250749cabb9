/* Makes known numbers of page faults: `faults PAGES` takes PAGES of them in touch_many, a quarter
 * as many in touch_few on another thread, and half as many in touch_in_child. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

static long pages;

static inline __attribute__((always_inline)) volatile char *fresh_page(void)
{
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        exit(1);
    return page;
}

/* One page, given back after each touch, so that neither huge pages nor memory come into it. */
#define TOUCH(count)                                          \
    do {                                                      \
        volatile char *page = fresh_page();                   \
        for (long i = 0; i < (count); i++) {                  \
            *page = 1;                                        \
            madvise((char *)page, PAGE_BYTES, MADV_DONTNEED); \
        }                                                     \
    } while (0)

static __attribute__((noinline)) void touch_many(void)
{
    TOUCH(pages);
}

static __attribute__((noinline)) void *touch_few(void *unused)
{
    TOUCH(pages / 4);
    return unused;
}

static __attribute__((noinline)) void touch_in_child(void)
{
    TOUCH(pages / 2);
}

int main(int count, char **words)
{
    pages = count > 1 ? atol(words[1]) : 0;
    touch_many();
    pthread_t thread;
    pthread_create(&thread, NULL, touch_few, NULL);
    pthread_join(thread, NULL);
    if (!fork()) {
        touch_in_child();
        _exit(0);
    }
    return wait(NULL) < 0;
}

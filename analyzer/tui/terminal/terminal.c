#include "tui/terminal/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "tui/terminal/theme.h"

/* Presses, releases and drags, in the encoding that has no limit on columns. */
#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l"

enum { ESCAPE_DELAY_MS = 30, SIGNAL_STACK_BYTES = 64 * 1024 };

static const int fatal_signals[] = {SIGHUP,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,   SIGBUS,
                                    SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,   SIGALRM,
                                    SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS,  SIGVTALRM, SIGPROF};
static const int queued_signals[] = {SIGINT, SIGWINCH, SIGTSTP, SIGCONT, SIGCHLD};

static struct {
    SCREEN *screen;
    bool has_mouse;
    volatile sig_atomic_t taken; /* in our modes, and not the shell's */
    struct termios shell_modes;
    struct buffer farewell; /* what undoes our modes, ready for a signal handler to write */
    int signal_pipe[2];
    struct sigaction former[NSIG];
} terminal;

static void send_text(const char *text)
{
    (void)file_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Safe in a signal handler, as endwin() is not. */
static void restore_abruptly(void)
{
    if (!terminal.taken)
        return;
    terminal.taken = false;
    (void)file_write_all(STDOUT_FILENO, terminal.farewell.items, terminal.farewell.count);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal.shell_modes);
}

static void on_fatal_signal(int number)
{
    restore_abruptly();
    sigaction(number, &terminal.former[number], NULL);
    raise(number);
}

static void on_queued_signal(int number)
{
    int saved = errno;
    unsigned char byte = (unsigned char)number;
    (void)!write(terminal.signal_pipe[1], &byte, 1);
    errno = saved;
}

static void catch_signal(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigaction(number, NULL, &terminal.former[number]);
    if (terminal.former[number].sa_handler != SIG_IGN || number == SIGCHLD)
        sigaction(number, &action, NULL);
}

static void catch_signals(void)
{
    /* A stack of its own lets the handler run after a stack overflow too. */
    static char signal_stack[SIGNAL_STACK_BYTES];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        catch_signal(fatal_signals[i], on_fatal_signal);
    for (size_t i = 0; i < COUNT_OF(queued_signals); i++)
        catch_signal(queued_signals[i], on_queued_signal);
}

static void release_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.former[fatal_signals[i]], NULL);
    for (size_t i = 0; i < COUNT_OF(queued_signals); i++)
        sigaction(queued_signals[i], &terminal.former[queued_signals[i]], NULL);
    close(terminal.signal_pipe[0]);
    close(terminal.signal_pipe[1]);
}

static void prepare_farewell(void)
{
    static const char *const capabilities[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    if (terminal.has_mouse)
        buffer_add_text(&terminal.farewell, MOUSE_OFF);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *text = tigetstr(capabilities[i]);
        /* What follows `$` is a delay, which only tputs() understands. */
        if (text)
            buffer_add(&terminal.farewell, text, strcspn(text, "$"));
    }
}

static void take(void)
{
    terminal.taken = true;
    refresh();
    if (terminal.has_mouse)
        send_text(MOUSE_ON);
}

static void give_back(void)
{
    if (terminal.has_mouse)
        send_text(MOUSE_OFF);
    endwin();
    terminal.taken = false;
}

bool terminal_check(struct error *error)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        return true;
    return error_set(error, "standard %s is not a terminal",
                     isatty(STDOUT_FILENO) ? "input" : "output");
}

static bool start_curses(struct error *error)
{
    /* A size from the environment would outlast a resize. */
    use_tioctl(true);
    terminal.screen = newterm(NULL, stdout, stdin);
    if (terminal.screen && tigetstr("cup"))
        return true;
    if (terminal.screen) {
        endwin();
        delscreen(terminal.screen);
        terminal.screen = NULL;
    }
    const char *name = getenv("TERM");
    return error_set(error,
                     "cannot draw on a terminal of type \"%s\"; set TERM to one such as "
                     "xterm-256color, or use `hotspan report`",
                     name ? name : "");
}

static void set_modes(void)
{
    struct termios modes;
    cbreak();
    noecho();
    nonl();
    /* Ctrl-C and Ctrl-Z would otherwise discard output that is on its way, and tear the screen. */
    if (tcgetattr(STDOUT_FILENO, &modes) == 0) {
        modes.c_lflag |= NOFLSH;
        tcsetattr(STDOUT_FILENO, TCSADRAIN, &modes);
        def_prog_mode();
    }
}

bool terminal_open(struct error *error)
{
    static bool registered;
    if (!terminal_check(error))
        return false;
    if (tcgetattr(STDIN_FILENO, &terminal.shell_modes) != 0 ||
        pipe2(terminal.signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_system(error, errno, "cannot set up the terminal");
    setlocale(LC_CTYPE, "");
    /* Before curses starts, which then installs no handlers of its own. */
    catch_signals();
    if (!start_curses(error)) {
        release_signals();
        return false;
    }
    if (!registered)
        registered = atexit(restore_abruptly) == 0;
    const char *mouse_key = tigetstr("kmous");
    terminal.has_mouse = mouse_key && *mouse_key;
    prepare_farewell();
    set_modes();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    theme_prepare();
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    take();
    return true;
}

void terminal_close(void)
{
    if (!terminal.screen)
        return;
    give_back();
    delscreen(terminal.screen);
    terminal.screen = NULL;
    release_signals();
    buffer_free(&terminal.farewell);
}

static void suspend(void)
{
    struct sigaction ours;
    give_back();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    take();
}

static void adopt_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    terminal_forget_contents();
}

int terminal_signal_fd(void)
{
    return terminal.signal_pipe[0];
}

unsigned terminal_take_signals(void)
{
    unsigned taken = 0;
    unsigned char number;
    while (read(terminal.signal_pipe[0], &number, 1) == 1) {
        if (number == SIGTSTP)
            suspend();
        if (number == SIGCONT) /* after SIGSTOP, the shell has put its own modes back */
            reset_prog_mode();
        taken |= number == SIGINT    ? TERMINAL_INTERRUPTED
                 : number == SIGCHLD ? TERMINAL_CHILD_ENDED
                                     : TERMINAL_RESIZED;
    }
    if (taken & TERMINAL_RESIZED)
        adopt_size();
    return taken;
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

void terminal_begin_frame(void)
{
    erase();
}

void terminal_end_frame(int cursor_x, int cursor_y)
{
    if (cursor_x < 0)
        curs_set(0);
    move(cursor_x < 0 ? LINES - 1 : cursor_y, MAX(cursor_x, 0));
    refresh();
    if (cursor_x >= 0)
        curs_set(1);
}

void terminal_forget_contents(void)
{
    clearok(curscr, true);
}

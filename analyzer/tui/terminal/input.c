#include "tui/terminal/input.h"

#include <curses.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "tui/terminal/terminal.h"

enum {
    CODE_SGR_MOUSE = 0x7000,
    CODE_X10_MOUSE,
    CODE_WORD_LEFT,
    CODE_WORD_RIGHT,
    SEQUENCE_WAIT_MS = 200,
    SEQUENCE_MAX_BYTES = 40,
};

static const struct {
    int code; /* of curses */
    int key;
    const char *sequences[3]; /* what terminals send, whatever their description says */
} translations[] = {
    {KEY_UP, INPUT_UP, {"\033[A", "\033OA"}},
    {KEY_DOWN, INPUT_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, INPUT_RIGHT, {"\033[C", "\033OC"}},
    {KEY_LEFT, INPUT_LEFT, {"\033[D", "\033OD"}},
    {KEY_SRIGHT, INPUT_SHIFT_RIGHT, {"\033[1;2C"}},
    {KEY_SLEFT, INPUT_SHIFT_LEFT, {"\033[1;2D"}},
    {CODE_WORD_RIGHT, INPUT_WORD_RIGHT, {"\033[1;5C", "\033[1;3C"}},
    {CODE_WORD_LEFT, INPUT_WORD_LEFT, {"\033[1;5D", "\033[1;3D"}},
    {KEY_HOME, INPUT_HOME, {"\033[H", "\033OH", "\033[1~"}},
    {KEY_END, INPUT_END, {"\033[F", "\033OF", "\033[4~"}},
    {KEY_PPAGE, INPUT_PAGE_UP, {"\033[5~"}},
    {KEY_NPAGE, INPUT_PAGE_DOWN, {"\033[6~"}},
    {KEY_DC, INPUT_DELETE, {"\033[3~"}},
    {KEY_BTAB, INPUT_BACK_TAB, {"\033[Z"}},
    {KEY_F(1), INPUT_F1},
    {KEY_BACKSPACE, INPUT_BACKSPACE},
    {CONTROL('H'), INPUT_BACKSPACE},
    {KEY_ENTER, INPUT_ENTER},
    {'\n', INPUT_ENTER},
    {CODE_SGR_MOUSE, INPUT_MOUSE, {"\033[<"}},
    {CODE_X10_MOUSE, INPUT_MOUSE, {"\033[M"}},
};

static struct {
    struct input items[256];
    size_t count;
} postponed;

static void define_keys_once(void)
{
    static bool defined;
    if (defined)
        return;
    defined = true;
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        for (size_t j = 0; j < COUNT_OF(translations[i].sequences); j++)
            if (translations[i].sequences[j])
                define_key(translations[i].sequences[j], translations[i].code);
}

/* The next byte of a sequence that has begun, or ERR. */
static int sequence_byte(void)
{
    timeout(SEQUENCE_WAIT_MS);
    int byte = getch();
    timeout(0);
    return byte;
}

/* Reads the rest of a control sequence: up to three numbers, and the final byte that it returns. */
static int read_parameters(int numbers[3])
{
    size_t index = 0;
    for (int length = 0; length < SEQUENCE_MAX_BYTES; length++) {
        int byte = sequence_byte();
        if (byte < ' ' || byte >= '@')
            return byte;
        if (byte == ';')
            index++;
        else if (byte >= '0' && byte <= '9' && index < 3 && numbers[index] < 100000)
            numbers[index] = numbers[index] * 10 + byte - '0';
    }
    return ERR;
}

static int read_mouse(int code, struct mouse *mouse)
{
    enum { BUTTONS = 3, MOTION = 32, WHEEL = 64 };
    int numbers[3] = {0};
    bool released;
    if (code == CODE_SGR_MOUSE) {
        released = read_parameters(numbers) == 'm';
    } else {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = sequence_byte() - ' ';
        released = (numbers[0] & (BUTTONS | WHEEL)) == BUTTONS;
    }
    int button = numbers[0] & BUTTONS;
    *mouse = (struct mouse){.x = numbers[1] - 1, .y = numbers[2] - 1};
    if (mouse->x < 0 || mouse->y < 0)
        return INPUT_IGNORED;
    if (numbers[0] & WHEEL) {
        mouse->gesture = button == 0 ? MOUSE_WHEEL_UP : MOUSE_WHEEL_DOWN;
        return button < 2 ? INPUT_MOUSE : INPUT_IGNORED;
    }
    mouse->gesture = released ? MOUSE_RELEASE : numbers[0] & MOTION ? MOUSE_DRAG : MOUSE_PRESS;
    return released || button == 0 ? INPUT_MOUSE : INPUT_IGNORED;
}

static int translate(int code)
{
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (translations[i].code == code)
            return translations[i].key;
    return code <= 0xff ? code : INPUT_IGNORED;
}

/* Tells a lone Esc from Alt with a key, and from a sequence that curses does not know. */
static void read_after_escape(struct input *input)
{
    int code = getch();
    if (code == ERR)
        return;
    if (code == '[') {
        read_parameters((int[3]){0});
        input->key = INPUT_IGNORED;
    } else if (code == INPUT_ESCAPE || translate(code) > 0xff) {
        ungetch(code);
    } else {
        *input = (struct input){.key = translate(code), .meta = true};
    }
}

bool input_read_fresh(struct input *input)
{
    define_keys_once();
    int code = getch();
    if (code == ERR)
        return false;
    *input = (struct input){.key = translate(code)};
    if (input->key == INPUT_MOUSE)
        input->key = read_mouse(code, &input->mouse);
    else if (input->key == INPUT_ESCAPE)
        read_after_escape(input);
    return true;
}

bool input_read(struct input *input)
{
    if (!postponed.count)
        return input_read_fresh(input);
    *input = postponed.items[0];
    memmove(postponed.items, postponed.items + 1, --postponed.count * sizeof *input);
    return true;
}

void input_postpone(const struct input *input)
{
    if (postponed.count < COUNT_OF(postponed.items))
        postponed.items[postponed.count++] = *input;
}

unsigned input_wait(int other_fd, int64_t deadline_ns)
{
    struct pollfd watched[] = {
        {STDIN_FILENO, POLLIN}, {terminal_signal_fd(), POLLIN}, {other_fd, POLLIN}};
    int timeout_ms = -1;
    if (postponed.count)
        timeout_ms = 0;
    else if (deadline_ns != INT64_MAX)
        timeout_ms = (int)(MAX(deadline_ns - clock_monotonic_ns() + NS_PER_MS - 1, 0) / NS_PER_MS);
    if (poll(watched, COUNT_OF(watched), timeout_ms) < 0)
        return WAKE_TERMINAL;
    return (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL) ? WAKE_HANGUP : 0) |
           (watched[0].revents || watched[1].revents ? WAKE_TERMINAL : 0) |
           (watched[2].revents ? WAKE_OTHER : 0);
}

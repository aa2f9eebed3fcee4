#include "render/explore/terminal.h"

#include "base/text.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>
#include <term.h>
#undef tone /* a terminal's way to dial */

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                                    SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                                    SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};

static SCREEN *screen;
static FILE *keyboard;
static locale_t utf8;
static bool uses_colour;

/* What give_back() needs, made ready beforehand: endwin() is not safe in a signal handler. */
static volatile sig_atomic_t is_taken;
static struct termios usual_modes;
static struct buffer farewell;

static void give_back(void) {
    pid_t owner = tcgetpgrp(STDOUT_FILENO); /* after Ctrl-Z it is the shell */
    if (!is_taken || (owner > 0 && owner != getpgrp()))
        return;
    is_taken = false;
    if (write(STDOUT_FILENO, farewell.items, farewell.count) >= 0)
        tcsetattr(STDOUT_FILENO, TCSANOW, &usual_modes);
}

static void die(int number) {
    give_back();
    raise(number);
}

static int add_to_farewell(int byte) {
    buffer_append(&farewell, &(char){(char)byte}, 1);
    return byte;
}

static void prepare_farewell(void) {
    const char *steps[] = {exit_attribute_mode, orig_pair, cursor_normal, keypad_local,
                           exit_ca_mode ? exit_ca_mode : clear_screen};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i])
            tputs(steps[i], 1, add_to_farewell);
}

/* Before ncurses starts, which then leaves these signals alone. It sees to suspending and resizing.
 */
static void catch_fatal_signals(void) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction old, action = {.sa_handler = die, .sa_flags = SA_RESETHAND};
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
    }
}

static bool refuse(struct error *err, const char *cause) {
    error_set_cause(err, "explore needs a terminal, and %s", cause);
    return error_set_remedy(err, "run it in one ('ssh -t' gives one), or use 'arcprof report' or "
                                 "'arcprof annotate' for text");
}

bool terminal_check(struct error *err) {
    if (!isatty(STDOUT_FILENO))
        return refuse(err, "standard output is not one");
    /* The profile may come through a pipe. */
    if (!keyboard && !(keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re")))
        return refuse(err, "there is none to read keys from");
    int status;
    bool is_known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
    bool can_move = is_known && cursor_address;
    if (is_known)
        del_curterm(cur_term);
    if (can_move)
        return true;
    const char *name = getenv("TERM");
    error_set_cause(err, "explore cannot draw on this terminal: TERM is '%s', which %s",
                    name ? name : "", is_known ? "cannot move the cursor" : "is not known here");
    return error_set_remedy(err, "try TERM=xterm, or use 'arcprof report' for text");
}

static void start_colours(void) {
    static const short colours[] = {[TONE_RED] = COLOR_RED,
                                    [TONE_YELLOW] = COLOR_YELLOW,
                                    [TONE_GREEN] = COLOR_GREEN,
                                    [TONE_CYAN] = COLOR_CYAN};
    uses_colour = has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short tone = TONE_RED; uses_colour && tone <= TONE_CYAN; tone++)
        init_pair(tone, colours[tone], -1);
}

bool terminal_open(bool wants_colour, struct error *err) {
    enum { ESCAPE_WAIT_MS = 40 };
    if (!terminal_check(err))
        return false;
    setlocale(LC_CTYPE, "");
    /* ncurses would take these over the real size, also after a resize. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    tcgetattr(STDOUT_FILENO, &usual_modes);
    catch_fatal_signals();
    if (!(screen = newterm(NULL, stdout, keyboard)))
        return refuse(err, "this one cannot be set up");
    prepare_farewell();
    is_taken = true;
    alloc_set_last_act(give_back);
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    cbreak();
    noecho();
    keypad(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_WAIT_MS);
    if (wants_colour)
        start_colours();
    return true;
}

void terminal_close(void) {
    endwin();
    is_taken = false;
    delscreen(screen);
    buffer_free(&farewell);
    if (utf8)
        freelocale(utf8);
}

struct terminal terminal_describe(void) {
    return (struct terminal){(size_t)MAX(COLS, 1), (size_t)MAX(LINES, 1), uses_colour,
                             strcmp(nl_langinfo(CODESET), "UTF-8") == 0};
}

void terminal_erase(void) {
    erase();
}

static void set_style(struct style style) {
    attr_t attributes = (style.is_reverse ? A_REVERSE : 0) |
                        (style.is_underlined ? A_UNDERLINE : 0) |
                        (style.tone == TONE_BOLD ? A_BOLD : 0) |
                        (style.tone == TONE_DIM && uses_colour ? A_DIM : 0);
    attr_set(attributes, (short)(uses_colour && style.tone >= TONE_RED ? style.tone : 0), NULL);
}

/* Returns the bytes taken. */
static size_t draw_character(const char *text) {
    size_t length = MAX(text_utf8_length(text), 1);
    wchar_t character = L'?';
    locale_t usual = uselocale(utf8);
    mbrtowc(&character, text, length, &(mbstate_t){0});
    int width = abs(wcwidth(character));
    uselocale(usual);
    if (wcwidth(character) == width)
        addnwstr(&character, 1);
    else
        addnstr("??", width);
    return length;
}

void terminal_draw(size_t y, struct styled_line *line) {
    if (move((int)y, 0) == ERR)
        return;
    clrtoeol();
    const char *text = buffer_text(&line->text);
    for (size_t i = 0, at = 0; i < line->spans.count; i++) {
        set_style(line->spans.items[i].style);
        while (at < line->spans.items[i].end)
            at += draw_character(text + at);
    }
    set_style(toned(TONE_PLAIN));
}

void terminal_show(size_t y, size_t x, bool shows_cursor) {
    move((int)y, (int)x);
    refresh();
    curs_set(shows_cursor);
}

void terminal_forget(void) {
    clearok(curscr, true);
}

int terminal_read_key(void) {
    static const struct {
        wint_t theirs;
        int ours;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_SLEFT, PRESS_SHIFT_LEFT}, {KEY_SRIGHT, PRESS_SHIFT_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},  {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},       {KEY_BTAB, PRESS_BACK_TAB},    {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_ENTER, '\n'},          {KEY_F(1), PRESS_HELP}};
    wint_t key;
    errno = 0;
    int kind = get_wch(&key);
    if (kind == ERR) /* a signal, bytes that are no character, or the end */
        return errno == EIO || !isatty(fileno(keyboard)) ? PRESS_HANG_UP : PRESS_NOTHING;
    if (kind == OK)
        return key == '\b' || key == 0x7f ? PRESS_BACKSPACE : (int)key;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].theirs == key)
            return keys[i].ours;
    return PRESS_NOTHING;
}

void terminal_append_key(struct buffer *b, int key) {
    char bytes[MB_LEN_MAX];
    locale_t usual = uselocale(utf8);
    if (key < PRESS_UP && iswprint((wint_t)key))
        buffer_append(b, bytes, wcrtomb(bytes, key, &(mbstate_t){0}));
    uselocale(usual);
}

static int spawn_and_wait(char *const *argv, const sigset_t *defaults) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(keyboard), STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t pid;
    int status = -1;
    if (posix_spawn(&pid, *argv, &actions, &attributes, argv, environ) == 0)
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
        }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return status;
}

int terminal_run(char *const *argv) {
    /* These keys are meant for the program. After Ctrl-Z, ncurses would paint over it. */
    static const struct {
        int number;
        void (*handler)(int);
    } lent[] = {{SIGINT, SIG_IGN}, {SIGQUIT, SIG_IGN}, {SIGTSTP, SIG_DFL}};
    struct sigaction ours[COUNT_OF(lent)];
    sigset_t defaults;
    sigemptyset(&defaults);
    endwin();
    is_taken = false;
    for (size_t i = 0; i < COUNT_OF(lent); i++) {
        sigaction(lent[i].number, &(struct sigaction){.sa_handler = lent[i].handler}, &ours[i]);
        sigaddset(&defaults, lent[i].number);
    }
    int status = spawn_and_wait(argv, &defaults);
    for (size_t i = 0; i < COUNT_OF(lent); i++)
        sigaction(lent[i].number, &ours[i], NULL);
    is_taken = true;
    refresh();
    return status;
}

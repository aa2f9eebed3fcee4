/* Finds the commonest word of a made-up text. It has one mistake for a profiler to find: the hash
 * looks at a word's first letter only, so find_word() walks long chains. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOT_INLINED __attribute__((noinline))

enum { TEXT_WORDS = 100000, MAX_LETTERS = 3, BUCKETS = 4096 };

struct word {
    char text[MAX_LETTERS + 1];
    unsigned count;
    struct word *next;
};

static struct word *buckets[BUCKETS];

static unsigned next_random(void) {
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return state >> 16;
}

NOT_INLINED void make_word(char *text) {
    unsigned length = 2 + next_random() % (MAX_LETTERS - 1);
    for (unsigned i = 0; i < length; i++)
        text[i] = (char)('a' + next_random() % 26);
    text[length] = '\0';
}

static unsigned hash(const char *text) {
    return (unsigned char)text[0] % BUCKETS;
}

NOT_INLINED struct word *find_word(const char *text) {
    for (struct word *word = buckets[hash(text)]; word; word = word->next)
        if (strcmp(word->text, text) == 0)
            return word;
    return NULL;
}

NOT_INLINED struct word *add_word(const char *text) {
    struct word *word = calloc(1, sizeof *word);
    if (!word)
        abort();
    memcpy(word->text, text, strlen(text) + 1);
    word->next = buckets[hash(text)];
    return buckets[hash(text)] = word;
}

NOT_INLINED struct word *count_word(const char *text) {
    struct word *word = find_word(text);
    if (!word)
        word = add_word(text);
    word->count++;
    return word;
}

int main(void) {
    const struct word *commonest = NULL;
    for (int i = 0; i < TEXT_WORDS; i++) {
        char text[MAX_LETTERS + 1];
        make_word(text);
        const struct word *word = count_word(text);
        if (!commonest || word->count > commonest->count)
            commonest = word;
    }
    printf("'%s' comes %u times\n", commonest->text, commonest->count);
}

#include "unit.h"

#include "render/page.h"
#include "render/shorten.h"

#include <string.h>

static const struct example {
    const char *name;
    size_t width;
    const char *shortened;
} examples[] = {
    {"main", 10, "main"},
    {"f(std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > const&)",
     80, "f(std::string const&)"},
    {"void ns::sort<std::pair<int, long>*, std::less<int> >(int*, int*)", 45,
     "ns::sort<pair<...>*, less<...>>(int*, int*)"},
    {"void ns::sort<std::pair<int, long>*, std::less<int> >(int*, int*)", 20, "ns::sort<...>(...)"},
    {"std::ostream& operator<< <int>(std::ostream&, Matrix<int> const&)", 24,
     "operator<< <int>(...)"},
    {"ns::Less::operator()(Record const&, Record const&) const", 36,
     "ns::Less::operator()(...) const"},
    {"operator new(unsigned long, std::align_val_t)", 20, "operator new(...)"},
    {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 30, "<Vec<T,A> as Drop>::drop"},
    {"one::two::three::Parser::parse", 14, "Parser::parse"},
    {"memcpy@@GLIBC_2.14", 40, "memcpy"},
    {"a_very_long_function_name_in_c", 17, "a_very_...me_in_c"},
};

TEST(shorten_keeps_what_tells_names_apart) {
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct buffer b = {0};
        shorten_name(&b, examples[i].name, examples[i].width);
        if (strcmp(buffer_text(&b), examples[i].shortened) != 0)
            fprintf(stderr, "%s\n", buffer_text(&b));
        CHECK(strcmp(buffer_text(&b), examples[i].shortened) == 0);
        buffer_free(&b);
    }
}

TEST(shorten_never_passes_the_width) {
    static const char *const odd[] = {
        "",          "<<<<((((", ">>>>))))::::",
        "operator",  "a b c (d", "日本語の関数名はとても長いです::関数<型>(引数)",
        "/a/b/c/d.c"};
    void (*const shorteners[])(struct buffer *, const char *, size_t) = {shorten_name, shorten_path,
                                                                         shorten_text};
    for (size_t i = 0; i < COUNT_OF(odd) + COUNT_OF(examples); i++) {
        const char *text = i < COUNT_OF(odd) ? odd[i] : examples[i - COUNT_OF(odd)].name;
        for (size_t width = 0; width < 60; width++) {
            for (size_t n = 0; n < COUNT_OF(shorteners); n++) {
                struct buffer b = {0};
                shorteners[n](&b, text, width);
                CHECK(page_text_width(buffer_text(&b)) <= width);
                buffer_free(&b);
            }
        }
    }
}

TEST(shorten_keeps_lambdas_apart) {
    static const char *const pairs[][2] = {
        {"main::{lambda at line 27}::operator()", "main::{lambda at line 39}::operator()"},
        {"ns::Parser::parse(int)::{lambda(Token const&)#1}::operator()(Token const&) const",
         "ns::Parser::parse(int)::{lambda(Token const&)#2}::operator()(Token const&) const"},
        {"auto run()::{lambda(auto:1)#1}::operator()<int>(int) const",
         "auto run()::{lambda(auto:1)#2}::operator()<int>(int) const"},
        {"f()::{lambda()#1}::operator()() const::{lambda()#1}::operator()() const",
         "f()::{lambda()#1}::operator()() const::{lambda()#2}::operator()() const"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        for (size_t width = 12; width < 90; width++) {
            struct buffer first = {0}, second = {0};
            shorten_name(&first, pairs[i][0], width);
            shorten_name(&second, pairs[i][1], width);
            if (strcmp(buffer_text(&first), buffer_text(&second)) == 0)
                fprintf(stderr, "%zu columns: %s\n", width, buffer_text(&first));
            CHECK(strcmp(buffer_text(&first), buffer_text(&second)) != 0);
            CHECK(page_text_width(buffer_text(&first)) <= width);
            buffer_free(&first);
            buffer_free(&second);
        }
    }
}

TEST(shorten_keeps_the_mark_of_folded_code) {
    static const char name[] = "store::Table<int, long>::find(int const&) const [or 3 others]";
    for (size_t width = 17; width < sizeof name; width++) {
        struct buffer b = {0};
        shorten_name(&b, name, width);
        CHECK(b.count <= width && strstr(buffer_text(&b), " [or "));
        buffer_free(&b);
    }
}

#include "unit.h"

#include "base/text.h"

#include <string.h>

TEST(text_groups_digits) {
    CHECK(strcmp(text_grouped(999).text, "999") == 0);
    CHECK(strcmp(text_grouped(-123456).text, "-123,456") == 0);
    CHECK(strcmp(text_grouped(INT64_MIN).text, "-9,223,372,036,854,775,808") == 0);
}

TEST(text_matches_wildcards) {
    CHECK(text_matches_wildcard("*::mod::*", "a::b::mod::f"));
    CHECK(text_matches_wildcard("f?o*", "foo"));
    CHECK(!text_matches_wildcard("f*x", "fxo"));
}

TEST(text_cannot_act_on_a_terminal) {
    struct buffer b = {0};
    text_append_printable(&b, "a\033[2J\xc2\x9b\xff\xc3\xa9");
    CHECK(strcmp(buffer_text(&b), "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9") == 0);
    buffer_free(&b);
}

TEST(printable_lines_keep_their_layout) {
    struct buffer b = {0};
    text_append_printable_lines(&b, "\ta\033[2J\r\n\nb");
    CHECK(strcmp(buffer_text(&b), "\ta\\x1b[2J\n\nb") == 0);
    buffer_free(&b);
}

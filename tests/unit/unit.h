/* A small harness for tests of C interfaces. TEST(name) { ... } registers itself. */
#pragma once

#include <stdbool.h>

void unit_register(const char *name, void (*body)(void));
void unit_check(bool holds, const char *condition, const char *file, int line);

#define TEST(name)                                                                                 \
    static void test_##name(void);                                                                 \
    __attribute__((constructor)) static void register_##name(void) {                               \
        unit_register(#name, test_##name);                                                         \
    }                                                                                              \
    static void test_##name(void)

#define CHECK(condition) unit_check(condition, #condition, __FILE__, __LINE__)

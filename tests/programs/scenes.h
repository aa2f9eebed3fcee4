/* For a program that holds several small scenarios, or scenes, and plays the one that it is asked
 * for. Its table of them has a `name` and a function `play` in each row. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCENE(function)                                                                            \
    { #function, function }

/* The function of that name. An unknown name ends the program, so that a misspelt test cannot pass
 * by doing nothing. As a macro, it suits any type of function and adds none to the profile. */
#define FIND_SCENE(scenes, wanted)                                                                 \
    ({                                                                                             \
        size_t row_ = 0;                                                                           \
        while (strcmp((scenes)[row_].name, wanted) != 0) {                                         \
            if (++row_ == sizeof(scenes) / sizeof *(scenes)) {                                     \
                fprintf(stderr, "there is no scene %s\n", wanted);                                 \
                exit(98);                                                                          \
            }                                                                                      \
        }                                                                                          \
        (scenes)[row_].play;                                                                       \
    })

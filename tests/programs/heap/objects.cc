// Each form of new and delete, and one that throws.
#include <cstdint>
#include <map>
#include <new>
#include <string>

#define APART __attribute__((noipa))

struct alignas(128) Wide {
    char bytes[256];
};

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 4;

template <class T> static T *keep(T *block) {
    kept = block;
    return block;
}

APART static void forms() {
    delete keep(new int64_t);
    delete[] keep(new char[100]);
    delete keep(new Wide);
    delete keep(new (std::nothrow) int32_t);
    alignas(int) static char room[sizeof(int)];
    kept = ::operator new(sizeof room, room);
}

APART static void throws() {
    try {
        kept = new char[too_much];
    } catch (const std::bad_alloc &) {
        kept = new (std::nothrow) char[too_much];
    }
}

APART static void afterwards() {
    kept = new char[77];
}

int main(int argc, char **) {
    forms();
    if (argc > 1)
        throws();
    afterwards();
    std::map<std::string, std::string> words;
    for (size_t i = 0; i < 3000; i++)
        words[std::to_string(i * i % 1000)] += std::string(i % 50, 'x');
}

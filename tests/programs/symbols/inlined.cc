// One instruction, `pause`, at the bottom of a chain of inlined calls. Tests know these lines.
#include "inlined.h"

namespace {
struct Local {
    INLINED void middle(int n) { space::Box<int>::inner(n); }
};
} // namespace

static INLINED void outer(int n) {
    Local().middle(n);
}

int main(int argc, char **) {
    outer(argc);
    return 0;
}

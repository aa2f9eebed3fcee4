#include "oracle.h"
#include "unit.h"

#include "analysis/analysis.h"

#include <string.h>

enum { SEEDS = 40 };

TEST(analysis_paths_lead_from_the_root) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct oracle o;
        struct analysis a;
        oracle_make(&o, seed, KNOWS_DEPTHS);
        analysis_build(&a, &o.p);
        analysis_add_arcs(&a);
        for (uint32_t node = 0; node < a.nodes.count; node++) {
            index_list path = analysis_path_to(&a, node, 0);
            CHECK(strcmp(a.nodes.items[path.items[0]].name, "f0") == 0 &&
                  path.items[path.count - 1] == node);
            for (size_t i = 1; i < path.count; i++)
                CHECK(analysis_find_arc(&a, path.items[i - 1], path.items[i]));
            VEC_FREE(&path);
        }
        analysis_free(&a);
        profile_free(&o.p);
    }
}

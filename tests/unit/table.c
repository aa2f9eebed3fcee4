#include "unit.h"

#include "base/table.h"

TEST(table_finds_appended_rows_after_widening) {
    struct table table = table_make(sizeof(uint64_t), 1);
    for (uint64_t key = 0; key < 1000; key++) {
        uint32_t row = table_append(&table, &key);
        table_values(&table, row)[0] = (int64_t)key * 3;
    }
    table_widen(&table, 2);
    for (uint64_t key = 0; key < 1000; key++) {
        const int64_t *values = table_values(&table, table_intern(&table, &key));
        CHECK(values[0] == (int64_t)key * 3 && values[1] == 0);
    }
    CHECK(table.count == 1000);
    table_free(&table);
}

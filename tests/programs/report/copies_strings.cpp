// Four threads filter records. Nearly all the cost is one line that copies strings.
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

struct Record {
    std::vector<std::string> tags;
};

static inline __attribute__((always_inline)) size_t count_long(const Record &record) {
    return std::vector<std::string>(record.tags).back().size() > 20; // the costly line
}

__attribute__((noinline)) static size_t scan(const std::vector<Record> &records) {
    size_t count = 0;
    for (int round = 0; round < 20; round++)
        for (const Record &record : records)
            count += count_long(record);
    return count;
}

int main() {
    std::vector<Record> records(100);
    for (Record &record : records)
        record.tags.assign(10, std::string(40, 'x'));
    std::vector<size_t> counts(4);
    std::vector<std::thread> threads;
    threads.reserve(counts.size());
    for (size_t &count : counts)
        threads.emplace_back([&] { count = scan(records); });
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%zu\n", counts[0]);
}

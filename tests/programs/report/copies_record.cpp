// The copy constructor and the destructor of Record are the compiler's, on the line of the class.
#include <string>

struct Record {
    std::string name = std::string(100, 'x');
    int weight = 1;
};

static inline size_t score(const Record &record) {
    Record copy = record; // the costly line
    copy.weight++;
    return copy.name.size() + copy.weight;
}

int main() {
    Record record;
    size_t sum = 0;
    for (int i = 0; i < 50000; i++)
        sum += score(record);
    return sum == 0;
}

// Plain threads of four start functions.
#include <future>
#include <pthread.h>
#include <thread>

static volatile long sink;

__attribute__((noinline)) static void spend(long turns) {
    for (long i = 0; i < turns; i++)
        sink = i;
}

extern "C" void *reader(void *) {
    spend(100000);
    return nullptr;
}

extern "C" void *writer(void *turns) {
    spend(*static_cast<long *>(turns));
    return nullptr;
}

int main() {
    pthread_t threads[4];
    long turns[] = {100000, 200000, 600000};
    pthread_create(&threads[3], nullptr, reader, nullptr); // the reader
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], nullptr, writer, &turns[i]); // the writers
    std::thread lambda([] { spend(50000); });                    // the lambda
    lambda.join();
    std::async(std::launch::async, spend, 1000).get();
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}

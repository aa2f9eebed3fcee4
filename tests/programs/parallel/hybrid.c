/* Rank 0 copies much inside MPI. The ranks do the same work, which rank 1 shares unevenly. */
#include <mpi.h>
#include <string.h>

static char from[1 << 20], to[1 << 20];
static volatile long sink, shares[2][2] = {{500000, 500000}, {100000, 900000}};

__attribute__((noinline)) static void solve(int rank) {
#pragma omp parallel for schedule(static) num_threads(2)
    for (int thread = 0; thread < 2; thread++)
        for (long i = 0, turns = shares[rank % 2][thread]; i < turns; i++)
            sink = i;
}

int main(int argc, char **argv) {
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memcpy(to, from, 64 + (size_t)argc);
    solve(rank);
    for (int i = 0; rank == 0 && i < 20; i++)
        MPI_Sendrecv(from, sizeof from, MPI_CHAR, 0, 0, to, sizeof to, MPI_CHAR, 0, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}

/* Rank 2 has three times the work of the others, which spin in MPI while they wait for it.
 * Built only where MPI is installed. */
#include "../count_down.h"

#if __has_include(<mpi.h>)
#include <mpi.h>

__attribute__((noinline)) static void solve(unsigned long turns) {
    __asm__ volatile(COUNT_DOWN : "+r"(turns) : : "cc");
}

int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    solve(rank == 2 ? 30000000 : 10000000);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return sum != 6;
}
#endif

"""The options with which each MPI's launcher starts ranks on this machine alone."""

# Shared memory and the loopback interface only.
MPI_LAUNCHERS = {
    "openmpi": "--oversubscribe --allow-run-as-root --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo",
    "mpich": "-launcher fork -iface lo -genv UCX_TLS self,posix",
}

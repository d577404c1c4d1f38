"""All the MPI code: finding the ranks, and the messages between them. With no launcher it loads no MPI library."""

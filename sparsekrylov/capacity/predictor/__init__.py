"""`krylov_capacity`: a prediction of the IPC from a few steps, and choosing by it."""

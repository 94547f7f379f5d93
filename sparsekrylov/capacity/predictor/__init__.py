"""`krylov_capacity`: a prediction of the IPC from correlation functions, and choosing by it."""

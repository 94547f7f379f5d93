from sparsekrylov.cli import main

main()

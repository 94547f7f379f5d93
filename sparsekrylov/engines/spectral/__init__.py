"""The spectral method: diagonalise, and work with the Bohr frequencies E_m - E_n."""

"""For each library, the calls that are recorded. `_libraries` imports a module once the program has its library."""

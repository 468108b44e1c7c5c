"""Reading questions from users' files, and from the paper's benchmarks."""

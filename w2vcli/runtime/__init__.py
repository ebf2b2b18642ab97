"""What any program needs: errors, limits, the ranges of options, progress, threads, signals and the system."""

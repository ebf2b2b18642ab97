"""GloVe: minimise Σ f(x)(u·v + b + b' - log x)² over the cells x of a window matrix, f(x) = min(1, (x/x_max)^power).

Each cell also adds the penalty f(x) decay (|u|² + |v|²), which keeps rare words' vectors from fitting noise.
"""

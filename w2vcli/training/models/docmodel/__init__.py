"""The document model: the exact softmax over each document's words (the subspace multinomial model).

With X the weighted `bow` matrix, n its row sums and θ_i = softmax(b + E d_i), the objective is
Σ x_ik log θ_ik - λ/2 (|E|² + |D|²). With R = X - diag(n) Θ, its gradients are RᵀD - λE, RE - λD and R's column sums.
Each language has its own E (V, d) and b (V,), and the translations of a document share one row of D (N, d).
`objective.py` finds documents' vectors for fixed E and b, and `trainer.py` finds E and b.
"""

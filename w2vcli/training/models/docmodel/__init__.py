"""The document model: the exact softmax over each document's words (the subspace multinomial model).

X is the weighted `bow` matrix, and n its row sums. E has a row for each word, b a bias for each word, and D a row d_i
for each document. With θ_i = softmax(b + E d_i) and the penalty λ, the objective is
Σ x_ik log θ_ik - λ/2 (|E|² + |D|²). With R = X - diag(n) Θ, its gradients are RᵀD - λE, RE - λD and R's column sums.
Each language has its own E (V, d) and b (V,), and the translations of a document share one row of D (N, d).
`objective.py` finds documents' vectors for fixed E and b, and `trainer.py` finds E and b.
"""

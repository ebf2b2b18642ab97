"""The count-based baselines, by truncated singular value decomposition.

`--kind window` factorises the positive pointwise mutual information of a window matrix, with context counts smoothed to
the power 0.75; a word's vector is its row of U √S. `--kind bow` is latent semantic analysis: each document's tf-idf
row, scaled to length 1, is projected onto V, and a word's vector is its row of V S.
"""

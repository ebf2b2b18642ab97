"""A scikit-learn transformer from texts to vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from w2vcli.api.model import Model
from w2vcli.api.training import load, train
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import UsageError

_TRAINING_PARAMETERS = ("dim", "window", "epochs", "lr", "min_count", "tokenizer", "seed", "threads")


def _documents(texts: Any) -> Iterable[Any]:
    if isinstance(texts, str):
        raise ValueError("give an iterable of texts, not one string")
    if getattr(texts, "ndim", 1) == 2 and texts.shape[1] == 1:  # as a ColumnTransformer gives a list of one column
        return np.asarray(texts)[:, 0]
    return texts


class Embedder(TransformerMixin, BaseEstimator):
    """`fit` trains `model` on the texts, and `transform` infers their vectors: of length 1, if it is to `normalize`.

    A parameter of None takes the model's default. `options` holds any others of `w2vcli.train`. With `pretrained`, a
    model or its file, `fit` trains nothing.
    """

    def __init__(
        self,
        model: str = "docmodel",
        *,
        dim: int | None = None,
        window: int | None = None,
        epochs: int | None = None,
        lr: float | None = None,
        min_count: int | None = 2,
        tokenizer: str = "words",
        seed: int = 1,
        threads: int | None = None,
        normalize: bool = True,
        options: dict[str, Any] | None = None,
        pretrained: Any = None,
    ) -> None:
        self.model = model
        self.dim = dim
        self.window = window
        self.epochs = epochs
        self.lr = lr
        self.min_count = min_count
        self.tokenizer = tokenizer
        self.seed = seed
        self.threads = threads
        self.normalize = normalize
        self.options = options
        self.pretrained = pretrained

    def fit(self, X: Any, y: object = None) -> "Embedder":
        if self.model == "supervised":
            raise UsageError("an Embedder learns from the texts alone; for a classifier, use w2vcli.train")
        if self.pretrained is None:
            given = {name: getattr(self, name) for name in _TRAINING_PARAMETERS} | (self.options or {})
            self.model_ = train(_documents(X), self.model, **given)
        else:
            self.model_ = self._pretrained_model()
        return self

    def _pretrained_model(self) -> Model:
        model = self.pretrained if isinstance(self.pretrained, Model) else load(self.pretrained, vectors=True)
        if self.dim is not None and self.dim != model.vectors.shape[1]:
            raise UsageError(f"the pretrained model has {model.vectors.shape[1]} dimensions; leave out dim={self.dim}")
        return model

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        # Another tool's vectors have no settings, and do not say how their text was tokenised.
        reading = {} if self.model_.settings else {"tokenizer": self.tokenizer}
        vectors = self.model_.infer(_documents(X), threads=self.threads, **reading)
        return unit(vectors) if self.normalize else vectors

    def get_feature_names_out(self, input_features: object = None) -> Array:
        check_is_fitted(self)
        return np.array([f"embedder{column}" for column in range(self.model_.vectors.shape[1])], object)

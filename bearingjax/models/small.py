"""Small networks for feature matrices [batch, rows, columns]."""

import flax.linen as nn
import jax

from bearingjax.models.layers import BatchNorm, Conv


class SmallCnn(nn.Module):
    """For the frames x bands matrices of Hou et al. (2025). Each column is a channel, with its own scale."""

    classes: int

    @nn.compact
    def __call__(self, matrices: jax.Array, train: bool) -> jax.Array:
        x = BatchNorm()(matrices.T, train)
        for _ in range(2):
            x = nn.relu(BatchNorm()(Conv(32, (3,))(x), train))
        x = nn.relu(nn.Dense(64, dtype=x.dtype)(x.mean(axis=1).T))
        return nn.Dense(self.classes, dtype=x.dtype)(x)

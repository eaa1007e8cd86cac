"""Judge the GANs directly: train them on balanced data, then a classifier on their signals alone.

    python launch.py --config=configs/cgan_quality.py --config.seeds=2

On two cores it takes about 2 minutes as above.
"""

from ml_collections import ConfigDict

from bearingjax.configs import cgan


def get_config() -> ConfigDict:
    config = cgan.get_config()
    config.name = "cgan_quality"
    config.scenarios = ()
    config.methods = ("none", "cgan", "cgan_spectral")
    config.baselines = ("none",)
    config.gan.only = True
    return config

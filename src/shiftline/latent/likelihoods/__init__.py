"""The ways in which a regime can show in the data."""

from shiftline.latent.likelihoods.autoregressive import switching_ar
from shiftline.latent.likelihoods.base import Likelihood
from shiftline.latent.likelihoods.custom import Prior, custom_likelihood
from shiftline.latent.likelihoods.spectral import spectral_whittle

__all__ = ["Likelihood", "Prior", "custom_likelihood", "spectral_whittle", "switching_ar"]

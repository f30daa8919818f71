"""Maximum likelihood: the pooled logit, the mixed logit and latent classes."""

"""The registry of models, the state of a fit, and the verbs on it: fit, apply, check and sample."""

"""Running a user's model.

`predictor.Predictor` maps texts to probabilities, and `loading.load_predictor` makes one from any
supported model. `wrapped.WrappedModel` is a predictor whose network is also split into φ (inputs to
activations) and ψ (activations to probabilities).
"""

"""The default model's declaration. `isopure_pm.inference.tissue` is its solver.

`step1_model`, `step2_model` and `cell_type_model` are the PyMC models. The other modules hold the arrays
that they are declared on, which the solver uses too, without PyMC.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

import gc
import weakref

import numpy as np

from isopure_pm.model.sources import at_purity


def test_a_tumours_arrays_are_freed_without_the_collector():
    """The command sweeps rarely, so a cycle for each tumour makes memory grow with the cohort."""
    tumor, odds = np.full(50, 0.02), np.linspace(0.1, 5, 50)
    alive = weakref.ref(odds)
    gc.disable()
    try:
        at_purity(tumor, odds, 0.5)
        del odds
        assert alive() is None
    finally:
        gc.enable()

"""The solver of the step 2 that `isopure_pm.model.split` declares."""

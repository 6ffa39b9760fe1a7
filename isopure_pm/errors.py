"""The errors that users are meant to see."""


class InputError(ValueError):
    """The input cannot be used. The message names the place, the cause and the remedy.

    Examples:
        >>> iso.fit(cohort.tumors, cohort.normals, model="best")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        isopure_pm.errors.InputError: There is no model 'best'. Choose ...
    """

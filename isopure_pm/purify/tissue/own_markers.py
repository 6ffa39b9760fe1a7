"""Find markers for cell types that the atlas does not know. Profiles are genes × types, in its CPM."""

import numpy as np
import pandas as pd

FEWEST_OWN_MARKERS, _MOST_MARKERS = 5, 25
_LEAST_CPM, _SPECIFIC = 30.0, 5.0


def tell_apart(
    types: pd.DataFrame, known: pd.DataFrame, usable: pd.DataFrame, in_tumors: pd.Series
) -> list[tuple[list[str], pd.Index]]:
    """Groups of `types` that can be told from one another and from the `known`, each with its markers.

    A type with too few markers joins the type most like it, or is left out if that is one of the known.

    Args:
        usable: genes × types, whether the gene may be a marker of that type.
        in_tumors: each gene's level there. The best markers are those that the cancer has least of.
    """
    groups = [[name] for name in types]
    ceiling = known.max(axis=1).fillna(0).to_numpy()
    while groups:
        profiles = np.column_stack([types[group].mean(axis=1) for group in groups])
        ranked = np.sort(np.column_stack([profiles, ceiling]), axis=1)
        specific = (profiles > _SPECIFIC * ranked[:, [-2]]) & (profiles > _LEAST_CPM)
        specific &= np.column_stack([usable[group].any(axis=1) for group in groups])
        weakest = int(specific.sum(axis=0).argmin())
        if specific[:, weakest].sum() >= FEWEST_OWN_MARKERS:
            merit = pd.DataFrame(
                profiles / (ranked[:, [-2]] + in_tumors.to_numpy()[:, None] + 1), types.index
            )
            best = (merit.loc[specific[:, at], at].nlargest(_MOST_MARKERS).index for at in merit)
            return list(zip(groups, best, strict=True))
        logs = np.log(np.column_stack([profiles, known]) + _LEAST_CPM)
        distances = np.delete(np.var(logs - logs[:, [weakest]], axis=0), weakest)
        joining = groups.pop(weakest)
        if groups and (nearest := int(distances.argmin())) < len(groups):
            groups[nearest] = [name for name in types if name in (*groups[nearest], *joining)]
    return []

"""The bundled example data."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tascs_ref.arrays import Matrix

if TYPE_CHECKING:
    import pandas as pd

NUTRIMOUSE_DIRECTORY = Path(__file__).parent / "nutrimouse"
NUTRIMOUSE_CITATION = "Martin et al. (2007), Hepatology 45:767, as distributed in mvlearn (MIT)"


def nutrimouse() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the expression of 120 genes, and the percentages of 21 fatty acids, in 40 mice.

    The data are from Martin et al. (2007), Hepatology 45:767, as distributed in mvlearn.
    """
    import pandas as pd

    return pd.read_csv(NUTRIMOUSE_DIRECTORY / "X.csv"), pd.read_csv(NUTRIMOUSE_DIRECTORY / "Y.csv")


def load_nutrimouse_arrays() -> tuple[Matrix, Matrix]:
    """Return the data of `nutrimouse` as arrays, without importing pandas."""
    X, Y = (
        np.loadtxt(NUTRIMOUSE_DIRECTORY / f"{name}.csv", delimiter=",", skiprows=1) for name in "XY"
    )
    return X, Y

"""Arguments of `tascs_ref.fit` that NumPy alone would misread."""

import numpy as np
import pandas as pd
import pytest

import tascs_ref
from tascs_ref import oracle
from tascs_ref.core import method


def test_categorical_numbers_raise(base):
    X, Y = base
    batch = pd.Categorical([1, 2, 3] * 20)
    for arguments in (pd.DataFrame(X).assign(batch=batch), Y), (X, batch), (X, pd.Series(batch)):
        with pytest.raises(tascs_ref.InvalidData, match=r"is categorical.*adjust="):
            tascs_ref.fit(*arguments)


def test_default_row_labels_of_adjust_are_ambiguous_beside_shuffled_ones(base):
    X, Y = (pd.DataFrame(values)[::-1] for values in base)
    with pytest.raises(tascs_ref.InvalidData, match="either pairing could be meant"):
        tascs_ref.fit(X, Y, adjust=pd.Series(["a", "b"] * 30))


@pytest.mark.slow
@pytest.mark.parametrize("library", ["pyarrow", "xarray"])
def test_labelled_table_gives_the_fit_of_its_data_frame(nutrimouse, tmp_path, library):
    module = pytest.importorskip(library)
    convert = module.table if library == "pyarrow" else lambda f: module.DataArray(f, name="data")
    tascs_ref.fit(*map(convert, nutrimouse)).save(tmp_path / "fit.json")
    assert tascs_ref.load(tmp_path / "fit.json").summary() == tascs_ref.fit(*nutrimouse).summary()


@pytest.mark.parametrize("adjust", [None, ["a", "b"] * 30])
def test_parts_and_their_total_raise_though_their_residuals_are_independent(adjust):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 20))
    Y = 2 * X[:, :6] + rng.normal(size=(60, 6))
    Y = np.column_stack([Y, Y[:, 1:].sum(axis=1)])
    with pytest.raises(tascs_ref.DependentResponses, match="themselves") as error:
        tascs_ref.fit(X, Y, adjust=adjust)
    assert error.value.responses == (1, 2, 3, 4, 5, 6)
    assert oracle.judge(X, Y, error.value).ok
    assert oracle.judge(X, Y, method.fit(X, Y)).ok
    assert not oracle.judge(X, Y[:, :6], error.value).ok

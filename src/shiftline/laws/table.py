"""Features in a CSV file: a new one, or more rows or columns of an old one."""

from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from shiftline.core.errors import InputError
from shiftline.core.files import FilePath
from shiftline.data.writing import csv_text, write_csv
from shiftline.laws.batch import label_text

_CLASS = "Class"


def save_features(
    path: FilePath, mode: str, features: NDArray[Any], names: list[str], labels: NDArray[Any] | None
) -> None:
    new = pd.DataFrame(features.astype(str), columns=names).replace("nan", "")
    if labels is not None:
        new[_CLASS] = [csv_text(label_text(label)) for label in labels.tolist()]
    if mode != "New file" and Path(path).exists() and Path(path).stat().st_size:
        join = _more_rows if mode == "Append instance" else _more_columns
        try:
            new = join(_read(path), new)
        except InputError as error:
            raise InputError(f"{path} is unchanged: {error}") from None
    write_csv([new], path)


def _read(path: FilePath) -> pd.DataFrame:
    """Every cell as text, so that it is written back as it was."""
    try:
        cells = pd.read_csv(path, header=None, dtype=str, keep_default_na=False)
    except ValueError:
        raise InputError("it is not a table of features; name another file") from None
    if cells.iloc[0].duplicated().any():
        raise InputError("two of its columns share a name; name another file")
    return pd.DataFrame(cells.to_numpy()[1:], columns=cells.iloc[0].tolist())


def _more_rows(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    if list(old.columns) != list(new.columns):
        raise InputError(
            f"its {old.shape[1]} columns are not the {new.shape[1]} of these rows; append with "
            "the same model, methods and use of test_classes, or start a new file"
        )
    return pd.concat([old, new], ignore_index=True)


def _more_columns(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    if len(old) != len(new):
        raise InputError(f"it has {len(old)} rows, not {len(new)}; pass the same series")
    if repeated := [name for name in new.columns if name != _CLASS and name in old.columns]:
        raise InputError(f"it already has the column {repeated[0]}; use other methods or scales")
    labels = [table.pop(_CLASS) for table in (old, new) if _CLASS in table.columns]
    if len(labels) == 2 and labels[0].tolist() != labels[1].tolist():
        raise InputError("its Class column differs from test_classes; pass the same series")
    return pd.concat([old, new, *labels[:1]], axis="columns")

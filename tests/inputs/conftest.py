import pytest
import typer

from tascs_ref.cli.parameters import DatasetOptions, XFile, YFile, expand_option_groups

app = typer.Typer()
datasets = []


@app.command()
@expand_option_groups
def append_dataset(x: XFile, y: YFile = None, *, options: DatasetOptions):
    datasets.append(options.load_dataset(x, y))


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    """Return a function from the file arguments of `fit` to the `Dataset`."""
    monkeypatch.chdir(tmp_path)

    def load_dataset(*arguments):
        app(list(arguments), standalone_mode=False)
        return datasets.pop()

    return load_dataset

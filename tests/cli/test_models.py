import typer
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import models
from fusionerr.cli.request import takes_model


class Shaped(fe.Laplace):
    shape_of_tail: float = 1


def test_a_new_noise_brings_its_name_and_options_to_a_command(monkeypatch):
    monkeypatch.setattr(models, "named_models", lambda: {"shaped": Shaped})
    app, seen = typer.Typer(), []

    @app.command()
    @takes_model
    def command(request):
        seen.extend(request.models())

    line = "shaped --p 0.6 --scale 0.2 --L 3,5 --shape_of_tail 2.5"
    CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert seen == [Shaped(0.6, 0.2, L, 2.5) for L in (3, 5)]

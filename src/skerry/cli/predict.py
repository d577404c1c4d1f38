"""skerry predict"""

from skerry.cli.common import AsJson, ExperimentFile, Overrides, emit


def command(experiment: ExperimentFile, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Predict an experiment from theory alone."""
    from skerry.theory.prediction import predict

    emit(predict(experiment, overrides), as_json)

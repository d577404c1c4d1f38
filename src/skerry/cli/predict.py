"""skerry predict"""

from skerry.cli.common import AsJson, ExperimentFile, Overrides, Overwrite, emit
from skerry.cli.pictures import FigureFolder, FigureFormat, Format


def command(
    experiment: ExperimentFile,
    overrides: Overrides = None,
    figures: FigureFolder = None,
    format: FigureFormat = Format.PNG,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Predict an experiment from theory alone."""
    from skerry.theory.prediction import predict

    prediction = predict(experiment, overrides)
    if figures:
        from skerry.report.document import prediction_charts

        prediction_charts(prediction).save(figures, format, overwrite=overwrite)
    emit(prediction, as_json)

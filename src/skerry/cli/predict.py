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
    """Predict an experiment from theory, without running it.

    The models are Cantú-Paz's ruin chain for traps, and the population chain for problems of up to 10 bits.
    """
    from skerry.theory.prediction import predict

    prediction = predict(experiment, overrides)
    if figures:
        from skerry.report.document import prediction_charts

        prediction_charts(prediction).save(figures, format, overwrite=overwrite)
    emit(prediction, as_json)

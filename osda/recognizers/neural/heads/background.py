"""The background class."""

from typing import ClassVar

from osda.contract.estimator import parameters
from osda.contract.training_data import TrainingData
from osda.recognizers.neural.heads.unknown_class import UnknownClass
from osda.recognizers.neural.network import with_unknowns
from osda.training import Trainer


@parameters
class Background(UnknownClass):
    """Learns the source's examples of unknowns as one more class.

    That class is drawn as often as each known one. With ``keep=None``, a row is unknown where it wins. It is the
    baseline of Dhamija, Günther and Boult, "Reducing network agnostophobia" (2018).
    """

    needs_source_unknowns: ClassVar[bool] = True

    def _train(self, trainer: Trainer, data: TrainingData) -> None:
        unknowns = trainer.batches(data.X_unknown, size=max(self.batch_size // data.n_classes, 1))
        batches = with_unknowns(self._source(trainer, data), unknowns, data.n_classes)
        self._descend(trainer, self._n_steps(data), self._loss, batches)

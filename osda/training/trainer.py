"""The one training loop. A method gives it modules, streams of batches, and losses."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
from joblib import cpu_count
from torch import Tensor, nn

from osda.core.arrays import Array
from osda.core.devices import choose_device, fast_dtype
from osda.core.errors import InputError, note
from osda.core.progress import progress
from osda.data.images import ImageSet
from osda.training.bank import MemoryBank
from osda.training.batches import Batches
from osda.training.checkpoints import Checkpoints
from osda.training.inputs import ImageInput, ImageRows, Rows, TensorRows, plain_batches
from osda.training.replicas import Replicas
from osda.training.schedules import cosine
from osda.training.seeding import reseed, seeded

Module = TypeVar("Module", bound=nn.Module)

_STEPS_BETWEEN_CHECKS = 100
_STEP, _STREAM, _BETWEEN_STAGES = 1, 2, 3  # keep the seeds of different uses apart


@dataclass(frozen=True)
class Update:
    """A loss, and the optimiser that lowers it. Only that optimiser's parameters get gradients.

    Attributes
    ----------
    loss
        From the stage's progress, 0 to 1, to a scalar. It draws its own batches.
    schedule
        From the progress to a factor on the optimiser's learning rates.
    after
        Called without gradients after each step, for instance to move a teacher towards its student.
    """

    loss: Callable[[float], Tensor]
    optimiser: torch.optim.Optimizer
    schedule: Callable[[float], float] = cosine
    after: Callable[[], None] | None = None

    @property
    def weights(self) -> list[Tensor]:
        return [weight for group in self.optimiser.param_groups for weight in group["params"] if weight.requires_grad]


class Trainer:
    """A ``with`` block in which torch is seeded, and stages of training run.

    Parameters
    ----------
    noise
        The augmentation of features: the deviation of the Gaussian noise that each view adds to every column.
    images
        How to read an ``ImageSet``. Needed only if one is passed.
    checkpoints
        Where to save progress and resume from. They are deleted when the block ends without an error.
    parallel
        Whether to share each batch among the processes that ``torchrun`` or ``accelerate launch`` started.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        batch_size: int = 32,
        device: str | None = None,
        noise: float = 0.0,
        images: ImageInput | None = None,
        checkpoints: Checkpoints | None = None,
        parallel: bool = False,
    ) -> None:
        self.replicas = Replicas(parallel)  # first, since joining the others selects this process's GPU
        self.seed, self.batch_size, self.images = self.replicas.agreed(seed), batch_size, images
        self.device = choose_device(device)
        self.noise, self.checkpoints = noise, checkpoints
        self._modules = nn.ModuleList()
        self._streams: list[Batches] = []
        self._stage = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(seeded(self.seed, self.device))
            stack.enter_context(torch.enable_grad())
            if self.device.type == "cuda":
                stack.enter_context(_repeatable_cudnn())
            self._pool = stack.enter_context(ThreadPoolExecutor(min(cpu_count(), 8)))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *error: object) -> None:
        self._cleanup.close()
        if error_type is None and self.checkpoints and self.replicas.rank == 0:
            self.checkpoints.clear()

    def add(self, module: Module) -> Module:
        """Move a module to the device, and include it in checkpoints. Add each before making its optimiser."""
        if self.replicas.count > 1:  # a module that the user made may differ between the processes
            module.load_state_dict(self.replicas.agreed(module.cpu().state_dict()))
        module.to(self.device, torch.float32, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._modules.append(module)
        return module

    def memory(self, values: Tensor) -> MemoryBank:
        """A bank that starts with these vectors, one for each row."""
        return self.add(MemoryBank(values, self.replicas))

    def batches(
        self, X: Any, *columns: Array | Tensor, size: int | None = None, views: int = 1, weights: Array | None = None
    ) -> Batches:
        """A stream over an array, a tensor or an ``ImageSet``, with labels or other ``columns`` beside it.

        Each of the ``views`` of a row is augmented afresh. ``weights`` are the rows' chances of being drawn.
        """
        share = self.replicas.share_of(size or self.batch_size)
        seed, part = (self.seed, _STREAM, len(self._streams)), (self.replicas.rank, self.replicas.count)
        self._streams.append(Batches([self._rows(each) for each in (X, *columns)], share, seed, views, weights, part))
        return self._streams[-1]

    def run(self, steps: int, *updates: Update, frozen: Sequence[nn.Module] = (), name: str = "Training") -> None:
        """One stage: ``steps`` times, take each of ``updates`` in turn. ``frozen`` modules stay as they are."""
        self._stage += 1
        half = self.images is not None and fast_dtype(self.device) == torch.float16
        scaler = torch.amp.GradScaler(self.device.type, enabled=half)
        states: list[Any] = [self._modules, scaler, *(update.optimiser for update in updates)]
        with self._training(frozen), _scheduling(updates) as set_rates, progress(name, steps) as advance:
            first = self._resume(states, steps, name)
            weights = [update.weights for update in updates]
            unshared = nn.ModuleList(module for module in self._modules if not isinstance(module, MemoryBank))
            statistics = [buffer for buffer in unshared.buffers() if buffer.is_floating_point()]
            advance(first)
            for step in range(first, steps):
                # Seeding each step makes it the same whether or not the steps before it ran in this process.
                reseed(self.device, self.seed, _STEP, self._stage, step, self.replicas.rank)
                for update, trained in zip(updates, weights, strict=True):
                    set_rates(update, step / steps)
                    self._take(update, trained, step / steps, scaler)
                self.replicas.average(statistics)
                is_last = step + 1 == steps
                if is_last or step % _STEPS_BETWEEN_CHECKS == 0:
                    self._check_finite(step)
                if self.checkpoints and self.replicas.rank == 0 and (is_last or self.checkpoints.is_due()):
                    self.checkpoints.save(self._stage, self._progress(step + 1, states))
                advance(1)
        self._modules.zero_grad()
        reseed(self.device, self.seed, _BETWEEN_STAGES, self._stage)

    @torch.no_grad()
    def outputs(self, function: Callable[[Tensor], Tensor], X: Any) -> Tensor:
        """``function`` of all rows, in order, without augmentation and with the modules in evaluation mode."""
        self._modules.eval()
        return torch.cat([function(batch) for batch in plain_batches(X, self.images, self.device)])

    def measure_statistics(self, module: nn.Module, X: Any) -> None:
        """Set the statistics of ``module``'s batch normalisation from these rows, unaugmented and in this order."""
        batches = (batch for batch in plain_batches(X, self.images, self.device) if len(batch) > 1)
        torch.optim.swa_utils.update_bn(batches, module)

    def _rows(self, X: Any) -> Rows:
        if not isinstance(X, ImageSet):
            return TensorRows(X, self.device, self.noise)
        if self.images is None:
            raise ValueError("A Trainer needs images=ImageInput(...) to read an ImageSet.")
        return ImageRows(X, self.images, self.device, self._pool)

    def _take(self, update: Update, trained: list[Tensor], done: float, scaler: torch.amp.GradScaler) -> None:
        update.optimiser.zero_grad()
        scaler.scale(update.loss(done)).backward(inputs=trained)
        if self.replicas.count > 1:
            for weight in trained:  # a part that one process's batch did not reach may be reached in another
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            self.replicas.average([weight.grad for weight in trained if weight.grad is not None])
        scaler.step(update.optimiser)
        scaler.update()
        if update.after:
            with torch.no_grad():
                update.after()

    @contextmanager
    def _training(self, frozen: Sequence[nn.Module]) -> Iterator[None]:
        held = [weight for module in frozen for weight in module.parameters() if weight.requires_grad]
        self._modules.train()
        for module in frozen:
            module.eval().requires_grad_(False)
        yield
        for weight in held:
            weight.requires_grad_(True)
        self._modules.eval()

    def _check_finite(self, step: int) -> None:
        if not all(weight.detach().sum().isfinite() for weight in self._modules.parameters()):
            raise InputError(f"Training diverged by step {step + 1:,}. Lower the setting learning_rate.")

    def _progress(self, steps_done: int, states: list[Any]) -> dict[str, Any]:
        positions = [stream.position for stream in self._streams]
        return {"steps": steps_done, "positions": positions, "states": [state.state_dict() for state in states]}

    def _resume(self, states: list[Any], steps: int, name: str) -> int:
        """Load this stage's checkpoint if there is one, and give the number of steps that it has done."""
        if self.checkpoints is None:
            return 0
        saved = self.replicas.agreed(self.checkpoints.load(self._stage) if self.replicas.rank == 0 else None)
        if saved is None:
            return 0
        for stream, position in zip(self._streams, saved["positions"], strict=True):
            stream.position = position
        for state, values in zip(states, saved["states"], strict=True):
            state.load_state_dict(values)
            if isinstance(state, torch.optim.Optimizer):
                _match_layouts(state)
        note(f"{name} resumes from a checkpoint after step {saved['steps']:,} of {steps:,}.")
        return int(saved["steps"])


@contextmanager
def _repeatable_cudnn() -> Iterator[None]:
    """``cudnn.flags`` would also reset the user's choice of precision."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before


@contextmanager
def _scheduling(updates: Sequence[Update]) -> Iterator[Callable[[Update, float], None]]:
    """Gives a function that sets an update's learning rates for a progress. They are put back afterwards."""
    rates = {update.optimiser: [group["lr"] for group in update.optimiser.param_groups] for update in updates}

    def scale(optimiser: torch.optim.Optimizer, factor: float) -> None:
        for group, rate in zip(optimiser.param_groups, rates[optimiser], strict=True):
            group["lr"] = rate * factor

    yield lambda update, done: scale(update.optimiser, update.schedule(done))
    for optimiser in rates:
        scale(optimiser, 1.0)


def _match_layouts(optimiser: torch.optim.Optimizer) -> None:
    """Fused optimisers walk memory in order, so their state must be channels-last wherever the weight is."""
    for weight, state in optimiser.state.items():
        for key, value in state.items():
            if torch.is_tensor(value) and value.ndim > 1 and value.shape == weight.shape:
                state[key] = torch.empty_like(weight).copy_(value)

"""The training of one network, for one seed or for a stack of seeds."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import batched, pairwise

import numpy as np

from denselab.model.forward import Layer, Network
from denselab.model.model import Model
from denselab.recipes.recipe import Recipe
from denselab.recipes.task import Task
from denselab.training.backend import tf
from denselab.training.builders import CPU
from denselab.training.data import EncodedSet, EncodedSplit
from denselab.training.history import History
from denselab.training.lbfgs import LbfgsSolver
from denselab.training.loop import StepInputs, get_max_steps_per_call
from denselab.training.packed_step import GradientStep, flatten_network
from denselab.training.programs import can_pack_weights, get_program
from denselab.training.random_inputs import RandomInputs
from denselab.training.recipe_step import pack_hyperparameters
from denselab.training.schedule import BatchSampler, compute_rate_factors
from denselab.training.tensors import share_as_tensor
from denselab.utils.arrays import copy_padded
from denselab.utils.threads import get_core_count

# The element count of any stacked tensor. XLA passes larger operations to a threaded library, which is slower at these
# sizes and rounds differently.
MAX_STACKED_VALUES = 3000

Progress = Callable[[float], None]  # receives each fraction of a run as it is completed


def ignore_progress(fraction: float) -> None:
    pass


class Trainer:
    """Trains one member of a recipe's ensemble, either for the whole recipe with `fit` or by `train_to_step`.

    `seeds` is one seed, or a stack from `divide_into_stacks`. Each seed has its own network and batches.
    """

    def __init__(
        self,
        recipe: Recipe,
        data: EncodedSplit,
        seeds: Sequence[int],
        member_index: int = 0,
        initial_network: Network | None = None,
        use_xla: bool = True,
    ) -> None:
        input_dim, output_dim, row_count = data.sizes
        self.recipe, self.data = recipe, data
        self.learning_rate = recipe.learning_rate  # may be changed between calls
        self.step, self.step_count, self.seconds = 0, recipe.get_step_count(row_count), 0.0
        self._validation_mask = data.get_validation_mask(member_index)
        self._training_rows = rows = data.get_training_rows(member_index)
        self.batch_size = len(rows) if recipe.optimiser == "lbfgs" else recipe.get_batch_size(row_count)

        # Separate streams, so that recipes with different layers see the same batches for a seed.
        streams = (np.random.default_rng((seed, member_index)).spawn(3) for seed in seeds)
        weights_rngs, batches_rngs, self._inputs_rngs = zip(*streams, strict=True)
        self._samplers = [BatchSampler(len(rows), self.batch_size, rng) for rng in batches_rngs]
        networks = [initial_network or initialise_network(recipe, input_dim, output_dim, rng) for rng in weights_rngs]
        mask = data.network_input_mask[:, None]
        networks = [[first._replace(kernel=first.kernel * mask), *others] for first, *others in networks]

        tables, is_full_batch = data.training_tables, self.batch_size == len(rows) and len(seeds) == 1
        if is_full_batch:  # the tables are the batch, so a step need not gather it
            uses_all_rows = self._validation_mask is None
            tables = {
                name: (each if uses_all_rows else copy_padded(each[rows]))[: len(rows)] for name, each in tables.items()
            }
        with tf.device(CPU):
            self._random_inputs = RandomInputs(recipe, data, self.batch_size)
            self._tables = {name: share_as_tensor(table) for name, table in tables.items()}
            self._tables |= self._random_inputs.tables | {"hyperparameters": pack_hyperparameters(recipe, row_count)}
            no_inputs = self.draw_step_inputs(0)
            self._step, self.loop = get_program(
                recipe, output_dim, no_inputs, self._tables, len(seeds), is_full_batch, use_xla
            )
            self._handles = self._step.create_variables(networks)
            self.loop.compile_program(no_inputs, self._tables, handles=self._handles)  # so that `seconds` excludes it
        self._solver = None
        if recipe.optimiser == "lbfgs":
            weights, units = flatten_network(networks[0]), len(networks[0][0].bias)
            self._solver = LbfgsSolver(weights, tables["inputs"], units, recipe.l2)

    @property
    def networks(self) -> list[Network]:
        """A copy of each seed's current weights."""
        return self._step.read_networks(self._handles)

    @property
    def model(self) -> Model:
        """The first seed's current model."""
        return self.data.create_model(self.recipe, self.networks[:1])

    @cached_property
    def evaluation_sets(self) -> dict[str, EncodedSet]:
        return self.data.get_evaluation_sets(self._validation_mask)

    @cached_property
    def _period_ends(self) -> set[int]:
        return {math.ceil(self.step_count * (index + 1) / self.recipe.periods) for index in range(self.recipe.periods)}

    def fit(self, progress: Progress = ignore_progress, checkpoint_steps: Collection[int] = ()) -> list[History]:
        """Train period by period until every seed has finished, and return the history of each."""
        recipe, period_fraction = self.recipe, 1 / len(self._period_ends)
        histories = [History(recipe, self.data, self.evaluation_sets, network) for network in self.networks]
        for step in sorted(self._period_ends | {step for step in checkpoint_steps if step < self.step_count}):
            self.train_to_step(step)
            for history, network in zip(histories, self.networks, strict=True):
                if not history.is_finished and (step in checkpoint_steps or recipe.blend_parts):
                    history.checkpoints[step] = network
                if not history.is_finished and step in self._period_ends:
                    history.record_period(step, network)
                    progress(period_fraction)
            if all(history.is_finished for history in histories):
                break
            if recipe.l1_fades and recipe.task is Task.REGRESSION and step in self._period_ends:
                self._scale_l1(min(histories[0].last_loss / self.data.target_deviation, 1) ** 2)
        for history in histories:
            progress(1 - len(history.curve_steps) * period_fraction)
            history.discard_diverged_model()
            history.seconds = self.seconds / len(histories)
        return histories

    def train_to_step(self, last_step: int) -> None:
        start_time = time.perf_counter()
        with tf.device(CPU):
            if self._solver and isinstance(self._step, GradientStep):
                weights = self._solver.solve_to_step(self._compute_loss_and_gradient, last_step, self._period_ends)
                self._step.assign_weights(self._handles, weights)
                self.step = last_step
            while count := min(last_step - self.step, get_max_steps_per_call(len(self._samplers) * self.batch_size)):
                self.loop.run(self.draw_step_inputs(count), self._tables, handles=self._handles)
                self.step += count
        self.seconds += time.perf_counter() - start_time

    def draw_step_inputs(self, count: int) -> StepInputs:
        """Return the learning rates, batches and other random inputs of the next `count` steps, joined by seed."""
        rates = self.learning_rate * compute_rate_factors(
            self.recipe.schedule, self.step + np.arange(count), self.step_count
        )
        inputs = [
            {"rows": self._training_rows[sampler.take_batches(count)]} | self._random_inputs.draw_inputs(count, rng)
            for sampler, rng in zip(self._samplers, self._inputs_rngs, strict=True)
        ]
        return {"rate": rates} | {name: np.hstack([each[name] for each in inputs]) for name in inputs[0]}

    def _compute_loss_and_gradient(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        assert isinstance(self._step, GradientStep)
        self._step.assign_weights(self._handles, weights)
        self.loop.run(self.draw_step_inputs(1), self._tables, handles=self._handles)
        return self._step.read_loss_and_gradient(self._handles)

    def _scale_l1(self, unexplained_variance: float) -> None:
        """As in Bayesian regression, the penalty is proportional to the noise variance."""
        recipe = self.recipe.model_copy(update={"l1": unexplained_variance * self.recipe.l1})
        self._tables["hyperparameters"] = pack_hyperparameters(recipe, self.data.sizes[2])


def divide_into_stacks(recipe: Recipe, data: EncodedSplit, seeds: Sequence[int]) -> list[tuple[int, ...]]:
    """Group the seeds that one `Trainer` should train in batched matrix products, leaving no core idle."""
    input_dim, output_dim, row_count = data.sizes
    batch_size = recipe.get_batch_size(row_count)
    # A stack shares its step count and its penalties. A full batch is not gathered for each seed.
    has_shared_schedule = not (recipe.patience or recipe.l1_fades) and batch_size < len(data.get_training_rows(0))
    can_stack = has_shared_schedule and can_pack_weights(recipe, input_dim, output_dim)
    sizes = recipe.get_layer_sizes(input_dim, output_dim)
    value_count = max(batch_size * max(sizes), recipe.count_kernel_weights(input_dim, output_dim) + sum(sizes[1:]))
    max_stack_size, seeds_per_core = (
        MAX_STACKED_VALUES // value_count * can_stack,
        math.ceil(len(seeds) / get_core_count()),
    )
    stack_size = max((size for size in range(1, max_stack_size + 1) if seeds_per_core % size == 0), default=1)
    return list(batched(seeds, stack_size, strict=False))


def initialise_network(recipe: Recipe, input_dim: int, output_dim: int, rng: np.random.Generator) -> Network:
    """Apply Glorot uniform initialisation in NumPy, since building a Keras model for each seed would be slow."""
    network = []
    for shape in pairwise(recipe.get_layer_sizes(input_dim, output_dim)):
        limit = np.sqrt(6 / sum(shape))
        kernel = rng.uniform(-limit, limit, shape) if recipe.initialiser == "glorot" else np.zeros(shape)
        network.append(Layer(kernel.astype(np.float32), np.zeros(shape[1], np.float32)))
    return network

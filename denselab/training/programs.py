"""The cache of compiled programs, which all runs with the same recipe structure and shapes share."""

from denselab.recipes.recipe import Recipe
from denselab.training.backend import tf
from denselab.training.builders import use_float32_on_cpu
from denselab.training.loop import CompiledLoop, StepInputs, get_table_spec
from denselab.training.packed_step import GradientStep, PackedStep
from denselab.training.recipe_step import RecipeStep, Tensors
from denselab.training.sampled_softmax import SampledStep
from denselab.utils.threads import cached

MAX_CACHED_PROGRAMS = 64
MAX_PACKED_WEIGHTS = 12_000  # above this, packing copies more than it saves


def can_pack_weights(recipe: Recipe, input_dim: int, output_dim: int) -> bool:
    """Muon needs each kernel as a matrix, and candidate sampling has its own step."""
    is_small = recipe.count_kernel_weights(input_dim, output_dim) <= MAX_PACKED_WEIGHTS
    return is_small and recipe.optimiser != "muon" and not recipe.candidates


def _get_program_key(
    recipe: Recipe, output_dim: int, step_inputs: StepInputs, tables: Tensors, *options: object
) -> tuple[object, ...]:
    shapes = ((name, *array.shape[1:]) for name, array in (*step_inputs.items(), *tables.items()))
    return recipe.program_key, output_dim, *options, *shapes


@cached(MAX_CACHED_PROGRAMS, key=_get_program_key)
@use_float32_on_cpu()
def get_program(
    recipe: Recipe,
    output_dim: int,
    step_inputs: StepInputs,
    tables: Tensors,
    stack_size: int,
    is_full_batch: bool,
    use_xla: bool,
) -> tuple[RecipeStep, CompiledLoop]:
    input_dim, batch_size = tables["inputs"].shape[1], step_inputs["rows"].shape[1]
    step: RecipeStep
    if recipe.optimiser == "lbfgs":
        step = GradientStep(recipe, input_dim, output_dim)
    elif recipe.candidates:
        step = SampledStep(recipe, input_dim, output_dim, is_full_batch, batch_size)
    elif can_pack_weights(recipe, input_dim, output_dim):
        step = PackedStep(recipe, input_dim, output_dim, is_full_batch, stack_size)
    else:
        step = RecipeStep(recipe, input_dim, output_dim, is_full_batch)
    input_specs = {
        name: tf.TensorSpec([None, *values.shape[1:]], tf.float32 if name == "rate" else tf.int32)
        for name, values in step_inputs.items()
    }
    table_specs, variables = tf.nest.map_structure(get_table_spec, tables), [each.value for each in step.variables]
    return step, CompiledLoop(step, input_specs, table_specs, variables=variables, use_xla=use_xla)

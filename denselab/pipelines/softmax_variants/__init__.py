"""The book's sections 10.3.1 and 10.3.2: three experiments on a classifier's output layer."""

from denselab.pipelines.context import PipelineContext, PipelineOutput
from denselab.pipelines.softmax_variants import candidate_sampling, multilabel, one_vs_all


def run_pipeline(context: PipelineContext) -> PipelineOutput:
    output = PipelineOutput(
        title="One-vs-all, softmax and candidate sampling",
        question="A classifier can use one binary network for each class, one network with sigmoid outputs, a full "
        "softmax or a sampled softmax. How do they compare in training time and in accuracy?",
    )
    for module in (one_vs_all, candidate_sampling, multilabel):
        module.add_experiments(output, context)
    return output

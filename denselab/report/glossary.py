"""Definitions of technical terms, which a page shows where it first uses them."""

import re
from collections.abc import Sequence

from denselab.report.results import Results

TERMS = {
    "training set": "The examples on which the model's weights are fitted.",
    "validation set": "Examples held out from training, used to choose hyperparameters and to detect overfitting.",
    "test set": "Examples used neither for training nor for choosing hyperparameters.",
    "cross-validation": "Dividing the data into folds, and evaluating each fold with a model trained on the others.",
    "feature": "An input variable of the model, such as a column or a pixel.",
    "target": "The variable that the model predicts.",
    "hyperparameter": "A setting that is chosen before training, such as the learning rate or the number of layers.",
    "baseline": "A simple model, such as a constant prediction, that a useful model must outperform.",
    "linear regression": "A model that predicts a weighted sum of the features, plus a bias. It has no hidden layer.",
    "outlier": "A value that lies far from most of the others.",
    "RMSE": "Root mean squared error: the size of a typical prediction error, in the target's unit. Lower is better.",
    "MAE": "Mean absolute error. It is less sensitive to outliers than the RMSE.",
    "R²": "The fraction of the target's variance that the model explains: 1 is perfect, and the mean scores 0.",
    "AUC": "Area under the ROC curve: the probability that a positive example scores higher than a negative one. "
    "Random scores give 0.5.",
    "accuracy": "The fraction of examples that are classified correctly.",
    "seed": "The number that initialises the random generator, and so fixes the initial weights and the batch order.",
    "step": "One update of the weights, computed from one batch of training examples.",
    "epoch": "One pass through the training set.",
    "normaliser": "A transformation of a feature's scale or distribution, such as linear scaling or a logarithm.",
    "SGD": "Stochastic gradient descent: an optimiser that subtracts the learning rate times the gradient.",
    "AdaGrad": "An optimiser that divides each weight's update by the root of the sum of its past squared gradients.",
    "Adam": "An optimiser that computes each weight's update from exponential moving averages of its gradient and "
    "squared gradient. Such an average gives exponentially less weight to older values.",
    "learning rate": "The hyperparameter that scales the size of each weight update.",
    "overfitting": "Fitting the noise of the training set, so that the error on new data rises.",
    "underfitting": "High error even on the training set, because the model has too little capacity or training.",
    "ReLU": "The activation function max(0, z). A ReLU unit is dead if it outputs 0 for every example.",
    "hidden layer": "A layer of units between the input and the output layer.",
    "forward propagation": "Computing a network's output from its input, one layer at a time.",
    "one-vs-all": "One binary classifier for each class. The class with the highest score is predicted.",
    "loss function": "The measure of error that training minimises. Ng's course calls it the cost.",
    "log loss": "Cross-entropy: the mean of -ln p, where p is the predicted probability of the true class. "
    "Its unit is the nat.",
    "class prior": "A class's frequency in the training set.",
    "true positive": "A positive example that is predicted positive.",
    "false negative": "A positive example that is predicted negative.",
    "false positive": "A negative example that is predicted positive.",
    "precision": "The fraction of a class's predictions that are correct.",
    "recall": "The fraction of a class's examples that are predicted as that class. F1 is the harmonic mean of "
    "precision and recall.",
    "sigmoid": "The function 1 / (1 + exp(-z)), which maps one logit z to one probability.",
    "softmax": "The function that maps the scores of all classes, called logits, to probabilities that sum to 1.",
    "candidate sampling": "Computing the softmax loss over the true class and a random sample of the other classes.",
    "multilabel": "Classification in which one example can have several labels.",
    "confusion matrix": "A table that counts the examples for each pair of true class and predicted class.",
    "ablation": "An experiment that adds or removes one component at a time, to measure its effect.",
    "data augmentation": "Training on randomly transformed copies of the examples, such as shifted or rotated images.",
    "Fourier features": "Sinusoids of the features at many frequencies, which let a network fit fine detail.",
    "ensemble": "Several networks whose predictions are averaged.",
    "blend": "A weighted average of different models. The weights are fitted to predictions for held-out rows.",
    "coefficient": "The change in a linear model's output when one feature rises by 1 and the others stay fixed. "
    "It does not imply causation. Between the categories of a column, only the differences matter.",
}


def find_first_uses(all_results: Sequence[Results]) -> list[dict[str, str]]:
    """Return, for each pipeline, the definitions of the terms that no earlier pipeline uses."""
    undefined, first_uses = dict(TERMS), []
    for results in all_results:
        texts = [results.question, *results.notes]
        texts += (f"{claim.text} {claim.measure} {claim.covers}" for claim in results.claims)
        texts += (f"{each.title} {each.caption} {getattr(each.chart, 'step_labels', '')}" for each in results.figures)
        texts += (f"{record.title} {record.settings['optimiser']}" for record in results.runs.values())
        texts += (" ".join([table.title, *table.columns]) for table in results.tables)
        first_uses.append({term: undefined.pop(term) for term in find_terms(" ".join(texts)) if term in undefined})
    return first_uses


def find_terms(text: str) -> dict[str, str]:
    """Return the definitions of the terms in `text`. "Test accuracy" and "test RMSE" count as uses of "test set"."""
    return {
        term: definition
        for term, definition in TERMS.items()
        if re.search(rf"\b{term.removesuffix(' set')}", text, re.IGNORECASE)
    }

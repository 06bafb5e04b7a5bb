# %% [markdown]
# # 11. Many classes, many labels
#
# In *multi-class* classification, an example belongs to exactly one class. In *multi-label* classification, it may
# belong to several. This lesson goes with the book's sections 10.3.1 and 10.3.2. You will:
#
# - write a multi-label loss, and compare one shared network with ten separate ones;
# - write a sampled softmax, and measure its cost and accuracy on 1,000 classes.

# %%
from time import process_time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit as sigmoid
from scipy.special import softmax
from sklearn.decomposition import PCA

from denselab import checks
from denselab.datasets.mnist import load_mnist

# %% [markdown]
# Each example is a row of three MNIST digits. To keep training short, *principal component analysis* reduces each digit
# to 30 features. The training and validation examples are made from different images. We can ask which digits occur in
# an example, which is multi-label, or which number they form, which has 1,000 classes.

# %%
digits = load_mnist().sample(frac=1, random_state=0)
pixels, digit_labels = digits.drop(columns="label").to_numpy() / 255, digits["label"].to_numpy()
components = PCA(30, whiten=True, random_state=0).fit(pixels[:7500]).transform(pixels)

rng = np.random.default_rng(0)
indices = {"train": rng.integers(7500, size=(96_000, 3)), "validation": rng.integers(7500, 10_000, size=(2000, 3))}
x_train, x_validation = (components[each].reshape(-1, 90) for each in indices.values())
sets_train, sets_validation = (np.eye(10)[digit_labels[each]].max(axis=1) for each in indices.values())
numbers_train, numbers_validation = (digit_labels[each] @ [100, 10, 1] for each in indices.values())
batches = np.arange(96_000).reshape(-1, 32)  # one epoch

figure, panels = plt.subplots(1, 3, figsize=(11, 2), layout="constrained")
for axes, example, targets, number in zip(panels, indices["train"], sets_train, numbers_train, strict=False):
    axes.imshow(np.hstack(list(pixels[example].reshape(3, 28, 28))), cmap="gray_r")
    axes.set(title=f"Class {number:03}\nTargets {targets.astype(int)}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# ## Many labels
#
# The targets $Y$ are *multi-hot*: a row has a 1 for each class that is present. A softmax cannot give several classes a
# probability near 1, so each class gets its own sigmoid and its own binary cross-entropy. Written in terms of the
# logits $Z$, the mean loss of $n$ rows and its gradient are:
#
# $$L = \frac{1}{n} \sum_{i,k} \big(\ln(1 + e^{Z_{ik}}) - Y_{ik} Z_{ik}\big) \qquad
# \nabla_Z L = \frac{\sigma(Z) - Y}{n}$$
#
# **Task.** Write `compute_multilabel_loss`, which returns both. `np.logaddexp(0, z)` computes $\ln(1 + e^z)$ without
# overflow.


# %% tags=["task"]
def compute_multilabel_loss(logits: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the loss, and its gradient for `logits`. Both arguments have the shape (rows, classes)."""
    row_count = len(logits)
    return np.sum(np.logaddexp(0, logits) - targets * logits) / row_count, (sigmoid(logits) - targets) / row_count


# %% tags=["check"] points=2
checks.compute_multilabel_loss(compute_multilabel_loss)

# %% [markdown]
# The book says that one network with an output for each class is much more efficient than a separate network for each.
# We train both with your loss. Every network has a hidden layer of 128 units, and predicts a digit if its probability
# exceeds 0.5.
#
# **Predict.** How much longer will ten separate networks take? Will they be more accurate?

# %% [markdown] tags=["answer"]
# They take up to ten times as long, because each computes its own hidden layer. They have nine times as many weights,
# so they may be a little more accurate.


# %%
def train_multilabel_network(classes: list[int]) -> np.ndarray:
    """Train one network for `classes`, and return its predictions for the validation set."""
    rng, targets = np.random.default_rng(0), sets_train[:, classes]
    W1, b1 = rng.normal(0, 0.1, (90, 128)), np.zeros(128)
    W2, b2 = rng.normal(0, 0.1, (128, len(classes))), np.zeros(len(classes))
    for batch in batches:
        hidden = np.maximum(0, x_train[batch] @ W1 + b1)
        _, delta2 = compute_multilabel_loss(hidden @ W2 + b2, targets[batch])
        delta1 = delta2 @ W2.T * (hidden > 0)
        W1, b1 = W1 - 0.2 * x_train[batch].T @ delta1, b1 - 0.2 * delta1.sum(axis=0)
        W2, b2 = W2 - 0.2 * hidden.T @ delta2, b2 - 0.2 * delta2.sum(axis=0)
    return sigmoid(np.maximum(0, x_validation @ W1 + b1) @ W2 + b2) > 0.5


multilabel_results = pd.DataFrame(columns=["CPU seconds", "accuracy for each label", "all ten correct"], dtype=float)
for name, groups in {"one shared network": [list(range(10))], "ten networks": [[k] for k in range(10)]}.items():
    start = process_time()
    is_correct = np.hstack([train_multilabel_network(classes) for classes in groups]) == sets_validation
    multilabel_results.loc[name] = process_time() - start, is_correct.mean(), is_correct.all(axis=1).mean()
print(multilabel_results.round(3).to_string())

# %% [markdown]
# The shared network is several times faster. Its accuracy for each label is about one percentage point lower. Getting
# all ten labels of an example right is much harder, and both manage it for a little over half of the examples.
#
# ## Many classes
#
# A *full softmax* computes a logit for every class, so its cost grows with their number. *Candidate sampling* computes
# logits only for a set $C$ of candidates: the labels in the batch, and a random sample of the classes. Only their
# weights are updated. Predictions still use every class.
#
# Our model is linear, with a row of weights for each class. $W_C$ holds the candidates' rows, and $Y$ is one-hot over
# the candidates. The loss is the log loss of $P$.
#
# $$P = \text{softmax}(X W_C^\top) \qquad \nabla_{W_C} L = \frac{(P - Y)^\top X}{n}$$
#
# **Task.** Write `compute_sampled_loss`. It returns the loss, and its gradient for `weights[candidates]`. `candidates`
# is a sorted array that includes every label. A label's column in $P$ is its index in `candidates`.


# %% tags=["task"]
def compute_sampled_loss(
    weights: np.ndarray, x: np.ndarray, labels: np.ndarray, candidates: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the mean log loss, and its gradient, of shape (candidates, features). `weights` is (classes, features)."""
    probabilities = softmax(x @ weights[candidates].T, axis=1)
    targets = labels[:, None] == candidates
    return -np.mean(np.log(probabilities[targets])), (probabilities - targets).T @ x / len(x)


# %% tags=["check"] points=3
checks.compute_sampled_loss(compute_sampled_loss)

# %%
sampling_results = pd.DataFrame(columns=["CPU seconds", "validation accuracy"], dtype=float)
for name, sample_size in {"full softmax": 1000, "200 sampled classes": 200, "20 sampled classes": 20}.items():
    rng, weights, start = np.random.default_rng(0), np.zeros((1000, 90)), process_time()
    for batch in batches:
        candidates = np.union1d(numbers_train[batch], rng.choice(1000, sample_size, replace=False))
        loss, gradient = compute_sampled_loss(weights, x_train[batch], numbers_train[batch], candidates)
        weights[candidates] -= 0.5 * gradient
    seconds = process_time() - start
    sampling_results.loc[name] = seconds, np.mean((x_validation @ weights.T).argmax(axis=1) == numbers_validation)
print(sampling_results.round(3).to_string())

# %% [markdown]
# With 20 sampled classes, training is several times faster, and the accuracy is about the same. That accuracy is under
# 50 %, because all three digits must be right, and each class has only about 96 training examples. Guessing would give
# 0.1 %.
#
# Our classes are equally frequent, and sampled uniformly. If some are sampled more often than others, each logit needs
# a correction for that. The book also says that a softmax converges faster than sigmoids, which
# `denselab run softmax_variants` tests.
#
# ## Questions
#
# **Question 1.** Which output function suits the species of a bird in a photograph? Which suits the fruits in a bowl?

# %% [markdown] tags=["answer"] points=1
# A bird has one species, so it needs a softmax. A bowl may hold several fruits, or none, so each needs a sigmoid.

# %% [markdown]
# **Question 2.** Why must you not compare the sampled loss with the full softmax's loss?

# %% [markdown] tags=["answer"] points=1
# Its denominator sums over fewer classes, so it is lower for the same weights. Evaluate every model over all the
# classes.

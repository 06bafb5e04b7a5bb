# %% [markdown]
# # 8. Backpropagation
#
# Training needs the gradient of the cost for every weight. *Backpropagation* computes it with the chain rule, from the
# output layer back to the first. This lesson is exercise 4 of Andrew Ng's course, on lesson 5's network. You will:
#
# - write the network's cost and its backward pass;
# - check your gradients numerically, and against TensorFlow;
# - train the network, and see why its initial weights must be random.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from scipy.io import loadmat
from scipy.special import expit as sigmoid
from sklearn.model_selection import train_test_split

from denselab import checks
from denselab.datasets.ex3 import open_data_file

data = loadmat(open_data_file())
X, Y = data["X"], np.eye(10)[data["y"][:, 0] - 1]  # one-hot labels; as in the course, the last column is the digit 0
X_train, X_validation, Y_train, Y_validation = train_test_split(X, Y, test_size=0.2, random_state=0)  # as in lesson 4


def add_bias_column(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def forward(Theta1: np.ndarray, Theta2: np.ndarray, X: np.ndarray) -> np.ndarray:  # from lesson 5
    return sigmoid(add_bias_column(sigmoid(add_bias_column(X) @ Theta1.T)) @ Theta2.T)


# %% [markdown]
# ## The cost
#
# The cost is lesson 4's, summed over the output units $k$. $Y$ holds the one-hot labels of the $m$ images, and $H$ the
# network's outputs. $\tilde\Theta$ is $\Theta$ with its first column set to 0, since the biases are not regularised.
#
# $$J = -\frac{1}{m} \sum_{i,k} \big(Y_{ik} \ln H_{ik} + (1 - Y_{ik}) \ln(1 - H_{ik})\big)
# + \frac{\lambda}{2m} \Big(\sum \tilde\Theta_1^2 + \sum \tilde\Theta_2^2\Big)$$
#
# **Task.** Write `compute_cost`. You can call `forward`.


# %% tags=["task"]
def compute_cost(Theta1: np.ndarray, Theta2: np.ndarray, X: np.ndarray, Y: np.ndarray, lam: float) -> float:
    """Return J. `X` has no column of ones, `Y` holds one-hot labels, and `lam` is lambda."""
    m, H = len(X), forward(Theta1, Theta2, X)
    penalty = lam / (2 * m) * (np.sum(Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:] ** 2))
    return -np.sum(Y * np.log(H) + (1 - Y) * np.log(1 - H)) / m + penalty


# %% tags=["check"] points=2
checks.compute_cost(compute_cost)

# %% [markdown]
# With zero weights every output is 0.5, so the cost is $10 \ln 2$, or 6.931472. If Ng's `ex3weights.mat` is in the
# working directory, the cell also prints his published costs beside yours.

# %%
zero_weights = np.zeros((25, 401)), np.zeros((10, 26))
print(f"Cost with zero weights: {compute_cost(*zero_weights, X, Y, 1.0):.6f}")
if Path("ex3weights.mat").exists():
    ng_weights = loadmat("ex3weights.mat")
    for lam, published in {0.0: 0.287629, 1.0: 0.383770, 3.0: 0.576051}.items():
        cost = compute_cost(ng_weights["Theta1"], ng_weights["Theta2"], X, Y, lam)
        print(f"Cost with Ng's weights at lambda {lam}: {cost:.6f} (published: {published:.6f})")

# %% [markdown]
# ## The backward pass
#
# The *chain rule* says that the derivative of a composition of functions is the product of their derivatives. One of
# those functions is the sigmoid, whose derivative is:
#
# $$\sigma'(z) = \sigma(z)\,\big(1 - \sigma(z)\big)$$
#
# **Task.** Write `sigmoid_gradient`.


# %% tags=["task"]
def sigmoid_gradient(z: np.ndarray) -> np.ndarray:
    """Return the derivative of the sigmoid at each element of `z`."""
    return sigmoid(z) * (1 - sigmoid(z))


# %% tags=["check"] points=1
checks.sigmoid_gradient(sigmoid_gradient)

# %% [markdown]
# First run the forward pass, and keep its intermediate values. Every matrix has a row for each image.
#
# $$A_1 = (1, X) \qquad Z_2 = A_1 \Theta_1^\top \qquad A_2 = \big(1, \sigma(Z_2)\big) \qquad
# H = \sigma(A_2 \Theta_2^\top)$$
#
# A unit's *error* $\delta$ is the derivative of one image's cross-entropy with respect to the unit's weighted sum. At
# an output unit, the cross-entropy's derivative is $(h - y) / (h (1 - h))$ and the sigmoid's is $h (1 - h)$, so their
# product is $h - y$.
#
# A hidden unit affects the cost through every output unit. Its error is therefore the sum of their errors, each times
# the weight that connects them, times its own sigmoid's derivative. The bias unit has no inputs, so we omit its column.
# The symbol $\odot$ multiplies element by element.
#
# $$\delta_3 = H - Y \qquad \delta_2 = \big(\delta_3\,\Theta_2[:, 1{:}]\big) \odot \sigma'(Z_2)$$
#
# Finally, a weight's gradient is its unit's error times its input, averaged over the images, plus the penalty's
# gradient:
#
# $$\nabla_{\Theta_1} J = \frac{1}{m}\,\delta_2^\top A_1 + \frac{\lambda}{m}\,\tilde\Theta_1 \qquad
# \nabla_{\Theta_2} J = \frac{1}{m}\,\delta_3^\top A_2 + \frac{\lambda}{m}\,\tilde\Theta_2$$
#
# **Task.** Write `backpropagate`. It returns the two gradients, which have the shapes of `Theta1` and `Theta2`.


# %% tags=["task"]
def backpropagate(
    Theta1: np.ndarray, Theta2: np.ndarray, X: np.ndarray, Y: np.ndarray, lam: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradients of `compute_cost` for `Theta1` and for `Theta2`."""
    m, A1 = len(X), add_bias_column(X)
    Z2 = A1 @ Theta1.T
    A2 = add_bias_column(sigmoid(Z2))
    delta3 = sigmoid(A2 @ Theta2.T) - Y
    delta2 = (delta3 @ Theta2[:, 1:]) * sigmoid_gradient(Z2)
    gradient1, gradient2 = delta2.T @ A1 / m, delta3.T @ A2 / m
    gradient1[:, 1:] += lam / m * Theta1[:, 1:]
    gradient2[:, 1:] += lam / m * Theta2[:, 1:]
    return gradient1, gradient2


# %% tags=["check"] points=4
checks.backpropagate(backpropagate)

# %% [markdown]
# ## Random initialisation
#
# *Glorot initialisation*, which is Keras's default, draws each weight uniformly between $-r$ and $r$. Its limit keeps
# the activations and the gradients at a similar scale in every layer.
#
# $$r = \sqrt{\frac{6}{n_\text{in} + n_\text{out}}}$$
#
# **Task.** Write `initialise_weights`. It draws a matrix of shape `(unit_count, input_count + 1)` from the generator
# `rng`. As in Ng's exercise, the biases are random too.


# %% tags=["task"]
def initialise_weights(input_count: int, unit_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return random weights, with a row for each unit, and a column for the bias and for each input."""
    limit = np.sqrt(6 / (input_count + unit_count))
    return rng.uniform(-limit, limit, size=(unit_count, input_count + 1))


# %% tags=["check"] points=1
checks.initialise_weights(initialise_weights)

# %% [markdown]
# ## Checking the gradient
#
# A network with a wrong gradient often still trains, only worse. A *gradient check* finds such a mistake. It moves one
# parameter at a time by a small $\epsilon$ in both directions, and takes the *central difference*. The vector $e_j$ is
# 1 at index $j$, and 0 elsewhere.
#
# $$\frac{\partial J}{\partial \theta_j} \approx
# \frac{J(\theta + \epsilon e_j) - J(\theta - \epsilon e_j)}{2 \epsilon}$$
#
# **Task.** Write `estimate_gradient`. `function` maps a vector like `theta` to a number.


# %% tags=["task"]
def estimate_gradient(function: Callable, theta: np.ndarray, epsilon: float) -> np.ndarray:
    """Return the central difference of `function` for each element of the vector `theta`."""
    steps = epsilon * np.eye(len(theta))
    return np.array([function(theta + step) - function(theta - step) for step in steps]) / (2 * epsilon)


# %% tags=["check"] points=2
checks.estimate_gradient(estimate_gradient)

# %% [markdown]
# We check a small network, with 3 inputs, 5 hidden units and 3 classes. Ng expects a relative difference below
# $10^{-9}$. TensorFlow's `tf.GradientTape` gives a second comparison. It records the forward pass and applies the chain
# rule to it, which is called *automatic differentiation*. Keras gets its gradients in this way.

# %%
rng = np.random.default_rng(0)
small_weights = initialise_weights(3, 5, rng), initialise_weights(5, 3, rng)
small_X, small_Y = rng.normal(size=(5, 3)), np.eye(3)[[0, 1, 2, 0, 1]]


def compute_small_cost(theta: np.ndarray) -> float:
    return compute_cost(theta[:20].reshape(5, 4), theta[20:].reshape(3, 6), small_X, small_Y, 3.0)


variables = [tf.Variable(Theta) for Theta in small_weights]
with tf.GradientTape() as tape:
    H = small_X
    for Theta in variables:
        H = tf.sigmoid(Theta[:, 0] + H @ tf.transpose(Theta[:, 1:]))
    cross_entropy = -tf.reduce_sum(small_Y * tf.math.log(H) + (1 - small_Y) * tf.math.log(1 - H))
    tape_cost = (cross_entropy + 3.0 / 2 * sum(tf.reduce_sum(Theta[:, 1:] ** 2) for Theta in variables)) / 5

gradient = np.concatenate(backpropagate(*small_weights, small_X, small_Y, 3.0), axis=None)
references = {
    "central differences": estimate_gradient(compute_small_cost, np.concatenate(small_weights, axis=None), 1e-4),
    "tf.GradientTape": np.concatenate(tape.gradient(tape_cost, variables), axis=None),
}
differences = {}
for name, reference in references.items():
    differences[name] = np.linalg.norm(gradient - reference) / np.linalg.norm(gradient + reference)
    print(f"Relative difference from {name}: {differences[name]:.0e}")

# %% [markdown]
# ## Training
#
# We take 200 steps of gradient descent with your gradients, once from random weights and once from zeros. Logistic
# regression started from zeros in lesson 4.
#
# **Predict.** Will the network train from zeros too? What will its hidden units' weights look like?

# %% [markdown] tags=["answer"]
# It will train badly. All the hidden units get the same gradient in every step, so they stay identical.

# %%
initial_weights = {"random": (initialise_weights(400, 25, rng), initialise_weights(25, 10, rng)), "zero": zero_weights}
accuracy, trained_Theta1 = {}, {}
figure, (curve_axes, *panels) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for axes, (name, (Theta1, Theta2)), colour in zip(panels, initial_weights.items(), ["#0072B2", "#D55E00"], strict=True):
    costs = []
    for step in range(200):
        if step % 10 == 0:
            costs.append(compute_cost(Theta1, Theta2, X_train, Y_train, 1.0))
        gradient1, gradient2 = backpropagate(Theta1, Theta2, X_train, Y_train, 1.0)
        Theta1, Theta2 = Theta1 - 1.5 * gradient1, Theta2 - 1.5 * gradient2
    accuracy[name] = np.mean(forward(Theta1, Theta2, X_validation).argmax(axis=1) == Y_validation.argmax(axis=1))
    trained_Theta1[name] = Theta1
    curve_axes.plot(range(0, 200, 10), costs, color=colour, label=f"From {name} weights")
    tiles = Theta1[:, 1:].reshape(5, 5, 20, 20).swapaxes(2, 3)  # the images are column-major
    image = axes.imshow(np.block([list(row) for row in tiles]), cmap="RdBu_r", vmin=-0.6, vmax=0.6)
    axes.set(title=f"From {name} weights\nValidation accuracy {accuracy[name]:.1%}", xticks=[], yticks=[])
curve_axes.set(xlabel="Steps", ylabel="Training cost")
curve_axes.legend()
figure.colorbar(image, label="Weight of a hidden unit")
plt.show()

# %% [markdown]
# From random weights, the 25 hidden units learn different patterns, and the network classifies about 90 % of the
# validation images correctly. From zeros they are 25 copies of one unit, which only rounding errors could separate.
# Random initialisation provides this *symmetry breaking* from the start. Run `denselab play` to watch
# [identical units](http://localhost:8765/?preset=symmetry), and
# [vanishing gradients](http://localhost:8765/?preset=vanishing-gradients).
#
# ## Questions
#
# **Question 1.** Why do we not train with `estimate_gradient`?

# %% [markdown] tags=["answer"] points=1
# It needs two forward passes for each parameter, which is 20,570 for one step of this network. Backpropagation needs
# one forward pass and one backward pass.

# %% [markdown]
# **Question 2.** What is the largest value of `sigmoid_gradient`? What does that imply for ten sigmoid layers?

# %% [markdown] tags=["answer"] points=1
# It is 0.25, at 0. Each layer multiplies the error by such a factor, so unless the weights are large, the first layers
# get almost no gradient. This is the *vanishing gradient* problem. ReLU's derivative is 1 for an active unit.

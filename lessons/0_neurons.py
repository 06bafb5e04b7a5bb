# %% [markdown]
# # 0. Neurons and activation functions
#
# A neural network is a function with adjustable numbers, built from one simple part. In this lesson you will:
#
# - write four activation functions and a dense layer;
# - show that no linear model computes XOR, and that two layers do;
# - train a network in Keras, and learn the terms of training.
#
# Run the cells in order. A check follows each task: it calls your function on random inputs, and explains
# any mistake. The course follows two texts: chapter 10 of the textbook 《人工智能与大数据技术导论》, which we call the
# book, and a blog post on exercise 3 of Andrew Ng's machine learning course, which we call the blog.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

from collections.abc import Callable

import keras
import matplotlib.pyplot as plt
import numpy as np

from denselab import checks

# %% [markdown]
# ## A neuron
#
# A *neuron*, or *unit*, multiplies each input $x_i$ by a *weight* $w_i$, and adds a *bias* $b$. It then passes that
# weighted sum $z$ through an *activation function* $f$. Despite its name, it has little in common with a brain cell.
#
# $$z = \sum_i w_i x_i + b \qquad a = f(z)$$
#
# Four activation functions are common. The *sigmoid* $\sigma$ lies between 0 and 1, so it can represent a probability.
# *tanh* has the same shape, between -1 and 1. The *rectified linear unit*, ReLU, is the usual choice inside a network,
# and *SiLU* is a smooth variant of it.
#
# $$\sigma(z) = \frac{1}{1 + e^{-z}} \qquad \tanh(z) = 2\,\sigma(2z) - 1 \qquad
# \text{ReLU}(z) = \max(0, z) \qquad \text{SiLU}(z) = z\,\sigma(z)$$
#
# **Task.** Write `sigmoid`, `tanh`, `relu` and `silu`. Each takes an array of any shape, and works element by element.


# %% tags=["task"]
def sigmoid(z: np.ndarray) -> np.ndarray:
    """Return the sigmoid of each element of `z`."""
    return 1 / (1 + np.exp(-z))


# %% tags=["check"] points=1
checks.sigmoid(sigmoid)


# %% tags=["task"]
def tanh(z: np.ndarray) -> np.ndarray:
    """Return the hyperbolic tangent of each element of `z`."""
    return 2 * sigmoid(2 * z) - 1


# %% tags=["check"] points=1
checks.tanh(tanh)


# %% tags=["task"]
def relu(z: np.ndarray) -> np.ndarray:
    """Return the larger of 0 and each element of `z`."""
    return np.maximum(0, z)


# %% tags=["check"] points=1
checks.relu(relu)


# %% tags=["task"]
def silu(z: np.ndarray) -> np.ndarray:
    """Return each element of `z` times its sigmoid."""
    return z * sigmoid(z)


# %% tags=["check"] points=1
checks.silu(silu)

# %%
z = np.linspace(-5, 5, 201)
figure, panels = plt.subplots(1, 4, figsize=(11, 3), sharey=True, layout="constrained")
for axes, (name, function) in zip(
    panels, {"sigmoid": sigmoid, "tanh": tanh, "ReLU": relu, "SiLU": silu}.items(), strict=True
):
    axes.plot(z, function(z), color="#0072B2")
    axes.set(title=name, xlabel="Weighted sum z", ylim=(-1.5, 3))
    axes.grid()
panels[0].set_ylabel("Activation")
plt.show()

# %% [markdown]
# The sigmoid and tanh are almost flat for a large $|z|$: they *saturate*. ReLU and SiLU keep rising for a positive $z$.
#
# ## A dense layer
#
# A *dense layer*, or *fully connected layer*, is several units that read the same inputs. Its weights form a matrix
# $W$, the *kernel*, with a row for each input and a column for each unit. If $X$ has a row for each example, one matrix
# product computes every unit for every example:
#
# $$A = f(XW + b)$$
#
# **Task.** Write `dense`. Its argument `activation` is the function $f$.


# %% tags=["task"]
def dense(x: np.ndarray, kernel: np.ndarray, bias: np.ndarray, activation: Callable) -> np.ndarray:
    """Return shape (rows, units), for `x` (rows, inputs), `kernel` (inputs, units) and `bias` (units,)."""
    return activation(x @ kernel + bias)


# %% tags=["check"] points=2
checks.dense(dense)

# %% [markdown]
# ## XOR
#
# The *exclusive or*, XOR, of two bits is 1 if they differ, and 0 if they are equal. A *linear model* is one unit
# without an activation function. Least squares finds the linear model with the smallest squared error.
#
# **Predict.** What will the best linear model output for the four pairs of bits?

# %% [markdown] tags=["answer"]
# It outputs 0.5 for all four. Raising either bit raises the target in one case and lowers it in the other, so both
# weights are 0.

# %%
x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.0, 1, 1, 0])
*line_weights, line_bias = np.linalg.lstsq(np.column_stack([x, np.ones(4)]), y)[0]
linear_outputs = x @ line_weights + line_bias

hidden = dense(x, np.array([[1.0, 1], [1, 1]]), np.array([0.0, -1]), relu)
network_outputs = dense(hidden, np.array([[1.0], [-2]]), np.array([0.0]), relu)[:, 0]
print(f"XOR:          {y}\nLinear model: {linear_outputs.round(2)}\nTwo layers:   {network_outputs}")

# %% [markdown]
# Two layers compute XOR exactly. The first is a *hidden layer*, whose outputs only the next layer sees. Its first unit
# counts the ones, and its second is active only if both bits are 1. The *output layer* subtracts twice the second from
# the first.
#
# ## Training
#
# We chose those weights ourselves. *Training* finds weights from examples:
#
# - The *loss function* measures the error of the outputs. Here it is the mean squared error.
# - A *batch* is a group of examples that are processed together. Here it is all four.
# - The *gradient* holds the derivative of the loss with respect to each weight.
# - In each *step*, the *optimiser* computes the gradient on one batch, and moves the weights against it. The simplest
#   optimiser is *gradient descent*, which subtracts the gradient times a *learning rate*.
# - An *epoch* is one pass over all the examples. Here it is a single step.
#
# Keras is a library that does this for any network. We use its Adam optimiser, a variant of gradient descent. The
# initial weights are random, and the *seed* of the random number generator makes them reproducible.

# %%
keras.utils.set_random_seed(0)
model = keras.Sequential(
    [keras.Input((2,)), keras.layers.Dense(8, activation="tanh"), keras.layers.Dense(1, activation="sigmoid")]
)
model.compile(optimizer=keras.optimizers.Adam(learning_rate=0.1), loss="mean_squared_error")
history = model.fit(x, y, batch_size=4, epochs=60, verbose=0)

kernel1, bias1, kernel2, bias2 = model.get_weights()


def predict_xor(points: np.ndarray) -> np.ndarray:
    return dense(dense(points, kernel1, bias1, tanh), kernel2, bias2, sigmoid)[:, 0]


print(f"Keras:       {model(x).numpy()[:, 0].round(3)}\nYour layers: {predict_xor(x).round(3)}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(range(1, 61), history.history["loss"], color="#0072B2", label="Network")
left.axhline(np.mean((linear_outputs - y) ** 2), color="black", linestyle=":", label="Best linear model")
left.set(xlabel="Steps", ylabel="Mean squared error")
left.legend()
grid = np.stack(np.meshgrid(*2 * [np.linspace(-0.5, 1.5, 101)]), axis=-1)
image = right.pcolormesh(*grid.transpose(2, 0, 1), predict_xor(grid.reshape(-1, 2)).reshape(101, 101), vmin=0, vmax=1)
right.scatter(*x.T, c=y, s=150, edgecolors="white", linewidths=2)
right.set(xlabel="First bit", ylabel="Second bit")
figure.colorbar(image, label="Output")
plt.show()

# %% [markdown]
# The loss falls far below the linear model's. With the trained weights, your layers give the same outputs as Keras. No
# single straight line separates the ones from the zeros. To watch a network learn XOR, run `denselab play`, and open
# the [XOR preset](http://localhost:8765/?preset=xor).
#
# ## Questions
#
# **Question 1.** How many weights and biases does the trained network have?

# %% [markdown] tags=["answer"] points=1
# It has 33. The hidden layer has 2 x 8 weights and 8 biases, and the output layer has 8 weights and 1 bias.

# %% [markdown]
# **Question 2.** You train on 12,000 examples for 4 epochs, in batches of 50. How many steps is that?

# %% [markdown] tags=["answer"] points=1
# An epoch has 12,000 / 50 = 240 steps, so 4 epochs have 960.

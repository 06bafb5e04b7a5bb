# %% [markdown]
# # 9. A network from scratch
#
# You have written the parts of a neural network. Here you join them into a program that does what `model.fit` does, in
# NumPy alone. You will:
#
# - write the forward and backward passes for any number of layers;
# - write Adam, and a training loop;
# - reproduce Keras's weights, and the book's 94 % on MNIST.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

from itertools import pairwise

import keras
import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax

from denselab import checks
from denselab.datasets.mnist import load_mnist

digits, test = load_mnist().sample(frac=1, random_state=0), load_mnist("test")  # as in lesson 6
x, y = digits.drop(columns="label").to_numpy() / 255, digits["label"].to_numpy()
x_train, y_train, x_validation, y_validation = x[:7500], y[:7500], x[7500:], y[7500:]
x_test, y_test = test.drop(columns="label").to_numpy() / 255, test["label"].to_numpy()

# %% [markdown]
# ## The forward pass
#
# We store the weights as Keras does, in one list: the first layer's kernel, its bias, the second layer's kernel, and so
# on. Every layer applies ReLU, except the last, layer $L$, which applies the softmax.
#
# $$A_0 = X \qquad A_l = \max(0, A_{l-1} W_l + b_l) \qquad A_L = \text{softmax}(A_{L-1} W_L + b_L)$$
#
# **Task.** Write `compute_activations`. It returns the list of $A_0$ to $A_L$, since the backward pass needs them all.
# Use your own softmax from lesson 6, or SciPy's `softmax(logits, axis=1)`, which is already imported.


# %% tags=["task"]
def compute_activations(weights: list[np.ndarray], x: np.ndarray) -> list[np.ndarray]:
    """Return `x`, each hidden layer's activations, and the probabilities. `weights` is [W1, b1, W2, b2, ...]."""
    activations = [x]
    for index in range(0, len(weights), 2):
        z = activations[-1] @ weights[index] + weights[index + 1]
        activations.append(softmax(z, axis=1) if index == len(weights) - 2 else np.maximum(0, z))
    return activations


# %% tags=["check"] points=2
checks.compute_activations(compute_activations)

# %% [markdown]
# ## The loss and the backward pass
#
# The loss is lesson 6's log loss, averaged over the $n$ rows of the batch. With a softmax, the output layer's error is
# again the probabilities minus the one-hot labels $Y$. We divide it by $n$ once, here. ReLU's derivative is 1 where the
# unit is active, and 0 elsewhere.
#
# $$\delta_L = \frac{A_L - Y}{n} \qquad \delta_{l-1} = (\delta_l W_l^\top) \odot [A_{l-1} > 0]$$
#
# $$\nabla_{W_l} = A_{l-1}^\top \delta_l \qquad \nabla_{b_l} = \sum_i (\delta_l)_i$$
#
# **Task.** Write `compute_gradients`. It returns the loss, and a list of gradients in the order of `weights`. `labels`
# holds class indices.


# %% tags=["task"]
def compute_gradients(weights: list[np.ndarray], x: np.ndarray, labels: np.ndarray) -> tuple[float, list[np.ndarray]]:
    """Return the mean log loss, and its gradient for each array in `weights`."""
    *inputs, probabilities = compute_activations(weights, x)
    loss = -np.mean(np.log(probabilities[np.arange(len(x)), labels]))
    delta = (probabilities - np.eye(probabilities.shape[1])[labels]) / len(x)
    gradients: list[np.ndarray] = []
    for layer in reversed(range(len(inputs))):
        gradients = [inputs[layer].T @ delta, delta.sum(axis=0), *gradients]
        if layer > 0:
            delta = (delta @ weights[2 * layer].T) * (inputs[layer] > 0)
    return loss, gradients


# %% tags=["check"] points=4
checks.compute_gradients(compute_gradients)

# %% [markdown]
# ## Adam
#
# Adam keeps two exponential moving averages for each weight: $m$ of its gradients $g$, and $v$ of their squares. Both
# start at 0, so they are too small at first. *Bias correction* compensates for that in step $t$, which counts from 1.
#
# $$m \leftarrow 0.9\,m + 0.1\,g \qquad v \leftarrow 0.999\,v + 0.001\,g^2$$
#
# $$\hat m = \frac{m}{1 - 0.9^t} \qquad \hat v = \frac{v}{1 - 0.999^t} \qquad
# w \leftarrow w - \eta\,\frac{\hat m}{\sqrt{\hat v} + \epsilon}$$
#
# **Task.** Write `adam_step`, which returns the new `w`, `m` and `v`. Use $\epsilon = 10^{-12}$. Keras adds its epsilon
# before the bias correction, and so small a value makes that difference negligible.


# %% tags=["task"]
def adam_step(
    w: np.ndarray, g: np.ndarray, m: np.ndarray, v: np.ndarray, t: int, rate: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the updated weights `w` and averages `m` and `v`, for the gradients `g` of step `t`."""
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
    m_hat, v_hat = m / (1 - 0.9**t), v / (1 - 0.999**t)
    return w - rate * m_hat / (np.sqrt(v_hat) + 1e-12), m, v


# %% tags=["check"] points=2
checks.adam_step(adam_step)

# %% [markdown]
# ## The training loop
#
# **Task.** Write `train_network`. `batches` is a list of arrays of row indices. For each batch, compute the gradients
# on its rows, and update every array of weights with Adam. Each array has its own `m` and `v`. Return a new list of the
# trained weights, and a list of each batch's loss.


# %% tags=["task"]
def train_network(
    weights: list[np.ndarray], x: np.ndarray, labels: np.ndarray, batches: list[np.ndarray], rate: float
) -> tuple[list[np.ndarray], list[float]]:
    """Take one step of Adam for each batch. Return the trained weights, and each batch's loss before its step."""
    weights, losses = list(weights), []
    m, v = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    for t, batch in enumerate(batches, start=1):
        loss, gradients = compute_gradients(weights, x[batch], labels[batch])
        losses.append(loss)
        for index, gradient in enumerate(gradients):
            weights[index], m[index], v[index] = adam_step(weights[index], gradient, m[index], v[index], t, rate)
    return weights, losses


# %% tags=["check"] points=4
checks.train_network(train_network)

# %% [markdown]
# ## Against Keras
#
# We give your loop and Keras the same initial weights and the same 20 batches. The network is the book's, with two
# hidden layers of 100 units. Each epoch shuffles the training set, and cuts it into batches of 50.
#
# **Predict.** Will the two sets of weights be exactly equal, nearly equal, or unrelated?

# %% [markdown] tags=["answer"]
# They will be nearly equal. The algorithm is the same, but Keras rounds to 32 bits and NumPy to 64.

# %%
rng, initial_weights = np.random.default_rng(0), []
for input_count, unit_count in pairwise([784, 100, 100, 10]):
    limit = np.sqrt(6 / (input_count + unit_count))  # Glorot initialisation, as in lesson 8
    initial_weights += [rng.uniform(-limit, limit, (input_count, unit_count)), np.zeros(unit_count)]
batches = [batch for _ in range(8) for batch in rng.permutation(7500).reshape(-1, 50)]
RATE = 0.002

hidden_layers = [keras.layers.Dense(100, activation="relu") for _ in range(2)]
model = keras.Sequential([keras.Input((784,)), *hidden_layers, keras.layers.Dense(10, activation="softmax")])
model.compile(optimizer=keras.optimizers.Adam(RATE, epsilon=1e-12), loss="sparse_categorical_crossentropy")
model.set_weights(initial_weights)
indices = np.concatenate(batches[:20])
model.fit(x_train[indices], y_train[indices], batch_size=50, shuffle=False, verbose=0)

weights, losses = train_network(initial_weights, x_train, y_train, batches[:20], RATE)
numpy_vector = np.concatenate(weights, axis=None)
change = np.abs(numpy_vector - np.concatenate(initial_weights, axis=None)).mean()
differences = np.abs(numpy_vector - np.concatenate(model.get_weights(), axis=None))
print(f"Training moved the {len(numpy_vector):,} parameters by {change:.0e} on average.")
print(f"Yours differ from Keras's by {differences.mean():.0e} on average, and by {differences.max():.0e} at most.")

# %% [markdown]
# The mean difference is thousands of times smaller than the change, so your loop computes what Keras computes.
#
# ## Reading digits
#
# Now your code trains for 8 epochs, without Keras. The last two have a tenth of the learning rate, which reduces the
# noise in the final weights. Such a plan is a *learning rate schedule*.

# %%
weights, first_losses = train_network(initial_weights, x_train, y_train, batches[:900], RATE)
weights, last_losses = train_network(weights, x_train, y_train, batches[900:], RATE / 10)
losses = [*first_losses, *last_losses]

sets = {"Training": (x_train, y_train), "Validation": (x_validation, y_validation), "Test": (x_test, y_test)}
accuracy = {}
for name, (rows, labels) in sets.items():
    accuracy[name] = np.mean(compute_activations(weights, rows)[-1].argmax(axis=1) == labels)
    print(f"{name} accuracy: {accuracy[name]:.1%}")

plt.semilogy(range(1, len(losses) + 1), losses, color="#56B4E9", linewidth=0.5, label="Each batch")
plt.semilogy(range(75, 1200, 150), np.reshape(losses, (8, 150)).mean(axis=1), "o-", color="black", label="Epoch's mean")
plt.xlabel("Steps")
plt.ylabel("Training log loss (nats)")
plt.legend()
plt.show()

# %% [markdown]
# Your network reads over 94 % of the test digits correctly, as the book's does. Its training accuracy is several
# percentage points higher, which is the subject of the next lesson.
#
# ## Questions
#
# **Question 1.** Why does the loss jump up and down from one batch to the next?

# %% [markdown] tags=["answer"] points=1
# Each loss is measured on 50 different images, and a few difficult ones dominate it. The gradient is a noisy estimate
# for the same reason, which is why the method is called *stochastic gradient descent*.

# %% [markdown]
# **Question 2.** How large is Adam's first update of a weight? What would it be without bias correction?

# %% [markdown] tags=["answer"] points=1
# In the first step $\hat m = g$ and $\hat v = g^2$, so every weight with a nonzero gradient moves by the learning rate.
# Without the correction it would move $0.1 / \sqrt{0.001}$ times as far, which is about 3.2.

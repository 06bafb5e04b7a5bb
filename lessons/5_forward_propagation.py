# %% [markdown]
# # 5. Forward propagation
#
# *Forward propagation*, or the *forward pass*, computes a network's outputs layer by layer. This lesson is the second
# half of exercise 3 of Andrew Ng's course. You will:
#
# - write the forward pass of a trained network in NumPy;
# - load the same weights into Keras and PyTorch;
# - show why a network needs an activation function between its layers.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

from importlib.util import find_spec
from pathlib import Path

import keras
import matplotlib.pyplot as plt
import numpy as np
from scipy.io import loadmat
from scipy.special import expit as sigmoid
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

import denselab
from denselab import checks
from denselab.course.diagrams import draw_network
from denselab.datasets.ex3 import open_data_file

data = loadmat(open_data_file())
X, y = data["X"], data["y"][:, 0]  # as in the course, the labels run from 1 to 10, and 10 means the digit 0
X_train, X_validation, y_train, y_validation = train_test_split(X, y, test_size=0.2, random_state=0)  # as in lesson 4

# %% [markdown]
# The network has an input layer, a hidden layer and an output layer. Ng adds a *bias unit* to the first two, whose
# value is always 1, so that its weights are the next layer's biases. The diagram shows only some of the units.

# %%
draw_network(plt.gca(), {"400 pixels": 7, "25 sigmoid units": 5, "10 sigmoid units": 3}, has_bias_units=True)
plt.show()

# %% [markdown]
# ## The weights
#
# The course provides trained weights as two matrices, `Theta1` and `Theta2`. Each has a row for each unit, with the
# bias first. We may not distribute them, so we train a network of the same shape. If you have `ex3weights.mat`, put it
# in the working directory to use Ng's weights.


# %%
def train_model(activation: str | None) -> keras.Model:
    keras.utils.set_random_seed(0)
    hidden_layer = keras.layers.Dense(25, activation=activation, name="hidden")
    model = keras.Sequential([keras.Input((400,)), hidden_layer, keras.layers.Dense(10, "sigmoid", name="output")])
    model.compile(optimizer=keras.optimizers.Adam(0.01), loss="binary_crossentropy")
    denselab.fit(model, X_train, keras.utils.to_categorical(y_train - 1), batch_size=100, epochs=20, verbose=0)
    return model


sigmoid_model = train_model("sigmoid")
if Path("ex3weights.mat").exists():
    Theta1, Theta2 = (loadmat("ex3weights.mat")[name] for name in ("Theta1", "Theta2"))
else:
    Theta1, Theta2 = (np.column_stack([layer.bias, np.transpose(layer.kernel)]) for layer in sigmoid_model.layers)
print(Theta1.shape, Theta2.shape)

# %% [markdown]
# ## In NumPy
#
# Each layer prepends a 1 to its inputs, multiplies by its weights, and applies the sigmoid. The results $a$ are the
# layer's *activations*. The blog's formulas set the bias unit to 0, which would remove the biases; its code has 1.
#
# $$a^{(1)} = (1, x) \qquad a^{(2)} = \big(1, \sigma(\Theta_1 a^{(1)})\big) \qquad h = \sigma(\Theta_2 a^{(2)})$$
#
# **Task.** Write `forward`, for all the rows of `X` at once. It returns $h$, with a row for each image.


# %% tags=["task"]
def forward(Theta1: np.ndarray, Theta2: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the output layer's activations, with a row for each row of X."""
    ones = np.ones(len(X))
    hidden = sigmoid(np.column_stack([ones, X]) @ Theta1.T)
    return sigmoid(np.column_stack([ones, hidden]) @ Theta2.T)


# %% tags=["check"] points=3
checks.forward(forward)

# %%
outputs = forward(Theta1, Theta2, X)
y_pred = outputs.argmax(axis=1) + 1
print(classification_report(y, y_pred, digits=4))

# %% [markdown]
# This report covers all 5,000 images, as the blog's does, so it includes the images that the weights were trained on.
# Ng's weights score 97.52 % here, which is a *training accuracy*. On MNIST's test images they score 93.39 %. The blog
# sets its 97.52 % beside logistic regression's validation accuracy, which overstates the network's advantage.
#
# ## In Keras
#
# Keras stores each layer's biases separately, and its kernel has a column for each unit, not a row.

# %%
model = keras.models.clone_model(sigmoid_model)
model.set_weights([Theta1[:, 1:].T, Theta1[:, 0], Theta2[:, 1:].T, Theta2[:, 0]])
for layer in model.layers:
    print(f"{layer.name}: kernel {layer.kernel.shape}, bias {layer.bias.shape}")
max_difference = np.abs(model(X).numpy() - outputs).max()
print(f"Largest difference between Keras's outputs and yours: {max_difference:.0e}")

# %% [markdown]
# ## In PyTorch
#
# PyTorch is another widely used library. Its `nn.Linear` has a row of weights for each unit, so its shapes are the
# transposes of Keras's. The blog's PyTorch network has the right shapes, but no activation function. This cell runs
# both versions, and needs the optional PyTorch: `sh install.sh play,torch` installs it.
#
# **Predict.** With the same weights, how accurate is the network without its sigmoids?

# %% [markdown] tags=["answer"]
# It is less accurate, because the output layer was trained on activations between 0 and 1, and now gets unbounded
# sums. Ng's weights fall to 69.62 %.

# %%
if find_spec("torch") is None:
    print("PyTorch is not installed, so this cell is skipped.")
else:
    import torch
    from torch import nn

    hidden_layer, output_layer = nn.Linear(400, 25), nn.Linear(25, 10)
    for layer, Theta in [(hidden_layer, Theta1), (output_layer, Theta2)]:
        layer.load_state_dict({"weight": torch.tensor(Theta[:, 1:]), "bias": torch.tensor(Theta[:, 0])})
        print(f"weight {tuple(layer.weight.shape)}, bias {tuple(layer.bias.shape)}")
    networks = {
        "with sigmoids": nn.Sequential(hidden_layer, nn.Sigmoid(), output_layer, nn.Sigmoid()),
        "as in the blog": nn.Sequential(hidden_layer, output_layer),
    }
    torch_outputs = {}
    for name, network in networks.items():
        torch_outputs[name] = network(torch.tensor(X, dtype=torch.float32)).detach().numpy()
        print(f"Accuracy {name}: {np.mean(torch_outputs[name].argmax(axis=1) + 1 == y):.2%}")

# %% [markdown]
# ## Why the activation function matters
#
# Without an activation function between them, two layers equal one, because a product of matrices is a matrix:
#
# $$(x W_1 + b_1)\,W_2 + b_2 = x\,(W_1 W_2) + (b_1 W_2 + b_2)$$
#
# Such a network is a linear classifier, however it is trained. We train one on lesson 4's split, and merge its layers.

# %%
W1, b1, W2, b2 = train_model(activation=None).get_weights()
scores = {
    "two layers, no activation function": (X_validation @ W1 + b1) @ W2 + b2,
    "the same, merged into one layer": X_validation @ (W1 @ W2) + (b1 @ W2 + b2),
    "two layers with a sigmoid": sigmoid_model(X_validation).numpy(),
}
accuracy = {name: np.mean(values.argmax(axis=1) + 1 == y_validation) for name, values in scores.items()}
for name, value in accuracy.items():
    print(f"Validation accuracy of {name}: {value:.1%}")

# %% [markdown]
# The merged layer has the same accuracy as the two layers. That is about 90 %, like lesson 4's converged logistic
# regression. With a sigmoid between the layers, the network is one or two percentage points better.
#
# ## Questions
#
# **Question 1.** How many parameters do `Theta1` and `Theta2` hold? How many does the merged layer have?

# %% [markdown] tags=["answer"] points=1
# They hold 25 x 401 + 10 x 26 = 10,285. The merged layer has 10 x 401 = 4,010, as many as lesson 4's ten classifiers.

# %% [markdown]
# **Question 2.** Would removing only the output layer's sigmoid change any predicted digit?

# %% [markdown] tags=["answer"] points=1
# No. The sigmoid is increasing, so the unit with the largest weighted sum also has the largest activation.

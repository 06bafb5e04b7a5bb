# %% [markdown]
# # 6. Softmax and MNIST
#
# An image shows exactly one digit, so its ten probabilities should sum to 1. This lesson goes with the book's sections
# 10.3.2 and 10.3.3, its table 10-1, and its figures 10-37 and 10-38. You will:
#
# - write the softmax and the log loss;
# - compare a linear classifier with a network, by loss curves and confusion matrices;
# - use a test set for the final estimate.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit as sigmoid
from sklearn.metrics import ConfusionMatrixDisplay

import denselab
from denselab import checks
from denselab.course.diagrams import draw_network
from denselab.datasets.mnist import load_mnist

# %% [markdown]
# Like the book, we use 10,000 of MNIST's training images at their full size, 28 x 28 pixels: 7,500 for training and
# 2,500 for validation. Each pixel is an integer from 0 to 255, which we divide by 255.

# %%
digits, test = load_mnist().sample(frac=1, random_state=0), load_mnist("test")
x, y = digits.drop(columns="label").to_numpy() / 255, digits["label"].to_numpy()
x_train, y_train, x_validation, y_validation = x[:7500], y[:7500], x[7500:], y[7500:]
x_test, y_test = test.drop(columns="label").to_numpy() / 255, test["label"].to_numpy()

plt.figure(figsize=(4, 3), layout="constrained")
plt.colorbar(plt.imshow(x_train[0].reshape(28, 28), cmap="gray_r"), label="Pixel value / 255")
plt.gca().set(title=f"Label: {y_train[0]}", xlabel="Column (pixels)", ylabel="Row (pixels)")
plt.show()

# %% [markdown]
# ## The softmax
#
# The last layer gives each class $j$ a score, or *logit*, $z_j = w_j \cdot x + b_j$. The *softmax* turns the logits
# into probabilities that sum to 1. They define a *multinomial distribution* with one draw, which extends the Bernoulli
# distribution to more than two classes.
#
# $$p_j = \frac{e^{z_j}}{\sum_k e^{z_k}}$$
#
# **Task.** Write `softmax`, for each row of `logits`. $e^{1000}$ *overflows*: it is too large for a floating-point
# number. So first subtract each row's maximum, which does not change the probabilities.


# %% tags=["task"]
def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the class probabilities. `logits` has a row for each image, and a column for each class."""
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


# %% tags=["check"] points=2
checks.softmax(softmax)

# %%
logits = np.array([[-3.0, 0.5, -1.0, 4.0, -2.0]])
columns = {"logit": logits[0], "softmax": softmax(logits)[0], "sigmoid": sigmoid(logits[0])}
example = pd.DataFrame(columns, index=["apple", "bear", "sweet", "dog", "egg"])
print(example.round(3), example[["softmax", "sigmoid"]].sum().round(3).to_string(), sep="\n\nSums:\n")
print(f"\nSoftmax of (2, 0): {softmax(np.array([[2.0, 0.0]]))[0, 0]:.4f}. Sigmoid of 2: {sigmoid(2):.4f}.")

figure, panels = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
draw_network(panels[0], {"inputs": 3, "hidden layer": 4, "logits": 5}, output_function="sigmoid")
draw_network(panels[1], {"inputs": 3, "hidden layer": 4, "logits": 5}, output_function="softmax")
panels[0].set_title("One-vs-all")
panels[1].set_title("Softmax")
plt.show()

# %% [markdown]
# Only the grey lines are weights: the softmax has nothing to train. Each sigmoid depends on one logit, so the sigmoids
# need not sum to 1. With two classes and the logits $(z, 0)$, the softmax gives $\sigma(z)$, so it is a generalisation
# of logistic regression.
#
# ## The loss function
#
# The *log loss*, or cross-entropy, is the mean of $-\ln p$, where $p$ is the predicted probability of the true class.
#
# **Task.** Write `log_loss`. `labels` holds a class index for each row of `probabilities`.


# %% tags=["task"]
def log_loss(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean cross-entropy. `probabilities` has a row for each label, and a column for each class."""
    return float(-np.mean(np.log(probabilities[np.arange(len(labels)), labels])))


# %% tags=["check"] points=2
checks.log_loss(log_loss)

# %% [markdown]
# ## A linear classifier, and a network
#
# Both models output logits, and train for ten periods of 100 steps, with a batch size of 30. The Crash Course calls its
# linear model one-vs-all, but it is a softmax model, like ours. The network has two hidden layers of 100 units.
#
# **Predict.** What is the log loss of a model that gives every digit the same probability?

# %% [markdown] tags=["answer"]
# It is $-\ln 0.1$, or about 2.3. Both curves start there.


# %%
def build_model(hidden_sizes: list[int], learning_rate: float) -> keras.Model:
    hidden_layers = [keras.layers.Dense(unit_count, activation="relu") for unit_count in hidden_sizes]
    output_layer = keras.layers.Dense(10, kernel_initializer="glorot_uniform" if hidden_sizes else "zeros")
    model = keras.Sequential([keras.Input((784,)), *hidden_layers, output_layer])
    model.compile(
        optimizer=keras.optimizers.Adagrad(learning_rate, global_clipnorm=5.0),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum"),
    )
    return model


def predict_probabilities(model: keras.Model, x: np.ndarray) -> np.ndarray:
    return softmax(model(x).numpy().astype(float))


def measure_losses(model: keras.Model) -> list[float]:
    sets = (x_train, y_train), (x_validation, y_validation)
    return [log_loss(predict_probabilities(model, rows), labels) for rows, labels in sets]


keras.utils.set_random_seed(0)
models = {"Linear": build_model([], 0.03), "Network": build_model([100, 100], 0.05)}
curves = {}
for (name, model), colour in zip(models.items(), ["#D55E00", "#0072B2"], strict=True):
    losses = [measure_losses(model)]
    for indices in np.tile(np.arange(7500), 4).reshape(10, -1):  # four epochs, in ten periods
        denselab.fit(model, x_train[indices], y_train[indices], batch_size=30, verbose=0)
        losses.append(measure_losses(model))
    curves[name] = np.array(losses)
    plt.plot(range(0, 1001, 100), curves[name][:, 0], "--", color=colour, label=f"{name}, training")
    plt.plot(range(0, 1001, 100), curves[name][:, 1], color=colour, label=f"{name}, validation")
plt.xlabel("Steps")
plt.ylabel("Log loss (nats)")
plt.legend()
plt.show()

# %% [markdown]
# The network ends with the lower loss. The Crash Course prints a much larger "LogLoss", because it computes it from the
# predicted classes, not from the probabilities. Its number is just 34.5 times the error rate.
#
# In a *confusion matrix*, each row is a true class and each column a predicted class, so the errors lie off the
# diagonal.

# %%
accuracy = {}
figure, panels = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
for axes, (name, model) in zip(panels, models.items(), strict=True):
    y_pred = predict_probabilities(model, x_validation).argmax(axis=1)
    accuracy[name] = np.mean(y_pred == y_validation)
    ConfusionMatrixDisplay.from_predictions(y_validation, y_pred, ax=axes, cmap="Blues", colorbar=False)
    axes.set_title(f"{name}: validation accuracy {accuracy[name]:.1%}")
plt.show()

# %% [markdown]
# ## The test set
#
# We use the validation set to choose between models, so the chosen model's validation score tends to be optimistic. The
# *test set* is used for no choice, and gives the final estimate. We choose the network, and test it once.

# %%
test_accuracy = np.mean(predict_probabilities(models["Network"], x_test).argmax(axis=1) == y_test)
print(f"Test accuracy of the network: {test_accuracy:.1%}")

# %% [markdown]
# ## Questions
#
# **Question 1.** Which pairs of digits does the linear classifier confuse most? Why might hidden layers help?

# %% [markdown] tags=["answer"] points=1
# It most often confuses 5 with 3 and with 8, and 9 with 4 and with 7, which share most of their pixels. A linear model
# weights each pixel independently of the others. Hidden units can respond to combinations of strokes.

# %% [markdown]
# **Question 2.** Can two models have the same accuracy, but different log losses?

# %% [markdown] tags=["answer"] points=1
# Yes. Accuracy depends only on which probability is largest. The log loss also measures confidence: one error that
# gives the true class a probability of 0.001 costs as much as ten answers that give it 0.5.

# %% [markdown]
# # 10. Overfitting
#
# A model *generalises* if it does well on data that it was not trained on. It is overfitting when more training makes
# it better on the training set, but worse on new data. *Regularisation* is any method that counters this. You will:
#
# - produce overfitting, and recognise its loss curve;
# - write three remedies: the L2 penalty, dropout and early stopping;
# - build a Keras model that uses them.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import softmax

import denselab
from denselab import checks
from denselab.datasets.mnist import load_mnist

# %% [markdown]
# Overfitting is strongest when the data are few and noisy. We therefore train on only 500 digits, and replace about a
# fifth of their labels by random ones. The 1,000 validation digits keep their true labels.

# %%
digits = load_mnist().sample(1500, random_state=0)
x, y = np.ascontiguousarray(digits.drop(columns="label")) / 255, digits["label"].to_numpy()
rng = np.random.default_rng(0)
x_train, y_train = x[:500], np.where(rng.random(500) < 0.2, rng.integers(10, size=500), y[:500])
x_validation, y_validation = x[500:], y[500:]
print(f"Wrong training labels: {np.mean(y_train != y[:500]):.0%}")

# %% [markdown]
# ## The L2 penalty
#
# Fitting a wrong label takes large weights on that image's particular pixels. The L2 penalty makes them costly. We add
# it to the loss for each kernel $W$, in Keras's form, where the strength $\alpha$ stands for Ng's $\lambda / 2m$. Its
# gradient shrinks every weight in every step, which is called *weight decay*.
#
# $$P = \alpha \sum_{i,j} W_{ij}^2$$
#
# **Task.** Write `compute_l2_penalty`. It returns the penalty, and its gradient with respect to the kernel.


# %% tags=["task"]
def compute_l2_penalty(kernel: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
    """Return the penalty, and its gradient, which has the shape of `kernel`."""
    return strength * np.sum(kernel**2), 2 * strength * kernel


# %% tags=["check"] points=1
checks.compute_l2_penalty(compute_l2_penalty)

# %% [markdown]
# ## Dropout
#
# In each training step, *dropout* sets each hidden activation to 0 with the probability `rate`, so the network cannot
# rely on any one unit. It divides the other activations by `1 - rate`, which keeps their expected value. Predictions
# use every unit, without dropout.
#
# **Task.** Write `apply_dropout`. Draw a random number for every element, from the generator `rng`.


# %% tags=["task"]
def apply_dropout(activations: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Return a new array, in which each activation is either 0 or divided by 1 - rate."""
    return activations * (rng.random(activations.shape) >= rate) / (1 - rate)


# %% tags=["check"] points=2
checks.apply_dropout(apply_dropout)

# %% [markdown]
# ## Early stopping
#
# *Early stopping* measures the validation loss after each epoch. It stops after `patience` consecutive epochs without a
# new minimum, and restores the weights of the best epoch so far.
#
# **Task.** Write `find_best_epoch`. Given every epoch's validation loss, it returns the index of the epoch that early
# stopping would restore. For the losses 5, 3, 4, 4, 2, that is 1 with a `patience` of 2, and 4 with a `patience` of 3.


# %% tags=["task"]
def find_best_epoch(losses: np.ndarray, patience: int) -> int:
    """Return the index of the lowest loss that training sees before it stops."""
    best_epoch = 0
    for epoch, loss in enumerate(losses):
        if loss < losses[best_epoch]:
            best_epoch = epoch
        elif epoch - best_epoch >= patience:
            break
    return best_epoch


# %% tags=["check"] points=2
checks.find_best_epoch(find_best_epoch)

# %% [markdown]
# ## What each remedy does
#
# This loop trains one hidden layer of 64 units by gradient descent, with your penalty and your dropout. To keep it
# short, the layers have no biases. The curves show the log loss without the penalty.
#
# **Predict.** Sketch the training loss and the validation loss over 150 epochs without any remedy.

# %% [markdown] tags=["answer"]
# The training loss falls towards 0. The validation loss is U-shaped: it falls while the network learns the digits, and
# rises while it fits the wrong labels.


# %%
def train_network(strength: float, rate: float) -> pd.DataFrame:
    rng, history = np.random.default_rng(0), []
    W1, W2 = rng.normal(0, 0.05, (784, 64)), rng.normal(0, 0.15, (64, 10))
    for _ in range(150):
        for batch in rng.permutation(500).reshape(-1, 50):
            hidden = apply_dropout(np.maximum(0, x_train[batch] @ W1), rate, rng)
            delta2 = (softmax(hidden @ W2, axis=1) - np.eye(10)[y_train[batch]]) / 50
            delta1 = delta2 @ W2.T * (hidden > 0) / (1 - rate)  # a dropped unit gets no gradient
            W1 = W1 - 0.1 * (x_train[batch].T @ delta1 + compute_l2_penalty(W1, strength)[1])
            W2 = W2 - 0.1 * (hidden.T @ delta2 + compute_l2_penalty(W2, strength)[1])
        metrics = {}
        for name, rows, labels in [("training", x_train, y_train), ("validation", x_validation, y_validation)]:
            probabilities = softmax(np.maximum(0, rows @ W1) @ W2, axis=1)
            metrics[f"{name} loss"] = -np.log(probabilities[np.arange(len(labels)), labels]).mean()
            metrics[f"{name} accuracy"] = np.mean(probabilities.argmax(axis=1) == labels)
        history.append(metrics)
    return pd.DataFrame(history, index=range(1, 151))


histories = {"No remedy": train_network(0.0, 0.0), "L2": train_network(0.01, 0.0), "Dropout": train_network(0.0, 0.5)}
best_epoch = 1 + find_best_epoch(histories["No remedy"]["validation loss"].to_numpy(), 10)

figure, panels = plt.subplots(1, 3, figsize=(12, 4), sharey=True, layout="constrained")
for axes, (name, history) in zip(panels, histories.items(), strict=True):
    axes.plot(history["training loss"], "--", color="#0072B2", label="Training")
    axes.plot(history["validation loss"], color="#D55E00", label="Validation")
    axes.set(title=name, xlabel="Epochs", ylim=(0, 1.6))
    axes.grid(axis="y")
panels[0].axvline(best_epoch, color="black", linestyle=":", label="Early stopping")
panels[0].set_ylabel("Log loss (nats)")
panels[0].legend()
plt.show()

results = pd.DataFrame({name: history.loc[150] for name, history in histories.items()})
results[f"Early stopping (epoch {best_epoch})"] = histories["No remedy"].loc[best_epoch]
print(results.round(2).to_string())

# %% [markdown]
# Without a remedy, the network fits every training label, and its validation loss rises after about 20 epochs. All
# three remedies end with a lower validation loss and a higher validation accuracy, in different ways:
#
# - L2 keeps the training loss from reaching 0, and the validation loss stays flat.
# - Dropout gives the lowest minimum. It delays the rise, but does not prevent it.
# - Early stopping leaves the curve unchanged, and stops near its minimum.
#
# ## In Keras
#
# **Task.** Write `build_regularised_model`. It returns a compiled model with 784 inputs, a hidden ReLU layer, a
# `keras.layers.Dropout(rate)` layer, and 10 softmax outputs. Give each dense layer
# `kernel_regularizer=keras.regularizers.L2(strength)`. The loss is `"sparse_categorical_crossentropy"`. The number of
# hidden units and the optimiser are your choice.


# %% tags=["task"]
def build_regularised_model(strength: float, rate: float) -> keras.Model:
    """Return a new compiled classifier, with an L2 penalty of `strength` and dropout at `rate`."""
    penalty = keras.regularizers.L2(strength)
    model = keras.Sequential(
        [
            keras.Input((784,)),
            keras.layers.Dense(64, activation="relu", kernel_regularizer=penalty),
            keras.layers.Dropout(rate),
            keras.layers.Dense(10, activation="softmax", kernel_regularizer=penalty),
        ]
    )
    model.compile(optimizer=keras.optimizers.SGD(0.1), loss="sparse_categorical_crossentropy")
    return model


# %% tags=["check"] points=3
checks.build_regularised_model(build_regularised_model)

# %%
keras.utils.set_random_seed(0)
model = build_regularised_model(0.01, 0.5)
early_stopping = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
denselab.fit(
    model,
    x_train,
    y_train,
    50,
    150,
    verbose=0,
    callbacks=[early_stopping],
    validation_data=(x_validation, y_validation),
)
keras_accuracy = np.mean(model(x_validation).numpy().argmax(axis=1) == y_validation)
print(f"All three remedies: validation accuracy {keras_accuracy:.2f}, at epoch {early_stopping.best_epoch + 1}")

# %% [markdown]
# To watch a network overfit, run `denselab play`, and open the
# [overfitting preset](http://localhost:8765/?preset=overfitting).
#
# ## Questions
#
# **Question 1.** Why is a training accuracy of 100 % bad news on this training set?

# %% [markdown] tags=["answer"] points=1
# Almost a fifth of its labels are wrong. A model that read every digit correctly would disagree with those, so a
# perfect score means that the network has memorised them.

# %% [markdown]
# **Question 2.** Is the validation loss at the best epoch a fair estimate of the loss on new data?

# %% [markdown] tags=["answer"] points=1
# It is slightly optimistic, because that same validation set chose the epoch. A fair estimate needs a test set.

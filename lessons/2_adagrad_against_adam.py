# %% [markdown]
# # 2. AdaGrad against Adam
#
# Gradient descent updates every weight with the same learning rate. AdaGrad and Adam are *adaptive optimisers*: they
# scale it separately for each weight. This lesson goes with the book's figures 10-27 to 10-31. You will:
#
# - write AdaGrad, and train a model with it;
# - read a loss curve;
# - test whether one optimiser beats another, with `denselab.compare`.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

import denselab
from denselab import checks
from denselab.datasets.housing import load_housing

districts = load_housing()
districts = districts.iloc[np.random.default_rng(4).permutation(len(districts))]
districts["rooms_per_person"] = districts["total_rooms"] / districts["population"]
y = districts.pop("median_house_value").to_numpy() / 1000  # in thousands of dollars

minimum, maximum = districts[:12_000].min(), districts[:12_000].max()  # linear scaling, as in lesson 1
x = (2 * (districts - minimum) / (maximum - minimum) - 1).to_numpy()
x_train, y_train, x_validation, y_validation = x[:12_000], y[:12_000], x[12_000:17_000], y[12_000:17_000]

# %% [markdown]
# ## AdaGrad
#
# AdaGrad keeps a running sum $s$ of each weight's squared gradients $g$, and divides the update by its square root. A
# weight that has had large gradients therefore gets a smaller effective learning rate. The learning rate is $\eta$, and
# $\epsilon = 10^{-7}$ prevents a division by 0.
#
# $$s \leftarrow s + g^2 \qquad w \leftarrow w - \eta\,\frac{g}{\sqrt{s + \epsilon}}$$
#
# **Task.** Write `adagrad_step`. It returns the new `w` and the new `s`, and does not modify its arguments.


# %% tags=["task"]
def adagrad_step(w: np.ndarray, g: np.ndarray, s: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the updated weights `w` and sums `s`, for the gradients `g` and the learning rate `rate`."""
    s = s + g**2
    return w - rate * g / np.sqrt(s + 1e-7), s


# %% tags=["check"] points=2
checks.adagrad_step(adagrad_step, require_epsilon=True)

# %% [markdown]
# We use your function to fit a linear model, beside Keras's AdaGrad. The gradient of the mean squared error is
# $\frac{2}{n} X^\top (Xw - y)$. Least squares gives the best linear model exactly, and is our baseline.

# %%
features = np.column_stack([np.ones(len(x_train)), x_train])  # the weight of the column of ones is the bias
w, s = np.zeros(10), np.full(10, 0.1)  # Keras starts the sums at 0.1
keras_w, keras_adagrad = keras.Variable(w), keras.optimizers.Adagrad(100.0)
for _ in range(200):
    g = 2 * features.T @ (features @ w - y_train) / len(features)
    w, s = adagrad_step(w, g, s, 100.0)
    keras_adagrad.apply([keras.ops.convert_to_tensor(g, "float32")], [keras_w])

adagrad_rmse = root_mean_squared_error(y_validation, w[0] + x_validation @ w[1:])
baseline_rmse = root_mean_squared_error(y_validation, LinearRegression().fit(x_train, y_train).predict(x_validation))
max_difference = np.abs(w - keras_w.numpy()).max()
print(f"Validation RMSE: {adagrad_rmse:.1f} after 200 steps of your AdaGrad, {baseline_rmse:.1f} by least squares")
print(f"Largest difference from Keras's weights: {max_difference:.0e}")

# %% [markdown]
# Your weights match Keras's to within rounding, and after 200 steps their RMSE is about 5 above that of least squares.
#
# ## Adam
#
# AdaGrad's sum only grows, so its effective learning rate only decreases. Adam keeps *exponential moving averages*
# instead, in which old gradients count less: one of the squared gradients, and one of the gradients themselves, which
# gives it *momentum*. You will write Adam in lesson 9.
#
# ## Loss curves
#
# Like the book, we train lesson 1's network in ten *periods* of 50 steps, and measure its error after each. A plot of
# the error against the step is a *loss curve*.


# %%
def build_model(optimiser: keras.Optimizer) -> keras.Model:
    hidden_layers = [keras.layers.Dense(10, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((9,)), *hidden_layers, keras.layers.Dense(1)])
    model.compile(optimizer=optimiser, loss=keras.losses.MeanSquaredError(reduction="sum"))
    return model


def build_adagrad_model() -> keras.Model:
    return build_model(keras.optimizers.Adagrad(0.5, global_clipnorm=5.0))


def build_adam_model() -> keras.Model:
    return build_model(keras.optimizers.Adam(0.009, epsilon=1e-8, global_clipnorm=5.0))


BUILDERS = {"Adam": build_adam_model, "AdaGrad": build_adagrad_model}
COLOURS = {"Adam": "#009E73", "AdaGrad": "#CC79A7"}

models, curves = {}, {}
for name, build in BUILDERS.items():
    keras.utils.set_random_seed(0)  # both optimisers start from the same weights
    model, rng, errors = build(), np.random.default_rng(0), []
    for _ in range(10):
        indices = rng.choice(len(x_train), size=50 * 100, replace=False)
        denselab.fit(model, x_train[indices], y_train[indices], batch_size=100, verbose=0)
        sets = (x_train, y_train), (x_validation, y_validation)
        errors.append([root_mean_squared_error(targets, model(rows).numpy()) for rows, targets in sets])
    models[name], curves[name] = model, np.array(errors)
    plt.plot(range(50, 501, 50), curves[name][:, 0], "--", color=COLOURS[name], label=f"{name}, training")
    plt.plot(range(50, 501, 50), curves[name][:, 1], color=COLOURS[name], label=f"{name}, validation")
plt.axhline(baseline_rmse, color="black", linestyle=":", label="Linear regression, validation")
plt.xlabel("Steps")
plt.ylabel("RMSE (thousand dollars)")
plt.legend()
plt.show()

# %% [markdown]
# AdaGrad's error falls sooner, and both end near linear regression's. The training and validation curves stay close
# together, so neither network is *overfitting*, which means fitting noise in the training set.
#
# ## Is the difference real?
#
# One run is weak evidence, because its result depends on the seed. `denselab.compare` trains each model with ten seeds.
# The runs are *paired*: for each seed, the models get the same initial weights and the same batches. It reports the
# median difference with a 95 % *confidence interval*, the range of true differences that is compatible with the runs.
#
# A claim that one model is better is *supported* if the whole interval is on its side of 0, and *contradicted* if the
# whole interval is on the other side. Otherwise it is *inconclusive*, which does not mean that the models are equal.
#
# **Predict.** Will AdaGrad beat Adam? Will either beat the linear baseline?

# %% [markdown] tags=["answer"]
# The curves suggest that AdaGrad is slightly ahead of Adam, and that neither beats the baseline.

# %%
comparison = denselab.compare(
    BUILDERS,  # a function for each model, since each seed needs a new one
    x_train,
    y_train,
    validation_data=(x_validation, y_validation),
    seeds=10,
    batch_size=100,
    epochs=4,  # 480 steps; the book takes 500
)
print(comparison)
comparison.plot().set_ylabel("RMSE (thousand dollars)")
plt.show()

# %% [markdown]
# AdaGrad's RMSE is about 0.7 lower than Adam's. The interval's lower end is so close to 0 that rounding on another
# computer could change that verdict. Neither network beats linear regression, and Adam's is clearly worse. The interval
# accounts for the seeds only: it says nothing about other data or other hyperparameters.
#
# ## Beating the baseline
#
# The book stops after 500 steps. We continue the two runs from the first figure for 40 epochs, which is 4,800 steps.

# %%
final_rmse = {}
for name, model in models.items():
    denselab.fit(model, x_train, y_train, batch_size=100, epochs=40, verbose=0)
    final_rmse[name] = root_mean_squared_error(y_validation, model(x_validation).numpy())
    print(f"{name}: validation RMSE {final_rmse[name]:.1f}, against {baseline_rmse:.1f} for linear regression")

# %% [markdown]
# Both now beat linear regression: the book's networks had not finished training. Run `denselab play` to watch
# [the two optimisers](http://localhost:8765/?preset=adagrad-vs-adam), and
# [a learning rate that is too high](http://localhost:8765/?preset=high-learning-rate).
#
# ## Questions
#
# **Question 1.** Does the comparison show that AdaGrad is the better optimiser? What would a fair test need?

# %% [markdown] tags=["answer"] points=1
# No. It compares one learning rate for each, on one data set, after 480 steps. A fair test first *tunes* each
# optimiser's learning rate: it tries several values, and keeps the one with the lowest validation error.

# %% [markdown]
# **Question 2.** A weight has the same gradient in every step, and its sum starts at 0. How large is AdaGrad's update
# in step $t$?

# %% [markdown] tags=["answer"] points=1
# The sum is $t g^2$, so the update has the size $\eta / \sqrt{t}$. It shrinks over time, and does not depend on the
# size of the gradient.

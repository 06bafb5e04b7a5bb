# %% [markdown]
# # 1. Normalisers
#
# A model's input columns are its *features*, and the column that it predicts is its *target*. A *normaliser* transforms
# a column to a standard scale. This lesson goes with the book's figures 10-33 and 10-34. You will:
#
# - write linear scaling, log scaling, z-scores and a normaliser of your own;
# - normalise the target, and restore the predictions to its units;
# - measure what each choice does to a network, beside linear regression.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

from collections.abc import Callable

import keras
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

import denselab
from denselab import checks
from denselab.datasets.housing import load_housing

# %% [markdown]
# Each row is a Californian district in the 1990 census, and the target is its median house value. We shuffle the rows
# and split them. The weights are fitted to the *training set*, of 12,000 rows. The *validation set*, of 5,000 other
# rows, measures the error on unseen data. The features' scales differ by a factor of thousands.

# %%
districts = load_housing()
districts = districts.iloc[np.random.default_rng(4).permutation(len(districts))]
districts["rooms_per_person"] = districts["total_rooms"] / districts["population"]
prices = districts.pop("median_house_value").to_numpy() / 1000  # in thousands of dollars

train, validation = districts[:12_000], districts[12_000:17_000]
y_train, y_validation = prices[:12_000], prices[12_000:17_000]
print(train.describe().T[["min", "50%", "max"]].round(1))

# %% [markdown]
# ## Linear scaling
#
# *Linear scaling* maps a feature's minimum in the training set to -1, and its maximum to 1:
#
# $$x' = 2\,\frac{x - \min}{\max - \min} - 1$$
#
# The statistics must come from the training set alone. Otherwise the validation set influences the model that it
# evaluates, which is called *data leakage*. Google's Crash Course notebooks, which the book follows, make that mistake.
#
# **Task.** Write `linear_scale`. It scales each column of `rows` by its range in `train`, and modifies neither.


# %% tags=["task"]
def linear_scale(rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Scale each column of `rows` by its minimum and maximum in `train`."""
    return 2 * (rows - train.min()) / (train.max() - train.min()) - 1


# %% tags=["check"] points=1
checks.linear_scale(linear_scale)


# %%
def plot_histograms(values: pd.DataFrame, label: str) -> None:
    pd.DataFrame(np.asarray(values), columns=train.columns).hist(bins=26, figsize=(9, 6), grid=False, color="#0072B2")
    plt.gcf().supxlabel(label)
    plt.gcf().supylabel("Districts")
    plt.tight_layout()
    plt.show()


plot_histograms(linear_scale(train, train), "Value after linear scaling")

# %% [markdown]
# Linear scaling does not change the shape of a distribution. An *outlier* is a value far from most of the others. Five
# features have large outliers, which set their maximum, so that most of their values are close to -1.
#
# ## Log scaling and clipping
#
# *Log scaling*, $\ln(1 + x)$, compresses the long tail of a skewed distribution. *Clipping* replaces every value above
# a limit by that limit. The book's *mixed normalisation* takes the logarithm of three features, clips three, and scales
# all but the logarithms linearly.
#
# **Task.** Write `log_scale`.


# %% tags=["task"]
def log_scale(rows: pd.DataFrame) -> pd.DataFrame:
    """Return ln(1 + x) for each value x."""
    return np.log1p(rows)


# %% tags=["check"] points=1
checks.log_scale(log_scale)


# %%
def apply_mixed_scaling(rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    limits = pd.Series({"population": 5000, "total_rooms": 10_000, "rooms_per_person": 5}).reindex(train.columns)
    clipped = linear_scale(rows.clip(upper=limits, axis=1), train.clip(upper=limits, axis=1))
    scaled = pd.DataFrame(np.array(clipped), columns=train.columns)
    skewed_columns = ["households", "median_income", "total_bedrooms"]
    scaled[skewed_columns] = np.asarray(log_scale(rows[skewed_columns]))
    return scaled


plot_histograms(apply_mixed_scaling(train, train), "Value after mixed normalisation")

# %% [markdown]
# The three logarithms are roughly bell-shaped, and the clipped features now spread over their whole range.
#
# ## z-scores
#
# A value's *z-score* is its distance from the mean $\mu$, in standard deviations $s$. One outlier changes those two
# statistics much less than it changes the maximum.
#
# $$z = \frac{x - \mu}{s} \qquad x = z\,s + \mu$$
#
# **Task.** Write `standardise_columns`, which returns the z-scores of `rows` by each column's statistics in `train`.


# %% tags=["task"]
def standardise_columns(rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Return the z-scores of `rows`, by each column's mean and standard deviation in `train`."""
    return (rows - train.mean()) / train.std()


# %% tags=["check"] points=1
checks.standardise_columns(standardise_columns)

# %% [markdown]
# The target can be normalised too. The network then predicts z-scores, which must be restored to the target's units
# before its error can be compared with another model's.
#
# **Task.** Write `restore_target`, which inverts the z-score by the statistics of `y_train`.


# %% tags=["task"]
def restore_target(z_scores: np.ndarray, y_train: np.ndarray) -> np.ndarray:
    """Map the predicted `z_scores` to the units of `y_train`."""
    return z_scores * y_train.std() + y_train.mean()


# %% tags=["check"] points=1
checks.restore_target(restore_target)

# %% [markdown]
# **Task.** Write a normaliser of your own, `apply_custom_scaling`. Any formula passes if it takes its statistics from
# `train`, accepts negative values, and gives values of about 1. You could clip the z-scores, or use the median and the
# quartiles, or apply a *threshold*, which gives 1 above some value and 0 elsewhere.


# %% tags=["task"]
def apply_custom_scaling(rows: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Scale each column of `rows` by a formula of your choice, with statistics from `train`."""
    return np.arcsinh((rows - train.median()) / (train.quantile(0.75) - train.quantile(0.25)))


# %% tags=["check"] points=1
checks.apply_custom_scaling(apply_custom_scaling)

# %% [markdown]
# ## The book's three networks
#
# The network has two hidden layers of ten ReLU units. As in the book, its loss is the squared error, summed over the
# batch, and *gradient clipping* limits the norm of the gradient to 5. `denselab.fit` gives the same result as Keras's
# `model.fit`, in much less time.
#
# We report the *root mean squared error*, or RMSE, in thousands of dollars. A *baseline* is a simple model that a
# complex one must beat to be worth using. Ours is linear regression on the same features.
#
# **Predict.** Which of the book's networks will beat linear regression: raw features, linear scaling, or mixed?

# %% [markdown] tags=["answer"]
# Most people expect at least the last two. In fact none of them clearly does.


# %%
def measure_rmse(
    normalise: Callable, optimiser: keras.Optimizer, batch_size: int, epochs: int, scales_target: bool = False
) -> float:
    keras.utils.set_random_seed(0)
    hidden_layers = [keras.layers.Dense(10, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((9,)), *hidden_layers, keras.layers.Dense(1)])
    model.compile(optimizer=optimiser, loss=keras.losses.MeanSquaredError(reduction="sum"))
    x_train, x_validation = (np.asarray(normalise(rows, train), dtype=float) for rows in (train, validation))
    targets = (y_train - y_train.mean()) / y_train.std() if scales_target else y_train
    denselab.fit(model, x_train, targets, batch_size=batch_size, epochs=epochs, verbose=0)
    y_pred = model(x_validation).numpy()[:, 0]
    return root_mean_squared_error(y_validation, restore_target(y_pred, y_train) if scales_target else y_pred)


def create_adagrad() -> keras.Optimizer:
    return keras.optimizers.Adagrad(0.15, global_clipnorm=5.0)


# The book's settings, with its step counts rounded to whole epochs. SGD is gradient descent on batches.
book_rmse = {
    "predicting the mean": root_mean_squared_error(y_validation, np.full(5000, y_train.mean())),
    "linear regression": root_mean_squared_error(
        y_validation, LinearRegression().fit(train, y_train).predict(validation)
    ),
    "raw features": measure_rmse(lambda rows, _: rows, keras.optimizers.SGD(0.0007, global_clipnorm=5.0), 70, 29),
    "linear scaling": measure_rmse(linear_scale, keras.optimizers.SGD(0.005, global_clipnorm=5.0), 50, 8),
    "mixed": measure_rmse(apply_mixed_scaling, create_adagrad(), 50, 4),
}
print(pd.Series(book_rmse).round(1).to_string())

# %% [markdown]
# Scaling matters: it lowers the RMSE to about 70, from about 100 or more. But linear regression has 68.4, and none of
# the book's networks clearly beats that.
#
# ## Changing one thing at a time
#
# A *hyperparameter* is a setting that we choose and training does not, such as the learning rate. The book's runs
# differ in their hyperparameters as well as their normalisers, so the comparison is *confounded*: we cannot tell which
# change had the effect. Here every run has the hyperparameters of the last one.

# %%
NORMALISERS = {"linear scaling": linear_scale, "z-scores": standardise_columns, "your own": apply_custom_scaling}
rmse = {"mixed": book_rmse["mixed"]}
rmse |= {name: measure_rmse(normalise, create_adagrad(), 50, 4) for name, normalise in NORMALISERS.items()}
rmse["z-scores, also of the target"] = measure_rmse(standardise_columns, create_adagrad(), 50, 4, scales_target=True)

plt.figure(figsize=(8, 3.5), layout="constrained")
plt.bar_label(
    plt.barh(list(rmse), list(rmse.values()), color="#0072B2"), fmt="%.1f", label_type="center", color="white"
)
plt.axvline(book_rmse["linear regression"], color="black", linestyle=":", label="Linear regression")
plt.xlabel("Validation RMSE (thousand dollars)")
plt.gca().invert_yaxis()
plt.legend(loc="lower right", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# With equal hyperparameters, mixed normalisation and linear scaling are within about 1 of each other. With z-scores the
# same network beats linear regression by about 5, and with a normalised target by about 9. To watch the effect of
# scaling, run `denselab play`, and open the [feature scaling preset](http://localhost:8765/?preset=feature-scaling).
#
# ## Questions
#
# **Question 1.** Can a linearly scaled value in the validation set lie outside -1 to 1? Is that an error?

# %% [markdown] tags=["answer"] points=1
# Yes, whenever it lies outside the training set's range. That is not an error: new data will do the same. Rescaling by
# the validation set's own range would change what each value means to the network.

# %% [markdown]
# **Question 2.** A classmate normalises the target, and reports an RMSE of 0.52. Is that model better than these?

# %% [markdown] tags=["answer"] points=1
# The number is in standard deviations of the target, one of which is about 116 thousand dollars. Restored, it is about
# 60, which is level with the best model here.

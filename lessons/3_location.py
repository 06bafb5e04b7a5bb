# %% [markdown]
# # 3. Price from location alone
#
# How well can a network predict a district's house price from two features, its latitude and longitude? This lesson
# goes with the book's figures 10-35 and 10-36. You will:
#
# - write the RMSE, and compute two baselines with it;
# - recognise underfitting on a map;
# - test whether depth helps, and train a network that beats the baselines.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression

import denselab
from denselab import checks
from denselab.datasets.housing import load_housing

districts = load_housing()
districts = districts.iloc[np.random.default_rng(4).permutation(len(districts))]
locations, y = districts[["longitude", "latitude"]].to_numpy(), districts["median_house_value"].to_numpy() / 1000

minimum, maximum = locations[:12_000].min(axis=0), locations[:12_000].max(axis=0)  # linear scaling, as in lesson 1
x = 2 * (locations - minimum) / (maximum - minimum) - 1
x_train, y_train, x_validation, y_validation = x[:12_000], y[:12_000], x[12_000:17_000], y[12_000:17_000]

# %% [markdown]
# ## Two baselines
#
# The first baseline always predicts the training set's mean. The second is linear regression, which fits a tilted plane
# to the map. For $n$ targets $y$ and predictions $\hat y$, the RMSE is:
#
# $$\text{RMSE} = \sqrt{\frac{1}{n} \sum_i (\hat y_i - y_i)^2}$$
#
# **Task.** Write `rmse`. As in Keras, the predictions have the shape `(n, 1)`, while the targets have the shape `(n,)`.


# %% tags=["task"]
def rmse(y_pred: np.ndarray, y_true: np.ndarray) -> float:
    """Return the RMSE of the predictions `y_pred`, of shape (n, 1), for the targets `y_true`, of shape (n,)."""
    return float(np.sqrt(np.mean((y_pred[:, 0] - y_true) ** 2)))


# %% tags=["check"] points=2
checks.rmse(rmse)

# %%
plane = LinearRegression().fit(x_train, y_train).predict(x_validation)[:, None]
print(f"Validation RMSE of the mean: {rmse(np.full((5000, 1), y_train.mean()), y_validation):.1f}")
print(f"Validation RMSE of linear regression: {rmse(plane, y_validation):.1f}")

# %% [markdown]
# ## The book's network
#
# Price is a nonlinear function of location: it is high along the coast, and highest around San Francisco and Los
# Angeles. The book suggests that this may need more hidden layers, and uses five.
#
# **Predict.** Will its map of predictions show the two cities?

# %% [markdown] tags=["answer"]
# Five layers could represent them, but after 480 steps the map is almost a plane.


# %%
def train_model(
    hidden_sizes: list[int], optimiser: keras.Optimizer, batch_size: int, epochs: int, scales_target: bool = False
) -> np.ndarray:
    """Return the trained network's predictions for the validation set."""
    keras.utils.set_random_seed(0)
    hidden_layers = [keras.layers.Dense(unit_count, activation="relu") for unit_count in hidden_sizes]
    model = keras.Sequential([keras.Input((2,)), *hidden_layers, keras.layers.Dense(1)])
    model.compile(optimizer=optimiser, loss=keras.losses.MeanSquaredError(reduction="sum"))
    mean, deviation = (y_train.mean(), y_train.std()) if scales_target else (0, 1)
    denselab.fit(model, x_train, (y_train - mean) / deviation, batch_size=batch_size, epochs=epochs, verbose=0)
    return model(x_validation).numpy() * deviation + mean


def plot_maps(predictions: dict[str, np.ndarray]) -> None:
    maps = {"True values": y_validation}
    maps |= {f"{name}: RMSE {rmse(values, y_validation):.1f}": values[:, 0] for name, values in predictions.items()}
    figure, panels = plt.subplots(1, len(maps), sharey=True, figsize=(4 * len(maps) + 1, 4), layout="constrained")
    for axes, (title, values) in zip(panels, maps.items(), strict=True):
        points = axes.scatter(*locations[12_000:17_000].T, c=values, s=5, vmin=0, vmax=500)
        axes.set(title=title, xlabel="Longitude (degrees east)")
    panels[0].set_ylabel("Latitude (degrees north)")
    figure.colorbar(points, label="Median house value (thousand dollars)")
    plt.show()


BOOK_SIZES = [10, 10, 5, 5, 5]
book_predictions = train_model(
    BOOK_SIZES, keras.optimizers.Adagrad(0.05, global_clipnorm=5.0), 50, epochs=2
)  # 480 steps
plot_maps({"Linear regression": plane, "The book's network": book_predictions})
plane_fraction = LinearRegression().fit(x_validation, book_predictions).score(x_validation, book_predictions)
print(f"A plane explains {plane_fraction:.0%} of the variance of the network's predictions.")

# %% [markdown]
# The network is no better than linear regression, and its predictions are almost a plane. They rise towards the coast
# only because the coast is on the south-west side. A model that is too simple, or too briefly trained, to fit the
# pattern in its data is *underfitting*.
#
# ## Does depth help?
#
# We compare two hidden layers with five, at the book's learning rate and at ten times that rate.

# %%
depth_rmse = {}
for rate in (0.05, 0.5):
    for sizes in ([10, 10], BOOK_SIZES):
        predictions = train_model(sizes, keras.optimizers.Adagrad(rate, global_clipnorm=5.0), 50, epochs=2)
        depth_rmse[rate, len(sizes)] = rmse(predictions, y_validation)
        print(f"Learning rate {rate}, {len(sizes)} hidden layers: validation RMSE {depth_rmse[rate, len(sizes)]:.1f}")

# %% [markdown]
# At the book's rate, five layers are better by about 4. At the higher rate that advantage is gone, so it says more
# about the speed of training than about depth.
#
# With some seeds the five-layer network stays at an RMSE near 233. It then has *dead units*: every ReLU unit of one
# narrow layer outputs 0 for every district, so no gradient passes through that layer.
#
# ## A network that beats the plane
#
# The remedies for underfitting are more units and more training. This network has three layers of 64 units, and trains
# for 40 epochs on a normalised target.

# %%
wide_predictions = train_model([64, 64, 64], keras.optimizers.Adam(0.005), 100, epochs=40, scales_target=True)
plot_maps({"A wider network": wide_predictions})

# %% [markdown]
# Its RMSE is about 73, and its map shows the two cities. It is still smoother than the true map, because prices vary
# over short distances.
#
# ## Questions
#
# **Question 1.** The book calls its result "not too bad" for two features. What does the linear baseline add to that?

# %% [markdown] tags=["answer"] points=1
# The network's RMSE of about 100 beats the mean's, but a plane with three parameters does as well. The result is
# therefore no evidence that the network learnt anything nonlinear.

# %% [markdown]
# **Question 2.** Would the wider network do as well in a region that has no district in the training set?

# %% [markdown] tags=["answer"] points=1
# No. After a random split, almost every validation district has close neighbours in the training set, and the network
# interpolates between them. To measure the error in a new region, hold out whole regions.

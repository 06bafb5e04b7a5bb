# %% [markdown]
# # 7. First-layer weights
#
# Each unit of the first layer has one weight for each pixel, so its weights can be displayed as an image. This lesson
# goes with the end of the book's section 10.3.3. You will:
#
# - convert a kernel to images;
# - watch structure appear in them during training, and measure it.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np

import denselab
from denselab import checks
from denselab.datasets.mnist import load_mnist

digits = load_mnist().sample(frac=1, random_state=0)[:7500]
x, y = digits.drop(columns="label").to_numpy() / 255, digits["label"].to_numpy()

# %% [markdown]
# ## From a kernel to images
#
# Unit $j$ computes $\max(0, \sum_i x_i W_{ij} + b_j)$, so its weights are column $j$ of the kernel $W$. A stroke on
# pixels with positive weights raises its weighted sum, and a stroke on pixels with negative weights lowers it. MNIST
# stores an image row by row, in *row-major* order.
#
# **Task.** Write `as_tiles`. It converts a kernel of shape `(784, units)` to images of shape `(units, 28, 28)`.


# %% tags=["task"]
def as_tiles(kernel: np.ndarray) -> np.ndarray:
    """Convert a kernel of shape (784, units) to one image for each unit, of shape (units, 28, 28)."""
    return kernel.T.reshape(-1, 28, 28)


# %% tags=["check"] points=2
checks.as_tiles(as_tiles)

# %% [markdown]
# ## After 10, 100 and 1,000 steps
#
# This is lesson 6's network. Each call of `fit` continues from the current weights, so we can plot them in between.
#
# **Predict.** After training, will each image look like one digit? What will its corners look like?

# %% [markdown] tags=["answer"]
# Most show strokes and blobs, not whole digits, because the later layers combine many units. The corners stay random.

# %%
keras.utils.set_random_seed(0)
hidden_layers = [keras.layers.Dense(100, activation="relu") for _ in range(2)]
model = keras.Sequential([keras.Input((784,)), *hidden_layers, keras.layers.Dense(10, activation="softmax")])
model.compile(
    optimizer=keras.optimizers.Adagrad(0.05, global_clipnorm=5.0),
    loss=keras.losses.SparseCategoricalCrossentropy(reduction="sum"),
)

batches = np.tile(np.arange(7500), 4).reshape(1000, 30)  # four epochs
tiles = {0: np.asarray(as_tiles(model.get_weights()[0]))}
figure, panels = plt.subplots(1, 3, figsize=(13, 4.5), layout="constrained")
for axes, (start, end) in zip(panels, [(0, 10), (10, 100), (100, 1000)], strict=True):
    indices = batches[start:end].ravel()
    denselab.fit(model, x[indices], y[indices], batch_size=30, verbose=0)
    tiles[end] = np.asarray(as_tiles(model.get_weights()[0]))
    padded = np.pad(tiles[end][:36], [(0, 0), (1, 1), (1, 1)])
    image = axes.imshow(
        np.block([list(row) for row in padded.reshape(6, 6, 30, 30)]), cmap="RdBu_r", vmin=-0.25, vmax=0.25
    )
    axes.set(title=f"36 units after {end:,} steps", xticks=[], yticks=[])
figure.colorbar(image, label="Weight")
plt.show()

# %% [markdown]
# The random initial weights develop strokes and blobs in the middle of most images. A few units barely change.
#
# ## Measuring the structure
#
# The initial weights are independent, so the *correlation* between adjacent weights is about 0. In a smooth image it is
# close to 1.

# %%
correlation = {}
for step_count, images in tiles.items():
    correlation[step_count] = np.corrcoef(images[:, :, :-1].ravel(), images[:, :, 1:].ravel())[0, 1]
    print(f"Correlation of horizontally adjacent weights after {step_count:,} steps: {correlation[step_count]:.2f}")
is_unchanged = (tiles[1000] == tiles[0]).all(axis=0)
print(f"Pixels whose weights never changed: {is_unchanged.sum()} of 784")

# %% [markdown]
# The correlation rises with training, but stays far below 1: much of the initial noise remains.
#
# ## Questions
#
# **Question 1.** Why did the weights of some pixels never change? Where are those pixels?

# %% [markdown] tags=["answer"] points=1
# They are at the border, and are 0 in every training image. A weight's gradient is proportional to its input, so it is
# always 0 there.

# %% [markdown]
# **Question 2.** Why can the second hidden layer's weights not be displayed in the same way?

# %% [markdown] tags=["answer"] points=1
# Its inputs are the 100 units of the first layer, not pixels. Their order is arbitrary, so they form no image.

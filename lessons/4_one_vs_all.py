# %% [markdown]
# # 4. One-vs-all logistic regression
#
# *Classification* predicts a class, where *regression* predicts a number. This lesson is the first half of exercise 3
# of Andrew Ng's course, and goes with the book's section 10.3.1. You will:
#
# - write one-hot labels, and logistic regression's cost and gradient;
# - choose a classification threshold, and read precision and recall;
# - combine ten binary classifiers into one that reads digits.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.optimize import minimize
from scipy.special import expit as sigmoid
from sklearn.metrics import classification_report, precision_score, recall_score
from sklearn.model_selection import train_test_split

import denselab
from denselab import checks
from denselab.datasets.ex3 import open_data_file

# %% [markdown]
# ## The data
#
# *MNIST* is a standard data set of handwritten digits, published by LeCun and others in 1998. It has 60,000 training
# images and 10,000 test images. The course's `ex3data1.mat` holds 5,000 of them, reduced to 20 x 20 pixels. `X`
# therefore has 400 columns, although the blog post that this lesson follows says 40.
#
# An image's *label* is its true class. MATLAB indexes from 1, so the digit 0 has the label 10. It also stores an image
# column by column, in *column-major* order, so we transpose each one to display it.

# %%
data = loadmat(open_data_file())  # or loadmat("ex3data1.mat"), if you have the course's file
X, y = data["X"], data["y"][:, 0] % 10

figure, panels = plt.subplots(5, 5, figsize=(5, 6), layout="constrained")
for axes, index in zip(panels.flat, np.random.default_rng(0).choice(len(X), 25, replace=False), strict=True):
    axes.imshow(X[index].reshape(20, 20).T, cmap="gray_r")
    axes.set(title=y[index], xticks=[], yticks=[])
plt.show()

X_train, X_validation, y_train, y_validation = train_test_split(X, y, test_size=0.2, random_state=0)
print(pd.DataFrame({"training": np.bincount(y_train), "validation": np.bincount(y_validation)}).T)

# %% [markdown]
# ## One-hot labels
#
# *Logistic regression* is one sigmoid unit. It is a *binary classifier*: its output $h$ defines a *Bernoulli
# distribution*, in which the positive class has the probability $h$ and the negative class has $1 - h$. In *one-vs-all*
# classification we train one such classifier for each digit, against all the other digits.
#
# A *one-hot* label is a vector of zeros with a single 1, at the index of its class. In a matrix with one such row for
# each image, column $k$ holds the targets of classifier $k$.
#
# **Task.** Write `one_hot`. It returns a row for each label, and `class_count` columns.


# %% tags=["task"]
def one_hot(labels: np.ndarray, class_count: int) -> np.ndarray:
    """Return a row for each label, and a column for each class from 0 to class_count - 1."""
    return np.eye(class_count)[labels]


# %% tags=["check"] points=1
checks.one_hot(one_hot)

# %% [markdown]
# ## The regularised cost
#
# A classifier's output is $h = \sigma(X\theta)$. The first column of $X$ is all ones, so $\theta_0$ is the bias. *Cost*
# is the course's term for the loss function. Its first term is the mean *cross-entropy* of the $m$ rows: minus the
# logarithm of the probability that the model gives to the true label. The second is *L2 regularisation*, which
# penalises large weights with the strength $\lambda$. The bias is not regularised.
#
# $$J = -\frac{1}{m} \sum_i \big(y_i \ln h_i + (1 - y_i) \ln(1 - h_i)\big)
# + \frac{\lambda}{2m} \sum_{j \ge 1} \theta_j^2$$
#
# $$\frac{\partial J}{\partial \theta_0} = \frac{1}{m} \sum_i (h_i - y_i) \qquad
# \frac{\partial J}{\partial \theta_j} = \frac{1}{m} \sum_i (h_i - y_i)\,x_{ij} + \frac{\lambda}{m}\,\theta_j
# \quad (j \ge 1)$$
#
# **Task.** Write `cost_and_gradient`, which returns both. `sigmoid` is already imported. In NumPy, `temp = theta` does
# not copy the array, as it does in the course's MATLAB.


# %% tags=["task"]
def cost_and_gradient(theta: np.ndarray, X: np.ndarray, y: np.ndarray, lam: float) -> tuple[float, np.ndarray]:
    """Return J and its gradient. `X` includes the column of ones, `y` holds zeros and ones, and `lam` is lambda."""
    m, h = len(y), sigmoid(X @ theta)
    weights = np.append(0, theta[1:])  # all but the bias
    cost = -np.mean(y * np.log(h) + (1 - y) * np.log(1 - h)) + lam / (2 * m) * np.sum(weights**2)
    return cost, X.T @ (h - y) / m + lam / m * weights


# %% tags=["check"] points=3
checks.cost_and_gradient(cost_and_gradient)

# %% [markdown]
# ## Ten classifiers
#
# As in the blog, each starts from zero weights, and takes 200 steps of gradient descent on the whole training set. The
# learning rate is 0.1, and $\lambda = 2$.

# %%
features, validation_features = (np.column_stack([np.ones(len(rows)), rows]) for rows in (X_train, X_validation))
targets = np.asarray(one_hot(y_train, 10), dtype=float)
thetas = np.zeros((10, 401))
for digit in range(10):
    for _ in range(200):
        cost, gradient = cost_and_gradient(thetas[digit], features, targets[:, digit], 2.0)
        thetas[digit] -= 0.1 * gradient
probabilities = sigmoid(validation_features @ thetas.T)

# %% [markdown]
# A binary classifier predicts the positive class if its probability exceeds a *classification threshold*. Its
# *precision* is the fraction of those predictions that are correct. Its *recall* is the fraction of the positive
# examples that it finds.
#
# **Predict.** What happens to the precision and the recall of the classifier for the digit 3 as the threshold rises?

# %% [markdown] tags=["answer"]
# It predicts a 3 less often, and only when it is more certain. The precision rises, and the recall falls.

# %%
threshold_scores = pd.DataFrame(columns=["precision", "recall"], dtype=float).rename_axis("threshold")
for threshold in (0.1, 0.3, 0.5):
    is_three, is_predicted = y_validation == 3, probabilities[:, 3] > threshold
    threshold_scores.loc[threshold] = precision_score(is_three, is_predicted), recall_score(is_three, is_predicted)
print(threshold_scores.round(2))

# %% [markdown]
# One-vs-all needs no threshold: it predicts the digit whose classifier gives the highest probability. In the report,
# the *F1 score* is the harmonic mean of precision and recall, and the *support* is a class's number of images.
# *Accuracy* is the fraction of all images that are classified correctly. The *macro average* weights every class
# equally, and the *weighted average* weights each by its support.

# %%
y_pred = probabilities.argmax(axis=1)
print(classification_report(y_validation, y_pred, digits=4))  # the true labels go first

# %% [markdown]
# The blog's accuracy is 86.90 %, on a different random split. The 86.99 % in its text is the weighted F1 score. It also
# passes the predictions to `classification_report` first, which swaps precision and recall.
#
# ## The same model in Keras
#
# A dense layer of ten sigmoid units is ten independent classifiers, since they share no weight. Keras averages their
# ten losses, so we multiply the loss by 10 to get their sum.

# %%
penalty = keras.regularizers.L2(2 / (2 * len(X_train)))  # lambda / 2m
classifiers = keras.layers.Dense(10, activation="sigmoid", kernel_initializer="zeros", kernel_regularizer=penalty)
model = keras.Sequential([keras.Input((400,)), classifiers])
model.compile(optimizer=keras.optimizers.SGD(0.1), loss="binary_crossentropy", loss_weights=[10.0])
denselab.fit(model, X_train, targets, batch_size=len(X_train), epochs=200, verbose=0)
kernel, bias = model.get_weights()
max_difference = np.abs(np.column_stack([bias, kernel.T]) - thetas).max()
print(f"Largest difference between Keras's weights and yours: {max_difference:.0e}")

# %% [markdown]
# ## Training to convergence
#
# Training has *converged* when the cost no longer falls. After 200 steps it has not. Ng's exercise passes the cost and
# the gradient to a faster optimiser, and so do we, with SciPy's L-BFGS.

# %%
results = [
    minimize(cost_and_gradient, theta, args=(features, column, 2.0), jac=True, method="L-BFGS-B")
    for theta, column in zip(thetas, targets.T, strict=True)
]
converged_thetas = np.array([result.x for result in results])
converged_accuracy = np.mean((validation_features @ converged_thetas.T).argmax(axis=1) == y_validation)
print(f"Validation accuracy: {np.mean(y_pred == y_validation):.1%} after 200 steps, {converged_accuracy:.1%} converged")

# %% [markdown]
# The same model gains about four percentage points. This is the linear baseline that a network has to beat.
#
# ## Questions
#
# **Question 1.** Do the ten probabilities of an image sum to 1? Does that matter for the prediction?

# %% [markdown] tags=["answer"] points=1
# No: each classifier is trained separately, and nothing ties their outputs together. The prediction needs only the
# largest, so it does not matter here.

# %% [markdown]
# **Question 2.** What accuracy does a classifier for the digit 3 get if it always answers "not 3"? Which metric exposes
# it?

# %% [markdown] tags=["answer"] points=1
# It gets about 90 %, since one image in ten is a 3. Its recall is 0.

# %% [markdown]
# # 12. A project
#
# In this project you test an idea of your own on the housing data. You will:
#
# - state a hypothesis before you run anything;
# - build two Keras models that differ in one respect;
# - compare them over paired seeds, and report what the evidence supports.
#
# | Part | Points | Full marks need |
# |---|---|---|
# | Hypothesis | 2 | One change, the expected direction of its effect, and a reason from the lessons |
# | Two models | 4 | Both pass their checks |
# | Design | 2 | The models differ only in that change, and no choice used the test set |
# | Result | 4 | The difference with its interval and units, the verdict, the baseline, and the test error |
# | Limits | 2 | Two things that the experiment does not show |
#
# A contradicted or inconclusive hypothesis earns the same marks as a supported one.

# %%
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # turns off TensorFlow's start-up log

import keras
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import root_mean_squared_error

import denselab
from denselab import checks
from denselab.datasets.housing import load_housing

districts = load_housing()
districts = districts.iloc[np.random.default_rng(4).permutation(len(districts))]
districts["rooms_per_person"] = districts["total_rooms"] / districts["population"]
y = districts.pop("median_house_value").to_numpy() / 1000  # in thousands of dollars

x = ((districts - districts[:12_000].mean()) / districts[:12_000].std()).to_numpy()  # z-scores, as in lesson 1
x_train, x_validation, x_test = np.split(x, [12_000, 17_000])
y_train, y_validation, y_test = np.split(y, [12_000, 17_000])

# %% [markdown]
# ## The hypothesis
#
# A *hypothesis* is a claim that an experiment could contradict. The *control* is the model without your change, and the
# *treatment* is the model with it. You could change the width, the depth, the activation function, the optimiser, the
# loss function or the regularisation. Each model trains for 10 epochs, in batches of 100.
#
# **Predict.** State your hypothesis, and your reason for it.

# %% [markdown] tags=["answer"] points=2
# A second hidden layer of 32 units lowers the validation RMSE. The networks of lessons 2 and 3 were underfitting, and
# 12,000 rows are many for so small a model, so more capacity should help.

# %% [markdown]
# ## The models
#
# **Task.** Write `build_control_model` and `build_treatment_model`. Each returns a new compiled model with 9 inputs, at
# least one hidden layer, and one output, which is the price in thousands of dollars.


# %% tags=["task"]
def build_control_model() -> keras.Model:
    """Return a new compiled model without your change."""
    model = keras.Sequential([keras.Input((9,)), keras.layers.Dense(32, activation="relu"), keras.layers.Dense(1)])
    model.compile(optimizer=keras.optimizers.Adam(0.02), loss="mean_squared_error")
    return model


# %% tags=["check"] points=2
checks.build_control_model(build_control_model)


# %% tags=["task"]
def build_treatment_model() -> keras.Model:
    """Return a new compiled model with your change."""
    hidden_layers = [keras.layers.Dense(32, activation="relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((9,)), *hidden_layers, keras.layers.Dense(1)])
    model.compile(optimizer=keras.optimizers.Adam(0.02), loss="mean_squared_error")
    return model


# %% tags=["check"] points=2
checks.build_treatment_model(build_treatment_model)

# %% [markdown]
# ## The experiment
#
# Lesson 2 explains how to read the comparison.

# %%
BUILDERS = {"control": build_control_model, "treatment": build_treatment_model}
comparison = denselab.compare(
    BUILDERS, x_train, y_train, validation_data=(x_validation, y_validation), seeds=10, batch_size=100, epochs=10
)
print(comparison)
comparison.plot().set_ylabel("RMSE (thousand dollars)")
plt.show()

# %% [markdown]
# Run the next cell only when your models are final. It chooses the one with the lower median validation error, trains
# it once more, and evaluates it on the test set.

# %%
chosen_name = min(BUILDERS, key=lambda name: comparison.runs[name].median("validation_rmse"))
keras.utils.set_random_seed(0)
model = BUILDERS[chosen_name]()
denselab.fit(model, x_train, y_train, batch_size=100, epochs=10, verbose=0)
test_rmse = root_mean_squared_error(y_test, model(x_test).numpy())
print(f"Test RMSE of the {chosen_name} model: {test_rmse:.1f} thousand dollars")

# %% [markdown]
# ## Your report
#
# **Design.** What differs between your models, and what is the same? Which other variants did you try?

# %% [markdown] tags=["answer"] points=2
# Only the second hidden layer differs. The features, the optimiser, the learning rate, the batches and the seeds are
# the same. I tried no other variant, and used the test set once.

# %% [markdown]
# **Result.** Report the difference, its confidence interval, the verdict, the baseline and the test error.

# %% [markdown] tags=["answer"] points=4
# The hypothesis is contradicted. The treatment's validation RMSE is about 2.2 thousand dollars higher than the
# control's, with a 95 % confidence interval of about 1.2 to 2.6. Both beat the linear baseline's 68.45. The control's
# test RMSE is about 61. The treatment's training error is higher too, so the cause is not overfitting.

# %% [markdown]
# **Limits.** Name two things that your experiment does not show.

# %% [markdown] tags=["answer"] points=2
# It does not show that depth is harmful: I tried one learning rate, which may suit the deeper model less. And the
# interval covers the seeds, not the choice of the validation set, so another split could give another difference.

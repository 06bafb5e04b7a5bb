"""Typical right and wrong answers. No right one may fail, and no wrong one may pass."""

import textwrap

import pytest
from course_helpers import get_tasks, run_check

from denselab import checks
from denselab.course.grading import HIDDEN_SEEDS

MODIFIES, GENERIC = "modifies its argument", "returns incorrect values"

# The task, and the body of a correct answer in another style than the solution's.
RIGHT_ANSWERS = [
    ("sigmoid", "return np.exp(z) / (1 + np.exp(z))"),
    ("sigmoid", "return (0.5 + 0.5 * np.tanh(z / 2)).astype('float32')"),
    ("tanh", "return (np.exp(z) - np.exp(-z)) / (np.exp(z) + np.exp(-z))"),
    ("relu", "return z * (z > 0)"),
    ("relu", "z = z.copy()\nz[z < 0] = 0\nreturn z"),
    ("silu", "return z / (1 + np.exp(-z))"),
    ("dense", "return np.array([activation(np.dot(row, kernel) + bias) for row in x])"),
    (
        "linear_scale",
        "from sklearn.preprocessing import MinMaxScaler\nreturn MinMaxScaler((-1, 1)).fit(train).transform(rows)",
    ),
    (
        "linear_scale",
        "rows = rows.copy()\nfor c in rows:\n    rows[c] = (rows[c] - train[c].min()) / np.ptp(train[c]) * 2 - 1\n"
        "return rows",
    ),
    ("log_scale", "import math\nreturn rows.map(lambda x: math.log(x + 1))"),
    (
        "standardise_columns",
        "from sklearn.preprocessing import StandardScaler\nreturn StandardScaler().fit(train).transform(rows)",
    ),
    ("restore_target", "return y_train.mean() + z_scores * np.std(y_train, ddof=1)"),
    ("apply_custom_scaling", "return rows > train.median()"),
    ("apply_custom_scaling", "return standardise_columns(rows, train).clip(-3, 3)"),
    ("apply_custom_scaling", "return np.sign(rows) * np.log1p(rows.abs())"),
    ("adagrad_step", "s = s + g * g\nreturn [w - rate * g / (np.sqrt(s) + 1e-8), s]"),
    (
        "rmse",
        "from sklearn.metrics import root_mean_squared_error\nreturn root_mean_squared_error(y_true, y_pred)",
    ),
    ("rmse", "return np.linalg.norm(y_pred - y_true[:, None]) / len(y_true) ** 0.5"),
    ("one_hot", "return labels[:, None] == np.arange(class_count)"),
    ("one_hot", "return [[int(label == k) for k in range(class_count)] for label in labels]"),
    ("one_hot", "return keras.utils.to_categorical(labels, class_count)"),
    (
        "cost_and_gradient",
        "h, temp = sigmoid(X.dot(theta)), theta.copy()\ntemp[0] = 0\n"
        "J = (-y @ np.log(h) - (1 - y) @ np.log(1 - h) + lam / 2 * temp @ temp) / len(y)\n"
        "return [J, ((h - y) @ X + lam * temp) / len(y)]",
    ),
    (
        "forward",
        "a = sigmoid(Theta1 @ np.insert(X, 0, 1, axis=1).T)\nreturn sigmoid(Theta2 @ np.insert(a, 0, 1, axis=0)).T",
    ),
    ("softmax", "from scipy.special import logsumexp\nreturn np.exp(logits - logsumexp(logits, axis=-1)[:, None])"),
    ("log_loss", "return -sum(np.log(p[label] + 1e-12) for p, label in zip(probabilities, labels)) / len(labels)"),
    ("as_tiles", "return [kernel[:, unit].reshape(28, 28) for unit in range(kernel.shape[1])]"),
    ("sigmoid_gradient", "return np.exp(-z) / (1 + np.exp(-z)) ** 2"),
    (
        "backpropagate",  # Ng's loop over the images
        """
        D1, D2 = np.zeros_like(Theta1), np.zeros_like(Theta2)
        for x, y in zip(X, Y):
            a1 = np.append(1, x)
            a2 = np.append(1, sigmoid(Theta1 @ a1))
            d3 = sigmoid(Theta2 @ a2) - y
            D1 += np.outer((Theta2.T @ d3 * a2 * (1 - a2))[1:], a1)
            D2 += np.outer(d3, a2)
        return [(D + lam * np.insert(T[:, 1:], 0, 0, axis=1)) / len(X) for D, T in [(D1, Theta1), (D2, Theta2)]]
        """,
    ),
    (
        "estimate_gradient",  # it changes theta, but restores it
        """
        gradient = np.zeros_like(theta)
        for j in range(len(theta)):
            theta[j] += epsilon
            upper = function(theta)
            theta[j] -= 2 * epsilon
            gradient[j] = (upper - function(theta)) / (2 * epsilon)
            theta[j] += epsilon
        return gradient
        """,
    ),
    (
        "initialise_weights",
        "r = 6**0.5 / (input_count + unit_count) ** 0.5\nreturn rng.random((unit_count, 1 + input_count)) * 2 * r - r",
    ),
    (
        "adam_step",  # Keras's form
        "m, v = m + (g - m) * 0.1, v + (g * g - v) * 0.001\n"
        "return w - rate * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-8), m, v",
    ),
    ("compute_l2_penalty", "return strength * np.linalg.norm(kernel) ** 2, kernel * strength * 2"),
    ("apply_dropout", "return activations * rng.binomial(1, 1 - rate, activations.shape) / (1 - rate)"),
    (
        "find_best_epoch",
        """
        for end in range(1, len(losses) + 1):
            if end - 1 - np.argmin(losses[:end]) == patience:
                break
        return np.argmin(losses[:end])
        """,
    ),
    (
        "build_regularised_model",  # the functional API
        """
        inputs, penalty = keras.Input((784,)), keras.regularizers.l2(strength)
        hidden = keras.layers.Dropout(rate)(keras.layers.Dense(8, "relu", kernel_regularizer=penalty)(inputs))
        model = keras.Model(inputs, keras.layers.Softmax()(keras.layers.Dense(10, kernel_regularizer=penalty)(hidden)))
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(), metrics=["accuracy"])
        return model
        """,
    ),
    (
        "compute_multilabel_loss",
        "losses = np.maximum(logits, 0) - logits * targets + np.log1p(np.exp(-np.abs(logits)))\n"
        "return losses.sum(axis=1).mean(), (sigmoid(logits) - targets) / len(logits)",
    ),
    (
        "compute_sampled_loss",
        """
        p, cells = softmax(x @ weights[candidates].T, axis=1), (range(len(x)), np.searchsorted(candidates, labels))
        loss = -np.log(p[cells]).mean()
        p[cells] -= 1
        return loss, p.T @ x / len(x)
        """,
    ),
    (
        "build_control_model",  # without an Input
        "model = keras.Sequential([keras.layers.Dense(4, 'tanh'), keras.layers.Dense(1)])\n"
        "model.compile('sgd', keras.losses.huber)\nreturn model",
    ),
]

# The task, a part of its solution, the mistake that replaces that part, and the expected diagnosis.
WRONG_ANSWERS = [
    ("sigmoid", "exp(-z)", "exp(z)", r"Use exp\(-z\)"),
    ("sigmoid", "(1 + np.exp(-z))", "1 + np.exp(-z)", "parentheses"),
    ("sigmoid", "np.exp", "__import__('math').exp", "raised TypeError"),
    ("tanh", "2 * z", "z", "argument is 2z"),
    ("relu", "np.maximum(0, z)", "np.max(z, 0)", "np.maximum"),
    ("relu", "np.maximum", "max", r"raised ValueError.*\n  in relu, line 3: return max\(0, z\)"),
    ("relu", "return np.maximum(0, z)", "z[z < 0] = 0; return z", MODIFIES),
    ("relu", "return np", "z = np", "returns None"),
    ("silu", "z * sigmoid", "sigmoid", "Multiply it by `z`"),
    ("dense", "kernel + bias)", "kernel) + bias", "after the activation"),
    ("dense", "return activation", "return relu", "fixed activation"),
    ("dense", "x @ kernel", "x * kernel", r"line 3: return activation\(x \* kernel.*\n.*x: ndarray \(\d, \d\)"),
    ("linear_scale", "train.m", "rows.m", "Take them from `train`"),
    ("linear_scale", "return 2", "for c in rows: rows[c] = rows[c] - train[c].min()\n    return 2", MODIFIES),
    ("linear_scale", "train.m", "train.values.m", "each column"),
    ("linear_scale", "(rows -", "(train -", "Scale `rows`"),
    ("linear_scale", ") - 1", ")", GENERIC),
    ("log_scale", "np.log1p", "np.log", "Add 1 first"),
    ("standardise_columns", "std", "var", "standard deviation"),
    ("standardise_columns", "train.", "rows.", "Take them from `train`"),
    ("restore_target", " + y_train.mean()", "", "omits the mean"),
    ("apply_custom_scaling", "train.", "rows.", "Take them from `train`"),
    ("apply_custom_scaling", "arcsinh", "log", "NaN"),
    ("apply_custom_scaling", "return np", "return rows - train.mean() + 0 * np", "Scale them"),
    ("adagrad_step", " + 1e-7", "", "Add epsilon"),
    ("adagrad_step", "s = s + g**2", "s += g**2", f"{MODIFIES} `s`"),
    ("adagrad_step", "np.sqrt", "", "square root"),
    ("adagrad_step", "1e-7), s", "1e-7)", "must return 2 values"),
    ("adagrad_step", "w - rate", "w - 0.5", "ignores its argument `rate`"),
    ("rmse", "y_pred[:, 0]", "y_pred", "broadcasts"),
    ("rmse", "np.sqrt", "", "square root"),
    ("one_hot", "np.eye(class_count)", "np.eye(labels.max() + 1)", "infers the number|omits the classes"),
    ("one_hot", "np.eye(class_count)[labels]", "pd.get_dummies(labels)", "omits the classes"),
    ("one_hot", "np.eye(class_count)", "np.eye(10)", r"shape \(\d, 10\), but the expected shape"),
    ("cost_and_gradient", "np.append(0, theta[1:])", "theta", "regularises the bias"),
    ("cost_and_gradient", "np.append(0, theta[1:])", "theta; weights[0] = 0", f"{MODIFIES} `theta`"),
    ("cost_and_gradient", "m, h =", "lam = 3; m, h =", "ignores its argument `lam`"),
    (
        "cost_and_gradient",
        "return cost,",
        "return 2.534819, np.array([0.146561, -0.548558, 0.724722, 1.398003])  #",
        "ignores its argument|expected shape",
    ),
    ("cost_and_gradient", "(2 * m)", "2 * m", r"Write `lam / \(2 \* m\)`"),
    ("cost_and_gradient", "X.T @", "X @", r"raised ValueError: matmul.*\n.*line 6: return cost, X @"),
    ("cost_and_gradient", "X.T @", "X_train.T @", "NameError: name 'X_train'"),
    ("forward", "np.ones", "np.zeros", "sets the bias units to 0"),
    ("forward", "np.column_stack([ones, hidden])", "hidden", r"line 5: return sigmoid\(hidden @ Theta2.T\)"),
    ("forward", "hidden = sigmoid", "hidden = ", "linear hidden layer"),
    ("forward", "[ones, X]", "[X, ones]", GENERIC),
    ("forward", "Theta2.T)", "np.matrix(Theta2).T)", "type matrix"),
    ("softmax", " - logits.max(axis=1, keepdims=True)", "", "overflows"),
    ("softmax", "logits.max(axis=1, keepdims=True)", "logits.max()", "each row's own maximum"),
    ("softmax", "axis=1", "axis=0", "normalises over axis 0"),
    ("softmax", "sum(axis=1", "sum(axis=0", "sums over axis 0"),
    ("softmax", "max(axis=1", "max(axis=0", "maximum over axis 0"),
    ("softmax", "sum(axis=1, keepdims=True)", "sum(axis=1)", r"broadcast.*\n.*line 4: return exponentials"),
    ("log_loss", "np.mean", "np.sum", "Take the mean"),
    ("log_loss", "np.arange(len(labels))", ":", "its own label"),
    ("as_tiles", "kernel.T", "kernel", "Transpose the kernel"),
    ("as_tiles", "kernel.T", "-kernel.T", "is -1 times the expected"),
    ("sigmoid_gradient", "sigmoid(z)", "z", "as an activation"),
    ("compute_cost", "[:, 1:]", "[1:]", "first column"),
    ("compute_cost", "[:, 1:]", "", "regularises the bias"),
    ("compute_cost", " + np.sum(Theta2[:, 1:] ** 2)", "", GENERIC),
    ("backpropagate", "sigmoid_gradient(Z2)", "sigmoid_gradient(A2[:, 1:])", "Pass the weighted sums"),
    ("backpropagate", " * sigmoid_gradient(Z2)", "", "omits the sigmoid's gradient"),
    ("backpropagate", "@ Theta2[:, 1:]", "@ Theta2[:, :-1]", "last column"),
    ("backpropagate", "@ Theta2[:, 1:]", "@ Theta2", r"in backpropagate, line \d+: delta2 ="),
    ("backpropagate", "return gradient1, gradient2", "return gradient2, gradient1", "reverse order"),
    ("estimate_gradient", "(2 * epsilon)", "epsilon", "apart"),
    ("estimate_gradient", "(2 * epsilon)", "2 * epsilon", "parentheses"),
    ("initialise_weights", "rng.", "np.random.", "does not draw from `rng`"),
    ("initialise_weights", "-limit", "0", "Draw uniformly"),
    ("initialise_weights", "-limit, limit", "-0.12, 0.12", "Draw uniformly"),
    ("initialise_weights", "return rng", "return 0 * rng", "same weights"),
    ("initialise_weights", "input_count + 1)", "input_count)", "expected shape"),
    ("compute_activations", "softmax(z,", "softmax(np.maximum(0, z),", "ReLU to the logits"),
    ("compute_activations", "return activations", "return activations[1:]", "omits the input"),
    ("compute_activations", "range(0, len(weights), 2)", "(0, 2)", "must return 4 values"),
    ("compute_gradients", " * (inputs[layer] > 0)", "", "omits ReLU's gradient"),
    ("compute_gradients", "layer] > 0", "layer] >= 0", "omits ReLU's gradient"),
    ("compute_gradients", "delta.sum", "delta.mean", "twice"),
    ("compute_gradients", " / len(x)", "", "Take the mean"),
    ("adam_step", "m / (1 - 0.9**t), v / (1 - 0.999**t)", "m, v", "no bias correction"),
    ("adam_step", "), m, v", "), m_hat, v_hat", "uncorrected"),
    ("adam_step", " + 1e-12", "", "Add epsilon"),
    ("train_network", "list(weights)", "weights", f"{MODIFIES} `weights`"),
    ("train_network", "start=1", "start=0", "NaN"),
    ("train_network", "v[index], t,", "v[index], 1,", "same `t`"),
    ("train_network", "weights[index], m[index], v[index] =", "weights[index], _, _ =", "does not keep"),
    ("train_network", "x[batch], labels[batch]", "x, labels", "every row"),
    ("train_network", "    return weights", "        return weights", "after the first batch"),
    ("compute_l2_penalty", "2 * strength", "strength", "factor 2"),
    ("apply_dropout", " / (1 - rate)", "", "expected value"),
    ("apply_dropout", ">= rate", "< rate", "probability of dropping"),
    ("apply_dropout", "activations.shape", "activations.shape[1]", "whole rows or columns"),
    ("find_best_epoch", "return best_epoch", "return np.argmin(losses)", "lowest loss of all"),
    ("find_best_epoch", "return best_epoch", "return epoch", "training stops"),
    ("find_best_epoch", ">= patience", "> patience", "too late"),
    ("find_best_epoch", ">= patience", ">= patience - 1", "too early"),
    ("find_best_epoch", "break\n    return best_epoch", "return best_epoch", "returns None"),
    ("build_regularised_model", "model.compile", "dict", "not compiled"),
    ("build_regularised_model", "sparse_cat", "cat", "wrong loss"),
    ("build_regularised_model", "L2(strength)", "L2(0.01)", "kernel_regularizer"),
    ("build_regularised_model", "Dropout(rate)", "Dropout(0.5)", "`Dropout` layer"),
    ("build_regularised_model", '"softmax"', '"sigmoid"', "softmax"),
    ("build_regularised_model", "(784,)", "(400,)", "rejects rows of 784"),
    ("compute_multilabel_loss", "np.logaddexp(0, logits)", "np.log(1 + np.exp(logits))", "overflows"),
    ("compute_multilabel_loss", "sigmoid(logits)", "softmax(logits, axis=1)", "its own sigmoid"),
    (
        "compute_sampled_loss",
        "weights[candidates].T, axis=1)",
        "weights.T, axis=1)[:, candidates]",
        "every class",
    ),
    ("compute_sampled_loss", "[targets]", "[np.arange(len(x)), labels]", r"IndexError.*\n.*line \d+: return"),
    ("build_control_model", ', activation="relu"', "", "linear hidden layer"),
    ("build_control_model", "Dense(1)", "Dense(1, 'sigmoid')", "is a classifier"),
    ("build_control_model", "Dense(1)", "Dense(2)", "has 2 output units"),
    ("build_treatment_model", "return model", "return globals().setdefault('cached', model)", "reuses a model"),
]


@pytest.mark.parametrize("task_name", get_tasks())
def test_solution_passes_the_hidden_tests(task_name, capsys):
    for seed in HIDDEN_SEEDS:
        run_check(task_name, get_tasks()[task_name][1], seed)
    assert capsys.readouterr() == (f"{task_name} is correct.\n" * len(HIDDEN_SEEDS), "")


@pytest.mark.parametrize(("task_name", "body"), RIGHT_ANSWERS)
def test_right_answer_passes(task_name, body, capsys):
    signature = get_tasks()[task_name][1].split('    """')[0]
    run_check(task_name, signature + textwrap.indent(textwrap.dedent(body), "    "))
    assert capsys.readouterr() == (f"{task_name} is correct.\n", "")


@pytest.mark.parametrize("denominator", ["np.sqrt(v_hat + 1e-12)", "np.sqrt(v_hat) + 1e-8 / np.sqrt(1 - 0.999**t)"])
def test_training_loop_passes_with_another_correct_adam(denominator, capsys):
    adam_step = get_tasks()["adam_step"][1].replace("np.sqrt(v_hat) + 1e-12", denominator)
    run_check("train_network", f"{adam_step}\n{get_tasks()['train_network'][1]}")
    assert denominator in adam_step and capsys.readouterr().out == "train_network is correct.\n"


@pytest.mark.parametrize(("task_name", "correct_code", "mistake", "diagnosis"), WRONG_ANSWERS)
def test_wrong_answer_is_diagnosed(task_name, correct_code, mistake, diagnosis, capsys):
    solution = get_tasks()[task_name][1]
    assert correct_code in solution
    with pytest.raises(checks.WrongAnswer, match=diagnosis):
        run_check(task_name, solution.replace(correct_code, mistake))
    assert capsys.readouterr() == ("", "")

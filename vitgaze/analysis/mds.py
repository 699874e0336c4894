"""Metric multidimensional scaling of the people, who are the landmarks of every score."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from vitgaze.analysis.threads import one_blas_thread

SCORE_DIMENSIONS = 32


def metric_mds(
    distances: NDArray, dimensions: int = SCORE_DIMENSIONS, tolerance: float = 1e-14
) -> NDArray[np.float64]:
    """Minimise raw stress, to convergence, from the classical solution.

    Args:
        distances: (n, n), symmetric and complete.
        tolerance: the relative change in stress at which to stop.

    Returns:
        (n, dimensions) on principal axes, widest first, with the origin at the per-axis median.
        Axes that the points do not need are zero.
    """
    scale = np.sqrt(np.mean(distances**2))
    points = np.zeros((len(distances), dimensions))
    if scale == 0:
        return points
    target = distances / scale  # so that the tolerances mean the same in any unit
    with one_blas_thread():
        start = _classical(target, dimensions)
        fit = minimize(
            _stress,
            start.ravel(),
            args=(target,),
            jac=True,
            method="L-BFGS-B",
            options={"ftol": tolerance, "gtol": 1e-10, "maxiter": 50_000, "maxfun": 100_000},
        )
    points[:, : start.shape[1]] = _principal_axes(fit.x.reshape(start.shape)) * scale
    return points - np.median(points, axis=0)


def _classical(distances: NDArray, dimensions: int) -> NDArray:
    """Torgerson's solution, on the axes with a positive eigenvalue."""
    squares = distances**2
    products = (squares.mean(0) + squares.mean(1, keepdims=True) - squares.mean() - squares) / 2
    values, vectors = np.linalg.eigh(products)
    widest = np.flatnonzero(values > 1e-12 * values[-1])[::-1][:dimensions]
    return vectors[:, widest] * np.sqrt(values[widest])


def _stress(flat: NDArray, target: NDArray) -> tuple[float, NDArray]:
    points = flat.reshape(len(target), -1)
    lengths, ones = np.sum(points**2, axis=1), np.ones(len(points))
    # All squared distances from one matrix product. The floor is its rounding error.
    fitted = np.column_stack([points, lengths, ones]) @ np.column_stack([-2 * points, ones, lengths]).T
    np.sqrt(np.maximum(fitted, 1e-16, out=fitted), out=fitted)
    error = fitted - target
    stress = float(np.vdot(error, error)) / 2
    pull = np.divide(error, fitted, out=error)
    return stress, 2 * (pull.sum(1, keepdims=True) * points - pull @ points).ravel()


def _principal_axes(points: NDArray) -> NDArray:
    left, spread, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    # An axis has no sign of its own; fix one, so that pictures do not flip between machines.
    signs = np.sign(left[np.abs(left).argmax(0), np.arange(left.shape[1])])
    return left * signs * spread

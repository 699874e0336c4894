"""Metric multidimensional scaling of the people, who are the landmarks of every score."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from vitgaze.analysis.threads import one_blas_thread

SCORE_DIMENSIONS = 32
PAIRS_AT_ONCE = 2**16  # so that the work arrays stay in a core's cache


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
    """Give the raw stress and its gradient, from a few rows of the distances' lower half at a time."""
    points = flat.reshape(len(target), -1)
    lengths, ones = np.sum(points**2, axis=1), np.ones(len(points))
    left, right = np.column_stack([points, lengths, ones]), np.column_stack([-2 * points, ones, lengths])
    stress, gradient = 0.0, np.zeros_like(points)
    at_once = max(1, PAIRS_AT_ONCE // len(points))
    for first in range(0, len(points), at_once):
        end = first + at_once
        # Squared distances from one matrix product. The floor is its rounding error.
        fitted = left[first:end] @ right[:end].T
        np.sqrt(np.maximum(fitted, 1e-16, out=fitted), out=fitted)
        error = fitted - target[first:end, :end]
        twice = error[:, first:]  # the pairs within these rows come in both orders
        stress += float(np.vdot(error, error) - np.vdot(twice, twice) / 2)
        pull = np.divide(error, fitted, out=error)
        gradient[first:end] += pull.sum(1, keepdims=True) * points[first:end] - pull @ points[:end]
        if first:
            back = pull[:, :first].T
            gradient[:first] += back.sum(1, keepdims=True) * points[:first] - back @ points[first:end]
    return stress, 2 * gradient.ravel()


def _principal_axes(points: NDArray) -> NDArray:
    left, spread, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    # An axis has no sign of its own; fix one, so that pictures do not flip between machines.
    signs = np.sign(left[np.abs(left).argmax(0), np.arange(left.shape[1])])
    return left * signs * spread

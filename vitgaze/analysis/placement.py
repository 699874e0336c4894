"""Placing newcomers among fixed landmarks by least squares (Yamamoto et al. 2024, eq. 7)."""

import numpy as np
from numpy.typing import NDArray

from vitgaze.analysis.threads import for_each, one_blas_thread

BLOCK = 64  # newcomers solved together
MAX_STEPS = 500


def place(landmarks: NDArray, distances: NDArray, one_start: bool = False) -> NDArray[np.float64]:
    """Find, for each newcomer, the point whose distances to the landmarks best match its own.

    Args:
        landmarks: (people, dimensions), on principal axes with the widest first.
        distances: (newcomers, people). Unknown distances (NaN) are left out of the fit.
        one_start: four times as fast, at some risk of a slightly worse optimum.

    Returns:
        (newcomers, dimensions); NaN for a newcomer who lacks some distances and has fewer than three.
    """
    positions = np.full((len(distances), landmarks.shape[1]), np.nan)
    centre = landmarks.mean(0)
    scale = np.sqrt(np.mean(np.sum((landmarks - centre) ** 2, axis=1))) or 1.0
    # With a dimension free, the error is convex in the position and its squared length: one optimum.
    one_start = one_start or not landmarks[:, -1].any()
    # One free dimension does what many would. Three are kept, since a plane has starts of its own.
    axes = slice(max(3, np.flatnonzero(landmarks.any(axis=0)).max(initial=0) + 2))
    unit_landmarks = (landmarks - centre)[:, axes] / scale
    placeable = np.flatnonzero(np.isfinite(distances).sum(1) >= min(3, len(landmarks)))

    def solve(first: int) -> None:
        rows = placeable[first : first + BLOCK]
        positions[rows] = centre
        positions[rows, axes] += _best_of_starts(unit_landmarks, distances[rows] / scale, one_start) * scale

    with one_blas_thread():
        for_each(solve, range(0, len(placeable), BLOCK))
    return positions


def _best_of_starts(landmarks: NDArray, distances: NDArray, one_start: bool) -> NDArray:
    starts = _starts(landmarks, distances)[:, : 1 if one_start else None]
    newcomers, tries, dimensions = starts.shape
    points, cost = _newton(landmarks, distances.repeat(tries, axis=0), starts.reshape(-1, dimensions))
    best = cost.reshape(newcomers, tries).argmin(1)
    return points.reshape(starts.shape)[np.arange(newcomers), best]


def _starts(landmarks: NDArray, distances: NDArray) -> NDArray:
    """(newcomers, starts, dimensions).

    Rival optima are near mirror images across the axes along which the people spread least, so the
    starts lie on either side of those. That also keeps them off the saddle in the people's own subspace.
    """
    dimensions = landmarks.shape[1]
    squares = np.where(np.isnan(distances), np.nanmean(distances, axis=1, keepdims=True), distances) ** 2
    excess = squares - np.sum(landmarks**2, axis=1)
    # Trilateration, shrunk on thin axes, where it would only amplify noise.
    guess = -excess @ landmarks / (2 * (np.sum(landmarks**2, axis=0) + 0.01 * len(landmarks)))
    height = np.sqrt(np.maximum(excess.mean(1) - np.sum(guess**2, axis=1), 0.01))
    if dimensions == 2:  # a far newcomer has optima all round the people, and starts cost little here
        angles = np.arange(12) * np.pi / 6
        ring = np.sqrt(squares.mean(1))[:, None, None] * np.c_[np.cos(angles), np.sin(angles)]
        return np.concatenate([guess[:, None], ring], axis=1)
    thinnest = np.eye(dimensions)[[-1, -2]]
    return guess[:, None] + height[:, None, None] * np.r_[thinnest, -thinnest]


def _newton(landmarks: NDArray, distances: NDArray, points: NDArray) -> tuple[NDArray, NDArray]:
    """Damped Newton descent of every row at once. Returns the points and their squared errors."""
    dimensions = landmarks.shape[1]
    known, distances = np.isfinite(distances), np.nan_to_num(distances)
    lengths = np.sum(landmarks**2, axis=1)
    outer = (landmarks[:, :, None] * landmarks[:, None]).reshape(len(landmarks), -1)

    def errors(at: NDArray, rows: NDArray) -> tuple[NDArray, NDArray]:
        squares = np.sum(at**2, axis=1, keepdims=True) - 2 * at @ landmarks.T + lengths
        radii = np.sqrt(np.maximum(squares, 1e-14))
        return radii, np.sum(known[rows] * (radii - distances[rows]) ** 2, axis=1)

    points, active = points.copy(), np.arange(len(points))
    radii, cost = errors(points, active)
    damping = np.full(len(points), 0.01 * len(landmarks))
    near = np.zeros(len(points), dtype=bool)
    for _ in range(MAX_STEPS):
        at, ratio = points[active], distances[active] / radii[active]
        pull, bend = known[active] - ratio, ratio / radii[active] ** 2
        slack = pull.sum(1)
        gradient = slack[:, None] * at - pull @ landmarks
        # The Hessian is slack·I + Σ bend·(at − landmark)(at − landmark)ᵀ, expanded into matrix products.
        half = bend.sum(1, keepdims=True) / 2 * at - bend @ landmarks
        hessian = (bend @ outer).reshape(-1, dimensions, dimensions)
        hessian += np.stack([at, half], axis=2) @ np.stack([half, at], axis=1)
        # Negative slack would draw a far point to a saddle, so it counts only near the optimum.
        diagonal = np.einsum("nii->ni", hessian)
        diagonal += (np.where(near[active], slack, np.maximum(slack, 0)) + damping[active])[:, None]
        trial = at - np.linalg.solve(hessian, gradient[..., None])[..., 0]

        trial_radii, trial_cost = errors(trial, active)
        gain = (cost[active] - trial_cost) / (cost[active] + 1e-9)
        better = gain > 0
        moved = active[better]
        points[moved], radii[moved], cost[moved] = trial[better], trial_radii[better], trial_cost[better]
        damping[active] = np.maximum(damping[active] * np.where(better, 0.1, 10), 1e-9)
        near[moved] |= gain[better] < 1e-5
        active = active[np.abs(gain) > 1e-11]
        if not active.size:
            break
    return points, cost

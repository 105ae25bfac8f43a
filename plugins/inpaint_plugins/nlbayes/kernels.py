"""Compiled loops: find similar patches, and complete patches under a group's Gaussian."""

import numpy as np

from inpaint_plugins.native import cholesky, kernel


@kernel
def match(
    guide: np.ndarray, handicap: np.ndarray, corners: np.ndarray, offsets: np.ndarray,
    shape: np.ndarray, last: np.ndarray, reach: np.ndarray, size: int,
) -> np.ndarray:  # fmt: skip
    """For each corner, itself and then the most alike patches within ``reach``, ``size`` in all.

    Arrays are flat views of a volume of ``shape``, in which corners go up to ``last``. A
    candidate's squared distance is multiplied by its ``handicap``.
    """
    groups, nearest = np.empty((len(corners), size), np.int64), np.empty(size, np.float32)
    depth, height = min(2 * reach[0], last[0]) + 1, min(2 * reach[1], last[1]) + 1
    width = min(2 * reach[2], last[2]) + 1
    line = np.empty(width, np.float32)
    for g in range(len(corners)):
        corner = corners[g]
        # At an edge the window slides inward, so that it always holds as many candidates.
        z = max(0, min(corner // (shape[1] * shape[2]) - reach[0], last[0] + 1 - depth))
        y = max(0, min(corner // shape[2] % shape[1] - reach[1], last[1] + 1 - height))
        x = max(0, min(corner % shape[2] - reach[2], last[2] + 1 - width))
        best, count = groups[g], 0
        for row in range(depth * height):
            first = ((z + row // height) * shape[1] + y + row % height) * shape[2] + x
            for i in range(width):
                line[i] = 0
            # Four entries at a time keep the sums in registers; an odd few at the end go unused.
            for e in range(0, len(offsets) - 3, 4):
                a, b, c, d = offsets[e], offsets[e + 1], offsets[e + 2], offsets[e + 3]
                pa, pb, pc, pd = (
                    guide[first + a :],
                    guide[first + b :],
                    guide[first + c :],
                    guide[first + d :],
                )
                va, vb, vc, vd = (
                    guide[corner + a],
                    guide[corner + b],
                    guide[corner + c],
                    guide[corner + d],
                )
                for i in range(width):
                    ea, eb, ec, ed = pa[i] - va, pb[i] - vb, pc[i] - vc, pd[i] - vd
                    line[i] += ea * ea + eb * eb + ec * ec + ed * ed
            for i in range(width):
                distance = np.float32(-1) if first + i == corner else line[i] * handicap[first + i]
                if count < size or distance < nearest[size - 1]:
                    place = min(count, size - 1)
                    while place > 0 and nearest[place - 1] > distance:
                        nearest[place], best[place] = nearest[place - 1], best[place - 1]
                        place -= 1
                    nearest[place], best[place] = distance, first + i
                    count += 1
    return groups


@kernel
def complete(
    image: np.ndarray, missing: np.ndarray, groups: np.ndarray,
    offsets: np.ndarray, planes: np.ndarray, prior: np.ndarray, relative: float, absolute: float,
    targets: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """The conditional mean of each group's first ``targets`` patches that have holes.

    A group's Gaussian has the mean and covariance of its members, plus
    ``prior`` times (``relative`` times their variance + ``absolute``). ``planes`` are where the
    channels start that share one mask and one covariance. Returns the patches' corners, their
    values and a measure of their uncertainty.
    """
    n, size, stack = len(offsets), groups.shape[1], len(planes)
    corners, doubts = np.empty(len(groups) * targets, np.int64), np.empty(len(groups) * targets)
    values = np.empty((len(corners), stack * n), np.float32)
    members = np.empty((size * stack, n), np.float32)
    means, change = np.empty((stack, n), np.float32), np.empty(n, np.float32)
    known, solution = np.empty(n, np.int64), np.empty(n)
    # A patch is no evidence for itself: alone, it has the prior's mean, zero.
    share, root = np.float32((size > 1) / size), np.float32(np.sqrt((size > 1) / (size * stack)))
    done = 0
    for g in range(len(groups)):
        for s in range(stack):
            mean = means[s]
            for i in range(n):
                mean[i] = 0
            for m in range(size):
                row, source = members[s * size + m], image[groups[g, m] + planes[s] :]
                for i in range(n):
                    row[i] = source[offsets[i]]
                for i in range(n):
                    mean[i] += share * row[i]
            for m in range(size):
                row = members[s * size + m]
                for i in range(n):
                    row[i] = (row[i] - mean[i]) * root
        covariance = np.dot(members.T, members)
        variance = 0.0
        for i in range(n):
            variance += covariance[i, i] / n
        strength = np.float32(relative * variance + absolute)
        for i in range(n):
            for j in range(n):
                covariance[i, j] += strength * prior[i, j]

        for t in range(min(targets, size)):
            corner, k = groups[g, t], 0
            for i in range(n):
                known[k] = i
                k += not missing[corner + offsets[i]]
            if k == n:
                continue
            factor = np.empty((k, k))
            for i in range(k):
                for j in range(i + 1):
                    factor[i, j] = covariance[known[i], known[j]]
            if k and not cholesky(factor):
                continue
            for s in range(stack):
                for i in range(k):
                    total = float(
                        image[corner + planes[s] + offsets[known[i]]] - means[s, known[i]]
                    )
                    for j in range(i):
                        total -= factor[i, j] * solution[j]
                    solution[i] = total / factor[i, i]
                for i in range(n):
                    change[i] = means[s, i]
                for i in range(k - 1, -1, -1):
                    weight = solution[i] / factor[i, i]
                    for j in range(i):
                        solution[j] -= factor[i, j] * weight
                    row, single = covariance[known[i]], np.float32(weight)
                    for j in range(n):
                        change[j] += single * row[j]
                for i in range(n):
                    values[done, s * n + i] = change[i]
            corners[done], doubts[done] = corner, (variance + absolute) * (n / (k + 1)) ** 2
            done += 1
    return corners[:done], values[:done], doubts[:done]

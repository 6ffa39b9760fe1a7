"""The negative log density of `isopure_pm.model.tissue.step1` for some tumours, with its derivatives."""

from math import lgamma
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit, logsumexp

from isopure_pm.arrays import Floats, Ints
from isopure_pm.model.tissue.markers import MarkerGenes

SCALARS = ("purity_logit", "log_rna", "hidden_rna", "score_bias", "host_score", "cancer_gene_level")
"""The unknowns that the readings depend on, beside the members' shares."""

_PROBE, _DILUTED = 1e-6, 0.75
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


class Loss:
    """A point has a row for each tumour, and `places` says where each unknown lies in it."""

    def __init__(self, markers: MarkerGenes, rows: slice) -> None:
        self.markers, self.rows, kinds = markers, rows, markers.kinds
        self.logged, self.floor = markers.logged[rows], markers.floor[rows]
        self.emptied, self.known = markers.emptied[rows], markers.known_logit[rows]
        normals, members, others = len(markers.panel), markers.slots.stop, markers.without_panel(rows)
        panel = np.broadcast_to(markers.panel, (len(others), *markers.panel.shape))
        self.profiles = np.concatenate([panel, others], axis=1)
        """tumour × source × marker. The sources are each normal and the other members."""

        sizes = dict.fromkeys([*SCALARS, "marker_level"], 1)
        sizes |= {"host_logit": members, "activity": kinds.cancer, "mixture_z": normals * (normals > 1)}
        ends = np.cumsum(list(sizes.values()))
        self.places = {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}
        self.size = int(ends[-1])

        member = np.r_[np.zeros(normals, int), kinds.compartments.start : members]
        self.of_share = np.eye(members + 1)[member]
        self.of_kind = markers.by_kind[member]
        self.of_normal = np.eye(member.size, sizes["mixture_z"])
        self.root = markers["mixture_root"][: sizes["mixture_z"], : sizes["mixture_z"]]
        self.mean, self.sd, self.declared = self._priors()
        self.departure = np.eye(self.size)
        """Turns a point into the values that have independent priors."""
        self.departure[self.places["marker_level"], self.places["activity"]] = -markers.level_part

    def start(self) -> Floats:
        """The priors' centres, with any organs at their readings."""
        point, markers = self.mean.copy(), self.markers
        organs = markers["organ_reading"][self.rows, :-1]
        point[:, self.places["host_logit"]][:, markers.slots][:, :-1] = np.log(organs / 0.05 + (organs == 0))
        point[:, 0] -= 2 * np.minimum(organs.sum(axis=1), 1)
        return point

    def diluted(self, point: Floats) -> tuple[Ints, Floats]:
        """The tumours with far less of the cancer's genes than `point` implies, and a start for each in
        which unknown tissue makes up the rest."""
        purity, shown = expit(point[:, 0]), np.exp(self.markers["cancer_genes"][self.rows])
        rows = np.flatnonzero(
            (shown < _DILUTED * purity) & np.isnan(self.known) & self.markers.kinds.has_other
        )
        start, hosts = point[rows], self.places["host_logit"]
        known = logsumexp(start[:, hosts] + self.emptied[rows], axis=1)
        start[:, 0] = logit(shown[rows])
        start[:, hosts.stop - 1] = known + np.log((purity - shown)[rows]) - log_expit(-point[rows, 0])
        return rows, start

    def shares(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """The purity's logit, and the logs of the members' shares of the host and of the normals' mixture."""
        purity_logit = np.where(np.isnan(self.known[rows]), point[:, 0], self.known[rows])
        members = log_softmax(point[:, self.places["host_logit"]] + self.emptied[rows], axis=1)
        mixture = point[:, self.places["mixture_z"]] @ self.root
        return purity_logit, members, log_softmax(mixture, axis=1) if mixture.size else mixture

    def __call__(self, point: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """The loss of these of its tumours, with its gradient and Hessian."""
        places, count, free = self.places, len(point), np.isnan(self.known[rows])
        purity_logit, log_members, log_mixture = self.shares(point, rows)
        purity, members, mixture = expit(purity_logit), np.exp(log_members), np.exp(log_mixture)
        logs = np.column_stack([log_members + log_expit(-purity_logit)[:, None], log_expit(purity_logit)])

        # How the logs of the members' and the cancer's shares move with the point.
        of_logs = np.zeros((count, logs.shape[1], self.size))
        of_logs[:, :, 0] = free[:, None] * (np.eye(logs.shape[1])[-1] - purity[:, None])
        of_logs[:, :-1, places["host_logit"]] = np.eye(members.shape[1]) - members[:, None]

        sources = logs @ self.of_share.T + log_mixture @ self.of_normal.T
        loss, slope, bend = self._markers(sources + point[:, places["activity"]] @ self.of_kind.T, rows)
        jacobian = self.of_share @ of_logs
        jacobian[:, :, places["activity"]] = self.of_kind
        jacobian[:, : len(self.root), places["mixture_z"]] = self.root.T - (mixture @ self.root.T)[:, None]
        gradient, hessian = (slope[:, None] @ jacobian)[:, 0], jacobian.mT @ bend @ jacobian

        inner = np.column_stack([logs, purity_logit, point[:, 1 : len(SCALARS)]])
        # The readings have so few arguments that differences of their gradient are cheap.
        losses, slopes = self._readings(
            inner + _PROBE * np.eye(inner.shape[1] + 1, inner.shape[1], -1)[:, None], rows
        )
        bend = (slopes[1:] - slopes[0]).transpose(1, 0, 2) / _PROBE
        of_scalars = np.tile(np.eye(len(SCALARS), self.size), (count, 1, 1))
        of_scalars[:, 0, 0] = free
        jacobian = np.concatenate([of_logs, of_scalars], axis=1)
        gradient += (slopes[0][:, None] @ jacobian)[:, 0]
        hessian += jacobian.mT @ (bend + bend.mT) @ jacobian / 2

        # The logs bend too.
        by_log = slope @ self.of_share + slopes[0][:, : logs.shape[1]]
        hessian[:, 0, 0] -= free * purity * (1 - purity) * by_log.sum(axis=1)
        for place, pull, bent in (
            (places["host_logit"], by_log[:, :-1], _spread(members)),
            (places["mixture_z"], slope @ self.of_normal, self.root @ _spread(mixture) @ self.root.T),
        ):
            hessian[:, place, place] -= pull.sum(axis=1)[:, None, None] * bent

        z = (point @ self.departure - self.mean[rows]) / self.sd[rows]
        loss += losses[0] + _normal(z, self.sd[rows]) @ self.declared
        gradient += z / self.sd[rows] @ self.departure.T
        hessian += self.departure / self.sd[rows, None] ** 2 @ self.departure.T
        return loss, gradient, hessian

    def _priors(self) -> tuple[Floats, Floats, Floats]:
        """Each unknown's mean and SD, and whether this fit's model has it. One that it lacks stays idle."""
        markers, priors, rows = self.markers, self.markers.priors, self.rows
        score, genes = markers.has_score, markers.has_cancer_genes
        normals: dict[str, tuple[Any, Any, bool]] = {
            "purity_logit": (priors.purity_mean, priors.purity_sd, True),
            "log_rna": (priors.log_rna_mean, priors.log_rna_sd, True),
            "hidden_rna": (priors.hidden_rna_mean, priors.hidden_rna_sd, True),
            "score_bias": (0, priors.score_bias_sd, score),
            "host_score": (priors.host_score_mean, priors.host_score_sd, score),
            "cancer_gene_level": (0, markers["cancer_gene_level_sd"][rows, None] if genes else 1, genes),
            "marker_level": (0, markers["marker_level_sd"][rows, None], True),
            "host_logit": (*markers.host_prior, True),
            "activity": (0, markers["activity_sd"], True),
            "mixture_z": (0, 1, True),
        }
        mean, sd, declared = np.empty((3, len(self.logged), self.size))
        for name, place in self.places.items():
            mean[:, place], sd[:, place], declared[:, place] = normals[name]
        return mean, sd, declared[0]

    def _markers(self, log_amounts: Floats, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Their part of the loss, with its derivatives in the logs of the sources' amounts."""
        scale, quantile = self.markers.scale, self.markers.quantile
        sources = self.profiles[rows] * np.exp(log_amounts)[:, :, None]
        expected = sources.sum(axis=1) + self.floor[rows]
        sources /= expected[:, None]
        t = (self.logged[rows] - np.log(expected) - self.markers.location) / scale
        loss = np.sum(np.logaddexp(0, t) - (1 - quantile) * t, axis=1)
        loss += np.log(scale * np.pi / np.sin(np.pi * quantile)).sum()
        above = expit(t)
        by_level, level_bend = (1 - quantile - above) / scale, above * (1 - above) / scale**2
        slope = (sources @ by_level[:, :, None])[..., 0]
        bend = (sources * (level_bend - by_level)[:, None]) @ sources.mT
        return loss, slope, bend + slope[:, :, None] * np.eye(slope.shape[1])

    def _readings(self, inner: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The other terms' loss and gradient. `inner` ends in tumour × (the shares' logs, `SCALARS`)."""
        markers, priors, slots = self.markers, self.markers.priors, self.markers.slots

        def read(name: str) -> Floats:
            return markers[name][self.rows][rows]

        theta = np.exp(inner[..., : -len(SCALARS)])
        purity_logit, log_rna, hidden, bias, host_score, level = np.moveaxis(
            inner[..., -len(SCALARS) :], -1, 0
        )
        loss, gradient = np.zeros(inner.shape[:-1]), np.zeros(inner.shape)
        by_log = gradient[..., : -len(SCALARS)]
        by = dict(zip(SCALARS, np.moveaxis(gradient[..., -len(SCALARS) :], -1, 0), strict=True))

        if markers.kinds.has_other:
            organs, sd = theta[..., slots][..., :-1], read("organ_sd")[:, :-1]
            z = (
                np.log((organs + priors.organ_floor) / (read("organ_reading")[:, :-1] + priors.organ_floor))
                / sd
            )
            loss += _normal(z, sd).sum(axis=-1)
            by_log[..., slots][..., :-1] += z / sd * organs / (organs + priors.organ_floor)

        if markers.has_cancer_genes:
            own, sd = theta[..., -1:] * np.exp(level[..., None]), read("cancer_gene_sd")
            given = np.concatenate([theta[..., :-1] * read("cancer_gene_leak"), own], axis=-1)
            z = (np.log(given.sum(axis=-1)) - read("cancer_genes")) / sd
            loss += _normal(z, sd)
            pull = (z / sd / given.sum(axis=-1))[..., None] * given
            by_log += pull
            by["cancer_gene_level"] += pull[..., -1]

        known = markers.known_cells_logit[self.rows][rows]
        z = np.nan_to_num(purity_logit - log_rna - hidden - known) / priors.known_cells_sd
        loss += _normal(z, priors.known_cells_sd) * ~np.isnan(known)
        by["hidden_rna"] -= z / priors.known_cells_sd
        by_shown = z / priors.known_cells_sd

        if markers.has_score:
            cells, sd, dof = expit(purity_logit - log_rna), read("score_sd"), priors.score_dof
            normals, host = markers.kinds.normals, expit(-purity_logit)
            normal, other = (theta[..., each].sum(axis=-1) for each in (normals, slots))
            weight = priors.host_weight(normal, other, host)
            z = (cells + bias + weight * host_score - read("score")) / sd
            loss += (dof + 1) / 2 * np.log1p(z**2 / dof) + np.log(sd * np.sqrt(dof * np.pi))
            loss += lgamma(dof / 2) - lgamma((dof + 1) / 2)
            pull = (dof + 1) * z / (dof + z**2) / sd
            by_shown = by_shown + pull * cells * (1 - cells)
            by["score_bias"] += pull
            by["host_score"] += pull * weight
            by_foreign = pull * host_score * (1 - host**priors.host_power)
            by_other = by_foreign * priors.other_power * other ** (priors.other_power - 1)
            by_log[..., slots] += by_other[..., None] * theta[..., slots]
            by_normal = by_foreign * priors.normal_power * normal ** (priors.normal_power - 1)
            by_log[..., normals] += by_normal[..., None] * theta[..., normals]
            of_host = weight - priors.host_weight(normal, other, 0)
            by["purity_logit"] -= pull * host_score * priors.host_power * of_host * (1 - host)
        by["purity_logit"] += by_shown
        by["log_rna"] -= by_shown
        return loss, gradient


def _normal(z: Floats, sd: Floats | float) -> Floats:
    return z**2 / 2 + np.log(sd) + _LOG_ROOT_TAU


def _spread(shares: Floats) -> Floats:
    """The Hessian of log Σ exp at the logits that give these shares."""
    return shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None])

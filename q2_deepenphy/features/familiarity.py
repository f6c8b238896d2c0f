"""What a model remembers of its training samples, to tell which new ones it can be trusted on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..cohort.counts import Counts
from ..cohort.samples import Reading
from ..cohort.training import Cohort
from ..phylogeny.spellings import divided_taxa
from ..stored import Fields, Stored
from .checks.fingerprint import Fingerprint
from .checks.flags import OK, Flag
from .checks.likeness import Likeness, broad_clades
from .checks.numbering import Markers, is_numbered_by_abundance, is_numbered_by_own_reads, serial_numbers
from .checks.shape import Shape, has_few_reads

_FEW_READS_FOR_ANY_MODEL = 100
_MUCH_AT_HIGHER_RANKS = 0.1


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Averages over the training samples, and their fingerprint. It holds no sample's counts or outcome.

    Attributes
    ----------
    feature_ids : list of str
        The trained features: those with reads in the training samples.
    features, clades : Likeness
        How common each feature, and each broad clade, was.
    """

    feature_ids: list[str]
    shape: Shape
    features: Likeness
    clades: Likeness
    markers: Markers
    fingerprint: Fingerprint

    @classmethod
    def fit(cls, cohort: Cohort) -> "Familiarity":
        trained = cohort.samples.counts.feature_totals > 0
        counts = cohort.samples.counts.with_features(cohort.samples.counts.feature_ids[trained])
        shares = counts.proportions()
        markers, held_out = Markers.fit(shares, cohort.groups), cohort.groups % 3 == 1
        return cls(
            feature_ids=list(counts.feature_ids),
            shape=Shape.fit(counts),
            features=Likeness.fit(shares, np.arange(trained.sum()), held_out, centred=True),
            clades=Likeness.fit(shares, pd.factorize(broad_clades(cohort.tree)[trained])[0], held_out, centred=False),
            markers=markers,
            fingerprint=Fingerprint.fit(counts, markers.levels(shares)),
        )

    def store(self) -> Stored:
        return {
            "feature_ids": self.feature_ids,
            "shape": self.shape.store(),
            "features": self.features.store(),
            "clades": self.clades.store(),
            "markers": self.markers.store(),
            "fingerprint": self.fingerprint.store(),
        }

    @classmethod
    def load(cls, fields: Fields) -> "Familiarity":
        feature_ids = fields.items("feature_ids", str)
        fields.require(0 < len(feature_ids) == len(set(feature_ids)), "feature_ids")
        features, clades = (Likeness.load(fields.section(name), len(feature_ids)) for name in ("features", "clades"))
        fields.require(len(features.commonness) == len(feature_ids), "features")
        markers = Markers.load(fields.section("markers"), len(feature_ids))
        fingerprint = Fingerprint.load(fields.section("fingerprint"), len(markers.features))
        return cls(feature_ids, Shape.load(fields.section("shape")), features, clades, markers, fingerprint)

    @property
    def commonest_first(self) -> list[str]:
        """The trained features, in the order in which they are preferred as the home of another study's."""
        return [self.feature_ids[k] for k in np.argsort(-self.features.commonness, kind="stable")]

    def trained_on(self, counts: Counts) -> np.ndarray:
        """Which samples of a table, in any features, the model was trained on."""
        return self._trained_on(Reading.of(counts, self.feature_ids))

    def trained_on_ids(self, sample_ids: pd.Index) -> np.ndarray:
        """Which ids a training sample had. Ids such as S1 can be equal by chance: with a table, use ``trained_on``."""
        return self.fingerprint.has_names(sample_ids)

    def checks(self, counts: Counts) -> pd.DataFrame:
        """A row for each sample, whose ``flag`` is ``ok`` or the reason for doubt."""
        return check_reading(Reading.of(counts, self.feature_ids), self)

    def is_renumbered(self, reading: Reading) -> bool:
        """Whether a table's serial ids, such as ASV1, name other microbes than they did in training."""
        known = reading.known.take(reading.known.sample_totals > 0)
        if reading.is_mapped or not len(known) or serial_numbers(known.feature_ids) is None:
            return False
        shares, usual = known.take(slice(None, None, 1 + len(known) // 500)).proportions(), self.features.usual
        suspect = (
            (len(known) >= 10 and usual > 0.3 and np.percentile(self.features(shares), 75) < 0.3 * usual)
            or is_numbered_by_own_reads(reading.table)
            or (is_numbered_by_abundance(known) and self.markers.are_scrambled(self.markers.levels(shares)))
        )
        return suspect and not self.fingerprint.knows_features_of(known, self.markers.levels(known.proportions()))

    def _trained_on(self, reading: Reading) -> np.ndarray:
        levels = self.markers.levels(reading.known.proportions())
        return self.fingerprint.recognises(reading.table, reading.known, levels)

    def faults(self, reading: Reading) -> tuple[dict[Flag, np.ndarray], np.ndarray]:
        """Which samples have each fault, and their likeness to the training samples. All have known reads."""
        shares, found = reading.known.proportions(), reading.known.richness
        # The likeness of a sample with a few features is much a matter of chance.
        likeness, evidence = self.clades(shares), found / (found + 4)
        limit = min(0.5, 0.78 * self.clades.low)
        unlike = likeness < evidence * limit
        # Mixed-up ids score about 0 by feature. So may a mapped table: a feature's relatives need not be common.
        if not reading.is_mapped and self.features.low > 0.02:
            unlike |= self.features(shares) < evidence * np.minimum(0.05 + 0.7 / found**0.5, 0.45 * self.features.low)
        faults = self.shape.faults(reading) | {
            Flag.TRAINING: self._trained_on(reading),
            Flag.RENUMBERED: np.full(len(found), self.is_renumbered(reading)),
            Flag.SPECIES_ONLY: self._lack_higher_ranks(reading.known),
            Flag.UNLIKE: unlike,
        }
        # Filtering lowers the likeness a little. Far below that, the sample is of another site, and poor by nature.
        faults[Flag.FEW_FEATURES] &= ~(unlike & (likeness < 0.6 * limit))
        return faults, likeness

    def _lack_higher_ranks(self, known: Counts) -> np.ndarray:
        """Which samples have no reads that stop above the finest rank, where many of the training samples' did."""
        higher, usual_shares = divided_taxa(self.feature_ids), self.features.commonness**2
        if usual_shares[higher].sum() < _MUCH_AT_HIGHER_RANKS:
            return np.zeros(len(known), bool)
        return known.with_features(known.feature_ids[higher]).sample_totals == 0


def check_reading(reading: Reading, familiarity: Familiarity | None) -> pd.DataFrame:
    """The checks table. Without a ``familiarity``, only what needs no knowledge of the training samples is checked."""
    usable, likeness = reading.known.sample_totals > 0, np.full(len(reading.table), np.nan)
    faults = {}
    if usable.any() and familiarity is None:
        faults = {Flag.FEW_READS: has_few_reads(reading.take(usable), _FEW_READS_FOR_ANY_MODEL)}
    elif usable.any() and familiarity is not None:
        faults, likeness[usable] = familiarity.faults(reading.take(usable))
    faults[Flag.UNKNOWN] = reading.known_share[usable] < 0.5
    flags = np.full(len(usable), Flag.NO_READS.value, object)
    found = [flag for flag in Flag if flag in faults]
    flags[usable] = np.select([faults[flag] for flag in found], [flag.value for flag in found], OK)
    columns = {
        "flag": flags,
        "total": reading.totals,
        "features": reading.table.richness.astype(int),
        "known_share": reading.known_share,
        "likeness": likeness,
    }
    return pd.DataFrame(columns, reading.table.sample_ids)

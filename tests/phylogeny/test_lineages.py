import numpy as np
import pandas as pd
import pytest

from q2_deepenphy.phylogeny.lineages import Taxon, feature_lineages, read_lineage

ABOVE = ["Bacteria", "Fusobacteria", "Fusobacteriia", "Fusobacteriales", "Fusobacteriaceae", "Fusobacterium"]
PREFIXED = [f"{prefix}__{name}" for prefix, name in zip("kpcofg", ABOVE, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "; ".join([*PREFIXED, "s__nucleatum"]),
        "|".join([*PREFIXED, "s__Fusobacterium_nucleatum"]),
        "|".join([*PREFIXED, "s__Fusobacterium_nucleatum", "t__Fusobacterium_nucleatum_unclassified"]),
        ";".join(["d__Bacteria", *PREFIXED[1:], "s__Fusobacterium nucleatum"]),
        ";".join(f"D_{level}__{name}" for level, name in enumerate([*ABOVE, "Fusobacterium nucleatum"])),
        ";".join(["Root", *ABOVE, "nucleatum"]),
        "".join(f'"{name}"({100 - level});' for level, name in enumerate([*ABOVE, "Fusobacterium_nucleatum"])),
    ],
)
def test_every_spelling_gives_one_lineage(text):
    ranks = ["domain", "phylum", "class", "order", "family", "genus", "species"]
    assert read_lineage(text) == tuple(map(Taxon, [*ABOVE, "Fusobacterium nucleatum"], ranks))


@pytest.mark.parametrize(
    "rank",
    "g__ __ g__uncultured uncultured_bacterium g__gut_metagenome Clostridiales_unclassified(100) g__X_noname NA Other "
    "g__Incertae_Sedis g__Unknown_Family Lachnospiraceae_ge unclassified_Clostridia s__Blautia_sp.".split(),
)
def test_placeholders_name_nothing_and_keep_the_ranks_below(rank):
    assert read_lineage(f"Bacteria;{rank};Clostridia") == (Taxon("Bacteria", "domain"), Taxon("Clostridia", "class"))


@pytest.mark.parametrize(
    ("text", "name", "rank", "key"),
    [
        ("g__[Ruminococcus]; s__gnavus", "[Ruminococcus] gnavus", "species", "ruminococcus gnavus"),
        ("g__Blautia|s__Ruminococcus_gnavus", "Ruminococcus gnavus", "species", "ruminococcus gnavus"),
        ("g__Blautia_A;s__Blautia_A wexlerae_B", "Blautia_A wexlerae_B", "species", "blautia wexlerae"),
        ("g__Blautia_A_141781", "Blautia_A_141781", "genus", "blautia"),
        (
            "s__Dorea_sp_CAG_317|t__SGB12_group",
            "Dorea sp CAG 317 SGB12 group",
            "strain",
            "dorea sp cag 317 sgb12 group",
        ),
        ("s__Bacillus sp. A1(2010)", "Bacillus sp. A1(2010)", "species", "bacillus sp a1 2010"),
        ("Metabolism; Lipid metabolism", "Lipid metabolism", "", "lipid metabolism"),
    ],
)
def test_plain_names(text, name, rank, key):
    taxon = read_lineage(text)[-1]
    assert (*taxon, taxon.key) == (name, rank, key)


def test_lineages_come_from_the_taxonomy_or_the_ids():
    dorea = (Taxon("Dorea", "genus"),)
    assert feature_lineages(pd.Series({1: "g__Dorea", 2: None}), ["1", "2", "3"], np.ones(3)) == [dorea, (), ()]
    assert feature_lineages(None, ["g__Dorea", "ASV1"], np.ones(2)) == [dorea, ()]
    with pytest.raises(ValueError, match="taxonomy lacks, such as 'b'"):
        feature_lineages(pd.Series({"a": "g__Dorea"}), ["a", "b"], np.array([1, 2]))
